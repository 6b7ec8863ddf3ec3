package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class InputVersionsTest {
    @Test
    void textIsOrderedByItsValue() {
        String[][] ascendingPairs = {
            {"9", "10"},
            {"2024-01-01", "2024-01-02"},
            {"2024-01-01T09:00:00", "2024-01-01 10:00:00"},
            {"2024-01-01T10:00:00Z", "2024-01-01T10:00:00.500Z"},
            {"2024-10-27T02:30:00+02:00", "2024-10-27 02:10:00+01"}
        };
        for (String[] pair : ascendingPairs) {
            assertThat(InputVersions.isLower(pair[0], pair[1])).as(pair[0]).isTrue();
            assertThat(InputVersions.isLower(pair[1], pair[0])).as(pair[1]).isFalse();
        }
    }

    @Test
    void textInAnUnknownFormatIsNeverLower() {
        assertThat(InputVersions.isLower("01/02/2024", "31/01/2024")).isFalse();
    }
}
