package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@AnyFlink
class ManyTablesTest {
    private static final int TABLE_COUNT = 200;
    private static final int MIB = 1 << 20;

    @RegisterExtension final Database db = new Database();

    private static String selectTable(NumberedRow row) {
        return "t" + row.n % TABLE_COUNT;
    }

    private void assertEachRowIsInItsTableOnce(long count) {
        assertThat(
                        db.executeSql(
                                "SELECT count(), uniqExact(n), uniqExact(_table) FROM merge('^t')"
                                        + " WHERE _table = concat('t', toString(n % 200))"))
                .isEqualTo(count + "\t" + count + "\t" + TABLE_COUNT);
    }

    @Test
    void twoHundredTablesShareOneMemoryLimit() throws Exception {
        for (int i = 0; i < TABLE_COUNT; i++) {
            db.executeSql("CREATE TABLE t" + i + " (n Int64, text String) ENGINE Memory");
        }
        var sink =
                db.createSinkBuilder(NumberedRow.class, null)
                        .setTableSelector(ManyTablesTest::selectTable)
                        .setMaxTimeInBufferMS(3_600_000)
                        .setOption("sink.memory.max-bytes", "16mb");
        long peakBytes = 0;
        try (var writer = new WriterDriver<>(sink.build())) {
            NumberedRow row = new NumberedRow();
            String smallText = "x".repeat(400);
            String largeText = "x".repeat(100_000);
            for (row.n = 0; row.n < 60_000; row.n++) {
                // Each table gets one large row, which grows its chunk.
                row.text = row.n / TABLE_COUNT == 100 ? largeText : smallText;
                writer.write(row);
                peakBytes = Math.max(peakBytes, writer.getMetric("nativeMemoryBytes"));
            }
            writer.flush();
        }
        assertThat(peakBytes).isBetween(4L * MIB, 16L * MIB);
        assertEachRowIsInItsTableOnce(60_000);
    }

    @Test
    void twoHundredTablesGetEachRowOnceAcrossAFailure(@TempDir Path directory) throws Exception {
        for (int i = 0; i < TABLE_COUNT; i++) {
            NumberedRow.createTable(db, "t" + i, 100);
        }
        var env =
                Cluster.createEnv(
                        Cluster.getCheckpointOptions(directory, 500), Cluster.RESTART_OPTIONS);
        NumberSource numbers = new NumberSource(directory);
        numbers.createStream(env)
                .map(NumberedRow::of)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, null)
                                .setTableSelector(ManyTablesTest::selectTable)
                                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                                .build());
        numbers.emitUpTo(2000);
        var job = env.executeAsync();
        Await.until("commits start", () -> db.queryLong("SELECT count() FROM merge('^t')") > 0);
        numbers.fail();
        numbers.finishAt(4000);
        Jobs.awaitEnd(job);
        assertEachRowIsInItsTableOnce(4000);
    }

    @Test
    void nullSelectsTheDefaultTableAndAMissingTableIsNotABadRow() throws Exception {
        NumberedRow.createTable(db, "default_table", 0);
        var sink =
                db.createSinkBuilder(NumberedRow.class, "default_table")
                        .setTableSelector(row -> row.n == 0 ? null : "missing")
                        .setOption("sink.on-error", "skip")
                        .setOption("sink.max-retries", "0")
                        .build();
        WriterDriver.writeAll(sink, List.of(NumberedRow.of(0)));
        assertThat(NumberedRow.countLost(db, "default_table", 1)).isZero();
        assertThatThrownBy(() -> WriterDriver.writeAll(sink, List.of(NumberedRow.of(1))))
                .hasMessageContaining("missing");
    }
}
