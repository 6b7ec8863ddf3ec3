package io.chsink.flink.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Rows that Java cannot encode go through their dead letters and {@code chsink replay}. */
@AnyFlink
class ReplayTest {
    private static final Path CLI_PATH =
            Path.of(System.getProperty("chsink.root"), "build/release/cli/chsink").toAbsolutePath();
    private static final String LONE_SURROGATE = "a\uD83D";

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private final List<DeadLetter> deadLetters = new ArrayList<>();

    @BeforeEach
    void createTable() {
        db.executeSql(
                "CREATE TABLE t (id UInt8, text String, bytes String, version UInt64, is_deleted"
                        + " UInt8) ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY id");
    }

    private static Row createRow(RowKind kind, int id, Object text) {
        Row row = Row.withNames(kind);
        row.setField("id", id);
        row.setField("text", text);
        row.setField("bytes", new byte[] {0, -1});
        return row;
    }

    private void writeRows(Row... rows) throws Exception {
        ClickHouseAsyncSinkBuilder<Row> sink =
                db.createSinkBuilder(Row.class, "t")
                        .setOption("sink.dead-letter.table", "dead")
                        .setDeadLetterHandler(deadLetters::addAll);
        WriterDriver.writeAll(sink.build(), List.of(rows));
    }

    private String runReplay(int expectedExitCode) throws Exception {
        ProcessBuilder builder =
                new ProcessBuilder(
                                CLI_PATH.toString(),
                                "replay",
                                "--from-table",
                                db.getName() + ".dead")
                        .directory(directory.toFile())
                        .redirectErrorStream(true);
        builder.environment().put("CLICKHOUSE_URL", db.getUrl());
        builder.environment().put("XDG_STATE_HOME", directory.toString());
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isEqualTo(expectedExitCode);
        return output;
    }

    @Test
    void correctedRowsKeepTheirBytesKindAndVersion() throws Exception {
        writeRows(
                createRow(RowKind.INSERT, 1, LONE_SURROGATE),
                createRow(RowKind.INSERT, 2, "deleted"),
                createRow(RowKind.DELETE, 2, LONE_SURROGATE),
                createRow(RowKind.UPDATE_AFTER, 3, LONE_SURROGATE),
                createRow(RowKind.UPDATE_AFTER, 3, "newer"));
        assertThat(deadLetters).hasSize(3);
        assertThat(deadLetters.get(1).getRecordAsString()).contains("\"text\":\"a\\ud83d\"");
        assertThat(deadLetters.get(1).getErrorMessage()).endsWith("which UTF-8 cannot encode");
        assertThat(deadLetters.get(1).getReplayMetadata()).contains("\"change\":\"delete\"");

        assertThat(runReplay(1)).contains("half a surrogate pair", "0 rows inserted");
        db.executeSql(
                "ALTER TABLE dead UPDATE record = replaceAll(record, '\\\\ud83d', '!') WHERE 1"
                        + " SETTINGS mutations_sync = 1");
        assertThat(runReplay(0)).contains("3 rows inserted");
        assertThat(db.queryRows("SELECT id, text, hex(bytes) FROM t FINAL ORDER BY id"))
                .containsExactly("1\ta!\t00FF", "3\tnewer\t00FF");
    }

    @Test
    void rejectsDeadLetterThatOnlyDescribesItsRow() throws Exception {
        writeRows(createRow(RowKind.DELETE, 1, LocalDate.MAX));

        assertThat(runReplay(1)).contains("only describes a row");
        assertThat(db.executeSql("SELECT count() FROM t")).isEqualTo("0");
    }
}
