package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.LogCapture;
import io.chsink.flink.testing.NumberSource;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Positional records keep their meaning when the table is altered. Each row has v = -n. */
class RecordLayoutTest {
    private static final int TABLE_COUNT = 6;
    private static final long NEVER_MS = 1_000_000_000;

    @RegisterExtension final Database db = new Database();
    @RegisterExtension final LogCapture log = new LogCapture();
    @TempDir Path directory;

    private final Map<String, String> flinkOptions = new HashMap<>();
    private NumberSource numbers;

    @BeforeEach
    void configureJob() throws IOException {
        numbers = new NumberSource(directory);
        flinkOptions.putAll(Cluster.getCheckpointOptions(directory, NEVER_MS));
        flinkOptions.put("execution.checkpointing.min-pause", NEVER_MS + " ms");
    }

    @ParameterizedTest(name = "after a checkpoint: {0}")
    @ValueSource(booleans = {true, false})
    void rowBinaryKeepsItsTypesAcrossATaskFailure(boolean hasCheckpoint) throws Exception {
        createTable("t0");
        flinkOptions.putAll(Cluster.RESTART_OPTIONS);
        JobClient job = startRowBinaryJob(false, null);
        emitAndAwait(100);
        if (hasCheckpoint) {
            Jobs.triggerCheckpoint(job);
        }
        db.executeSql("ALTER TABLE t0 MODIFY COLUMN v Float32");
        numbers.fail();
        emitAndAwait(200);
        Jobs.cancel(job);
        assertEveryValueIsCorrect(200);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"v Int32, false", "v Float32, true"})
    @AnyFlink
    void resubmittedJobMustDeclareAChangedType(String columnTypes, boolean writesFloats)
            throws Exception {
        createTable("t0");
        JobClient job = startRowBinaryJob(false, null);
        emitAndAwait(100);
        flinkOptions.putAll(Cluster.getRestoreOptions(Jobs.stopWithSavepoint(job, directory)));
        db.executeSql("ALTER TABLE t0 MODIFY COLUMN v Float32");
        numbers.finishAt(200);
        flinkOptions.putAll(Cluster.getCheckpointOptions(directory, 50));
        flinkOptions.remove("execution.checkpointing.min-pause");
        assertThatThrownBy(() -> Jobs.awaitEnd(startRowBinaryJob(writesFloats, null)))
                .rootCause()
                .hasMessageContainingAll("sink.column-types", "`v` Int32", "`v` Float32");

        Jobs.awaitEnd(startRowBinaryJob(writesFloats, columnTypes));
        assertEveryValueIsCorrect(200);
    }

    @ParameterizedTest(name = "from {0} to {1}")
    @CsvSource({"2, 3", "1, 6", "3, 2"})
    void selectedTablesKeepTheirColumnOrderAcrossRescaling(int oldParallelism, int newParallelism)
            throws Exception {
        for (int i = 0; i < TABLE_COUNT; i++) {
            createTable("t" + i);
        }
        JobClient job = startCsvJob(oldParallelism);
        emitAndAwait(120);
        flinkOptions.putAll(Cluster.getRestoreOptions(Jobs.stopWithSavepoint(job, directory)));
        for (int i = 0; i < TABLE_COUNT; i++) {
            db.executeSql("ALTER TABLE t" + i + " MODIFY COLUMN v Int32 FIRST");
        }
        job = startCsvJob(newParallelism);
        numbers.emitUpTo(240);
        numbers.awaitEmitted(240);
        Jobs.stopWithSavepoint(job, directory);
        assertEveryValueIsCorrect(240);
        // A subtask that received no state also detects the restore.
        assertThat(log.getMessages("INFO"))
                .filteredOn(line -> line.contains("recovering"))
                .hasSize(newParallelism);
    }

    @Test
    @AnyFlink
    void subtaskThatOpensATableLateUsesTheSharedColumnOrder() throws Exception {
        createTable("t0");
        var env = Cluster.createEnv(flinkOptions);
        numbers.createStream(env)
                .map(n -> Row.of(n.intValue(), -n.intValue()))
                .returns(Types.ROW(Types.INT, Types.INT))
                .partitionCustom((n, count) -> n / 100, row -> (Integer) row.getField(0))
                .map(row -> Row.of(row.getField(0), row.getField(1)))
                .returns(Types.GENERIC(Row.class))
                .setParallelism(2)
                .sinkTo(createBuilder(Row.class).setTableSelector(row -> "t0").build())
                .setParallelism(2);
        JobClient job = env.executeAsync();
        emitAndAwait(100);
        db.executeSql("ALTER TABLE t0 MODIFY COLUMN v Int32 FIRST");
        emitAndAwait(200);
        Jobs.cancel(job);
        assertEveryValueIsCorrect(200);
    }

    private void createTable(String name) {
        db.executeSql(
                "CREATE TABLE " + name + " (n Int32, v Int32) ENGINE MergeTree ORDER BY tuple()");
    }

    private <T> ClickHouseAsyncSinkBuilder<T> createBuilder(Class<T> type) {
        return db.createSinkBuilder(type, "t0").setMaxTimeInBufferMS(20);
    }

    private JobClient startRowBinaryJob(boolean writesFloats, String columnTypes) throws Exception {
        var builder = createBuilder(byte[].class);
        if (columnTypes != null) {
            builder.setOption("sink.column-types", columnTypes);
        }
        var env = Cluster.createEnv(flinkOptions);
        numbers.createStream(env)
                .map(n -> encodeRow(n.intValue(), writesFloats))
                .sinkTo(builder.build())
                .uid("sink");
        return env.executeAsync();
    }

    private static byte[] encodeRow(int n, boolean writesFloats) {
        ByteBuffer row = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putInt(n);
        return (writesFloats ? row.putFloat(-n) : row.putInt(-n)).array();
    }

    /** Each table goes to one subtask, and to another one after rescaling. */
    private JobClient startCsvJob(int parallelism) throws Exception {
        var env = Cluster.createEnv(flinkOptions);
        numbers.createStream(env)
                .map(n -> n + "," + -n)
                .partitionCustom((index, count) -> index % count, RecordLayoutTest::getTableIndex)
                .sinkTo(
                        createBuilder(String.class)
                                .setClickHouseFormat(ClickHouseFormat.CSV)
                                .setTableSelector(line -> "t" + getTableIndex(line))
                                .build())
                .uid("sink")
                .setParallelism(parallelism);
        return env.executeAsync();
    }

    private static int getTableIndex(String line) {
        return Integer.parseInt(line.split(",")[0]) % TABLE_COUNT;
    }

    private void emitAndAwait(long count) throws Exception {
        numbers.emitUpTo(count);
        Await.until(
                count + " rows are stored",
                () -> db.queryLong("SELECT uniqExact(abs(n)) FROM merge('^t')") == count);
    }

    private void assertEveryValueIsCorrect(long count) {
        assertThat(db.executeSql("SELECT uniqExact(n), countIf(n < 0 OR v != -n) FROM merge('^t')"))
                .isEqualTo(count + "\t0");
    }
}
