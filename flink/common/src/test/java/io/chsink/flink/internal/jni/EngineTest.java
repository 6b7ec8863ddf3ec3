package io.chsink.flink.internal.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@AnyFlink
class EngineTest {
    @RegisterExtension final Database db = new Database();

    private Engine openEngine() throws IOException {
        return Engine.open(Map.of("url", db.getUrl(), "database", db.getName()));
    }

    @Test
    void enumsMatchTheCHeader() throws IOException {
        assertThat(readHeaderConstants("chsink_metric", "CHSINK_"))
                .isEqualTo(getNames(Metric.values()));
        assertThat(readHeaderConstants("chsink_sample", "CHSINK_"))
                .isEqualTo(getNames(Sample.values()));
        assertThat(readHeaderConstants("chsink_status", "CHSINK_ERR_"))
                .isEqualTo(getNames(SinkException.Kind.values()));
    }

    private static List<String> readHeaderConstants(String type, String prefix) throws IOException {
        String header =
                Files.readString(Path.of(System.getProperty("chsink.root"), "include/chsink.h"));
        return Pattern.compile("(?m)^ +" + prefix + "(\\w+)")
                .matcher(
                        header.substring(
                                header.indexOf("enum " + type), header.indexOf("} " + type)))
                .results()
                .map(match -> match.group(1))
                .filter(name -> !name.endsWith("_COUNT"))
                .collect(Collectors.toList());
    }

    private static List<String> getNames(Enum<?>[] values) {
        return Arrays.stream(values).map(Enum::name).collect(Collectors.toList());
    }

    @Test
    void runsQueryDescribeTableAndCheckTable() throws IOException {
        NumberedRow.createTable(db, "t", 0);
        try (Engine engine = openEngine()) {
            assertThat(engine.query("SELECT {p0:String}, NULL, hex({p1:String})", "it's\t😀", "😀"))
                    .containsExactly(Arrays.asList("it's\t😀", null, "F09F9880"));
            assertThat(engine.describeTable(null, "t"))
                    .extracting(column -> column.name + " " + column.type)
                    .containsExactly("n Int64", "text String");
            assertThat(engine.checkTable(null, "t", 0))
                    .extracting(check -> check.get(0) + " " + check.get(1))
                    .contains("login ok", "exactly-once failed");
            assertThatThrownBy(() -> engine.query("SELECT * FROM missing_table"))
                    .isInstanceOfSatisfying(
                            SinkException.class, e -> assertThat(e.getServerCode()).isEqualTo(60));
        }
    }

    @Test
    void useAfterCloseThrows() throws IOException {
        NumberedRow.createTable(db, "t", 0);
        Engine engine = openEngine();
        Engine.Stream stream = engine.openStream("t", "CSV", 0, false);
        engine.close();
        engine.close();
        assertThatThrownBy(engine::flush).hasMessageContaining("closed");
        assertThatThrownBy(stream::getRemainingRowCount).hasMessageContaining("closed");
        assertThat(engine.getMetric(Metric.MEMORY_BYTES)).isZero();
    }

    @Test
    void fieldsAreCheckedBeforeTheFirstRow() {
        db.executeSql("CREATE TABLE t (n Int64) ENGINE Memory");
        assertThatThrownBy(
                        () ->
                                new WriterDriver<>(
                                        db.createSinkBuilder(NumberedRow.class, "t").build()))
                .hasMessageContainingAll("text", "sink.ignore-unknown-columns");
    }

    @Test
    void interruptCancelsABlockedFlush() throws Exception {
        NumberedRow.createTable(db, "t", 0);
        try (Proxy proxy = new Proxy(db.getUrl())) {
            proxy.setHolding(true);
            var sink =
                    db.createSinkBuilder(NumberedRow.class, "t")
                            .setOption("url", proxy.getUrl())
                            .build();
            FutureTask<Void> writeTask =
                    new FutureTask<>(
                            () -> {
                                WriterDriver.writeAll(sink, List.of(NumberedRow.of(0)));
                                return null;
                            });
            Thread thread = new Thread(writeTask);
            thread.start();
            Await.until("the insert is in flight", () -> proxy.getHeldInsertCount() == 1);
            thread.interrupt();
            Await.until("the writer returns", writeTask::isDone);
            assertThatThrownBy(writeTask::get)
                    .cause()
                    .isInstanceOfSatisfying(
                            SinkException.class,
                            e -> assertThat(e.getKind()).isEqualTo(SinkException.Kind.CANCELLED));
        }
    }
}
