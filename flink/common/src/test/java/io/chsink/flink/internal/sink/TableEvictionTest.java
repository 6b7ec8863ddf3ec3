package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With a table selector, the streams of idle tables are closed, and reopened on demand. */
@AnyFlink
class TableEvictionTest {
    private static final long TIMEOUT_MS = ClickHouseWriter.IDLE_TABLE_TIMEOUT_MS;

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @Test
    void checkpointEvictsOnlyIdleTables() throws Exception {
        createTables("idle", "active");
        try (var writer = new WriterDriver<>(createCsvSink())) {
            writer.write("idle,1");
            writer.write("active,1");
            writer.flush();
            writer.advanceClock(TIMEOUT_MS);
            writer.write("active,2");
            writer.checkpoint();
            assertThat(selectRows()).containsExactly("active 1", "active 2", "idle 1");

            // Only a write that must open a stream notices at once that its table is missing.
            db.executeSql("DROP TABLE idle");
            db.executeSql("DROP TABLE active");
            writer.write("active,3");
            assertThatThrownBy(() -> writer.write("idle,2")).hasMessageContaining("idle");
        }
    }

    @Test
    void newTableEvictsIdleOnesAndStoresTheirOpenBatches() throws Exception {
        createTables("monday", "tuesday");
        try (var writer = new WriterDriver<>(createCsvSink())) {
            // One full chunk, which is in the engine's open batch.
            for (int i = 0; i < 2048; i++) {
                writer.write("monday," + i);
            }
            writer.advanceClock(TIMEOUT_MS);
            assertThat(selectRows()).isEmpty();
            writer.write("tuesday,1");
            assertThat(selectRows()).hasSize(2048).doesNotHaveDuplicates();
        }
    }

    @Test
    void evictedTableKeepsItsColumnOrderAlsoAcrossARestore() throws Exception {
        createTables("reopened", "restored");
        var sink = createCsvSink();
        List<SinkState> states;
        try (var writer = new WriterDriver<>(sink)) {
            writer.write("reopened,1");
            writer.write("restored,1");
            writer.advanceClock(TIMEOUT_MS);
            writer.checkpoint();
            db.executeSql("ALTER TABLE reopened MODIFY COLUMN n Int64 FIRST");
            db.executeSql("ALTER TABLE restored MODIFY COLUMN n Int64 FIRST");
            writer.write("reopened,2");
            states = writer.checkpoint();
        }
        try (var writer = new WriterDriver<>(sink, states)) {
            writer.write("restored,2");
            writer.flush();
        }
        assertThat(selectRows())
                .containsExactly("reopened 1", "reopened 2", "restored 1", "restored 2");
    }

    /** A new stream would be rejected, because the table has rows that can move. */
    @ParameterizedTest
    @ValueSource(strings = {"at-least-once", "exactly-once"})
    void evictedChangelogResumesWithHigherVersions(String guarantee) throws Exception {
        db.executeSql(
                "CREATE TABLE t (id Int64, region String, total Int64, version UInt64,"
                        + " is_deleted UInt8) ENGINE = ReplacingMergeTree(version, is_deleted)"
                        + " ORDER BY (region, id)"
                        + " SETTINGS non_replicated_deduplication_window = 100");
        db.executeSql("SYSTEM STOP MERGES t");
        List<SinkState> states = List.of();
        try (var writer = new WriterDriver<>(createChangelogSink(guarantee))) {
            for (long total = 1; total <= 3; total++) {
                writer.write(Row.ofKind(RowKind.INSERT, 1L, "eu", total));
                writer.advanceClock(TIMEOUT_MS);
                states = writer.checkpoint();
                if (total == 1) {
                    // From here on, versions that follow only the clock would be too low.
                    db.executeSql("INSERT INTO t VALUES (0, 'eu', 0, 4000000000000000000, 1)");
                }
            }
        }
        // An at-least-once writer commits the staged batches that it restores.
        try (var writer = new WriterDriver<>(createChangelogSink("at-least-once"), states)) {
            writer.flush();
        }
        assertThat(db.executeSql("SELECT count(), uniqExact(version) FROM t WHERE id = 1"))
                .isEqualTo("3\t3");
        assertThat(db.queryRows("SELECT total FROM t WHERE id = 1 ORDER BY version"))
                .containsExactly("1", "2", "3");
    }

    private void createTables(String... tables) {
        for (String table : tables) {
            db.executeSql("CREATE TABLE " + table + " (name String, n Int64) ENGINE = Memory");
        }
    }

    /** Returns the rows whose first field names the table that has them. */
    private List<String> selectRows() {
        return db.queryRows(
                "SELECT name || ' ' || toString(n) FROM merge('.') WHERE name = _table"
                        + " ORDER BY name, n");
    }

    private ClickHouseAsyncSink<String> createCsvSink() {
        return db.createSinkBuilder(String.class, null)
                .setClickHouseFormat(ClickHouseFormat.CSV)
                .setTableSelector(line -> line.split(",")[0])
                .setMaxTimeInBufferMS(100 * TIMEOUT_MS)
                .setOption("sink.max-retries", "0")
                .build();
    }

    private ClickHouseAsyncSink<Row> createChangelogSink(String guarantee) {
        String[] fieldNames = {"id", "region", "total"};
        var type = Types.ROW_NAMED(fieldNames, Types.LONG, Types.STRING, Types.LONG);
        return db.createSinkBuilder(new ClickHouseConvertor<>(type), null)
                .setTableSelector(row -> "t")
                .setPrimaryKey("id")
                .setOption("sink.delivery-guarantee", guarantee)
                .setOption("sink.staging-dir", directory.toString())
                .build();
    }
}
