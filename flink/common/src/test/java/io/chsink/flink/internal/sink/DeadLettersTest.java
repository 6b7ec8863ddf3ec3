package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.ObjectStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@AnyFlink
class DeadLettersTest {
    private static final List<String> RECORDS = List.of("0,row 0", "😀,bad", "1,row 1");

    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTable() {
        NumberedRow.createTable(db, "t", 0);
    }

    private ClickHouseAsyncSinkBuilder<String> createCsvBuilder() {
        return db.createSinkBuilder(String.class, "t").setClickHouseFormat(ClickHouseFormat.CSV);
    }

    private void writeWithOption(String option, String value) throws IOException {
        var sink =
                createCsvBuilder()
                        .setOption("sink.on-error", "dead-letter")
                        .setOption(option, value);
        WriterDriver.writeAll(sink.build(), RECORDS);
        assertThat(db.queryRows("SELECT n FROM t ORDER BY n")).containsExactly("0", "1");
    }

    @Test
    void writesDeadLettersToATable() throws Exception {
        writeWithOption("sink.dead-letter.table", "dead");
        assertThat(db.executeSql("SELECT table, format, record FROM dead"))
                .isEqualTo("t\tCSV\t😀,bad");
    }

    @Test
    void writesDeadLettersToAFlinkFileSystem(@TempDir Path directory) throws Exception {
        writeWithOption(
                "sink.dead-letter.path", ObjectStore.toUri(directory) + "/new/dead letters");
        try (var files = Files.list(directory.resolve("new/dead letters"))) {
            assertThat(files)
                    .singleElement()
                    .satisfies(
                            file ->
                                    assertThat(Files.readAllLines(file))
                                            .singleElement()
                                            .asString()
                                            .contains("\"record\":\"😀,bad\""));
        }
    }

    @Test
    void unwritableFileFailsTheFlush(@TempDir Path directory) throws Exception {
        Path notADirectory = Files.createFile(directory.resolve("file"));
        assertThatThrownBy(
                        () ->
                                writeWithOption(
                                        "sink.dead-letter.path",
                                        ObjectStore.toUri(notADirectory) + "/dead"))
                .hasMessageContaining(notADirectory.toString())
                .rootCause()
                .isInstanceOf(IOException.class);
    }

    @Test
    void passesDeadLettersToAHandler() throws Exception {
        Instant start = Instant.now().minusMillis(1);
        List<DeadLetter> deadLetters = new ArrayList<>();
        WriterDriver.writeAll(
                createCsvBuilder().setDeadLetterHandler(deadLetters::addAll).build(), RECORDS);

        assertThat(NumberedRow.countLost(db, "t", 2)).isZero();
        assertThat(deadLetters).hasSize(1);
        DeadLetter deadLetter = deadLetters.get(0);
        assertThat(deadLetter.getRecordAsString()).isEqualTo("😀,bad");
        assertThat(List.of(deadLetter.getDatabase(), deadLetter.getTable(), deadLetter.getFormat()))
                .containsExactly(db.getName(), "t", "CSV");
        assertThat(deadLetter.getColumns()).isEqualTo("`n`,`text`");
        assertThat(deadLetter.getErrorCode()).isZero();
        assertThat(deadLetter.getErrorMessage()).contains("does not fit Int64");
        assertThat(deadLetter.getTime()).isBetween(start, Instant.now());
        assertThat(deadLetter.getId()).isNotEmpty();
    }

    @Test
    void rowThatJavaCannotEncodeBecomesADeadLetter() throws Exception {
        NumberedRow loneSurrogate = NumberedRow.of(7);
        loneSurrogate.text = "\uD83D";
        List<DeadLetter> deadLetters = new ArrayList<>();
        WriterDriver.writeAll(
                db.createSinkBuilder(NumberedRow.class, "t")
                        .setDeadLetterHandler(deadLetters::addAll)
                        .build(),
                List.of(NumberedRow.of(0), loneSurrogate, NumberedRow.of(1)));

        assertThat(db.queryRows("SELECT n FROM t ORDER BY n")).containsExactly("0", "1");
        assertThat(deadLetters).hasSize(1);
        assertThat(deadLetters.get(0).getRecordAsString()).contains("\"n\":7");
        assertThat(deadLetters.get(0).getErrorMessage()).contains("text");
    }

    @Test
    void handlerExceptionFailsTheFlush() {
        Exception thrown = new IllegalStateException("The queue is full.");
        var sink =
                createCsvBuilder()
                        .setDeadLetterHandler(
                                deadLetters -> {
                                    throw thrown;
                                });
        assertThatThrownBy(() -> WriterDriver.writeAll(sink.build(), RECORDS))
                .hasMessageContaining("The queue is full.")
                .rootCause()
                .isSameAs(thrown);
    }
}
