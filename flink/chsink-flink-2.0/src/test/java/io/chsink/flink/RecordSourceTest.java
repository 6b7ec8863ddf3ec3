package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.time.LocalTime;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Java records need a newer source level than the common tests have. */
class RecordSourceTest {
    public record Range(int low, int high) {}

    public record Shift(Range range, Optional<String> note, Set<Long> ids, LocalTime start) {}

    @RegisterExtension final Database db = new Database();

    @Test
    void readsNestedRecordsByFieldName() throws Exception {
        var source =
                ClickHouseSource.forClass(Shift.class)
                        .setClickHouseClientConfig(db.createConfig(null))
                        .setQuery(
                                "SELECT '08:30:00.000001' AS start, [2, 1, 2] AS ids,"
                                        + " NULL::Nullable(String) AS note,"
                                        + " CAST((9, 1), 'Tuple(high Int8, low Int8)') AS range")
                        .build();

        assertThat(
                        Cluster.createEnv(Map.of("pipeline.object-reuse", "true"))
                                .fromSource(source, WatermarkStrategy.noWatermarks(), "shifts")
                                .map(Shift::toString)
                                .executeAndCollect(10))
                .containsExactly(
                        "Shift[range=Range[low=1, high=9], note=Optional.empty, ids=[2, 1],"
                                + " start=08:30:00.000001]");
    }
}
