package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/**
 * State that a release serialized must deserialize in every later release. Never change these
 * bytes.
 */
@AnyFlink
class SinkStateTest {
    private static final int FORMAT_1 = 0x43480001;
    private static final byte[] STATE_1 = {
        0, 0, 0, 1, 0, 0, 0, 2, 7, 9, 0, 0, 0, 1, 0, 0, 0, 1, 't', 0, 0, 0, 3, '`', 'a', '`'
    };

    @Test
    void deserializesFormat1() throws IOException {
        SinkState state = new SinkState.Serializer().deserialize(FORMAT_1, STATE_1);
        assertThat(state.committables).containsExactly(new byte[] {7, 9});
        assertThat(state.layouts).containsOnlyKeys("t");
        assertThat(state.layouts.get("t").text).isEqualTo("`a`");
    }

    @Test
    void roundTripsFormat2() throws IOException {
        byte[] serialized = {
            0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 't', 0, 0, 0, 1, 'a', 0, 0, 0, 1, 'd'
        };
        SinkState state = new SinkState.Serializer().deserialize(0x43480002, serialized);
        assertThat(state.layouts.get("t").text).isEqualTo("a");
        assertThat(state.layouts.get("t").deploymentId).isEqualTo("d");
        assertThat(new SinkState.Serializer().serialize(state)).isEqualTo(serialized);
    }

    @Test
    void rejectsTruncatedState() {
        byte[] truncated = Arrays.copyOf(STATE_1, STATE_1.length - 1);
        assertThatThrownBy(() -> new SinkState.Serializer().deserialize(FORMAT_1, truncated))
                .hasMessageContaining("damaged");
    }
}
