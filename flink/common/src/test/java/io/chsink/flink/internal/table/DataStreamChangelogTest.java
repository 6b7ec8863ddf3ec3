package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Changelogs through the DataStream API. */
class DataStreamChangelogTest {
    @RegisterExtension final Database db = new Database();

    private ClickHouseAsyncSinkBuilder<Row> createBuilder() {
        return db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), "t")
                .setPrimaryKey("id");
    }

    private void writeChanges(String changes) throws IOException {
        WriterDriver.writeAll(createBuilder().build(), Changelogs.parse(changes));
    }

    private List<String> readRows() {
        return db.queryRows("SELECT id, status FROM t FINAL ORDER BY id");
    }

    @Test
    void keyedJobKeepsTheLatestRowsAcrossAReplay() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        for (String parallelism : List.of("1", "3")) {
            var env = Cluster.createEnv(Map.of("parallelism.default", parallelism));
            Changelogs.createStream(env, "+I 5 a, -D 5 a, +I 5 b, +I 6 c, -D 6 c")
                    .keyBy(row -> row.<Long>getFieldAs(0), Types.LONG)
                    .sinkTo(
                            createBuilder()
                                    .setExpectedRowKinds(EnumSet.allOf(RowKind.class))
                                    .build());
            env.execute();
            assertThat(readRows()).containsExactly("5\tb");
        }
    }

    @Test
    void deleteRequiresOnlyItsKey() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        writeChanges("+I 1 a, +I 2 b");
        writeChanges("-D 1, +U 2 c");
        assertThat(readRows()).containsExactly("2\tc");
    }

    @Test
    void updateBeforeDeletesTheRowAtTheOldSortingKey() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "(status, id)");
        writeChanges("+I 1 a, +I 2 a, -U 1 a, +U 1 b, -U 2 a, +U 2 b, -D 1 b");
        assertThat(readRows()).containsExactly("2\tb");
    }

    @Test
    void rejectsChangesThatWouldLeaveAStaleRow() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "(status, id)");
        assertThatThrownBy(() -> writeChanges("+U 1 b")).hasMessageContaining("UPDATE_BEFORE");
        assertThatThrownBy(() -> writeChanges("-D 1")).hasMessageContaining("status");
        assertThat(readRows()).isEmpty();
    }

    @Test
    void versionsStartAboveThoseFromAFasterClock() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        db.executeSql(
                "INSERT INTO t VALUES (1, 'old', 8e18, 0), (2, 'old', 8e18, 0), (3, '', 8.1e18, 1)");
        writeChanges("+U 1 new, -D 2, +I 3 back");
        assertThat(readRows()).containsExactly("1\tnew", "3\tback");
    }

    @Test
    void delayedRetryDoesNotOverwriteNewerRows() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        AtomicBoolean isFirst = new AtomicBoolean(true);
        CompletableFuture<Void> secondInsertStored = new CompletableFuture<>();
        try (Proxy proxy = new Proxy(db.getUrl());
                var writer =
                        new WriterDriver<>(
                                createBuilder()
                                        .setOption("url", proxy.getUrl())
                                        .setMaxBatchSize(2)
                                        .build())) {
            proxy.setHeadRewriter(
                    head -> {
                        if (isFirst.getAndSet(false)) {
                            secondInsertStored.join();
                            proxy.injectFaults(Proxy.Fault.HTTP_503);
                        }
                        return head;
                    });
            for (Row row : Changelogs.parse("+I 1 early, +I 2 early")) {
                writer.write(row);
            }
            Await.until("the first insert is held", () -> !isFirst.get());
            for (Row row : Changelogs.parse("+U 1 late, -D 2")) {
                writer.write(row);
            }
            Await.until("the second insert is stored", () -> readRows().equals(List.of("1\tlate")));
            secondInsertStored.complete(null);
            writer.flush();
            assertThat(proxy.getInsertCount()).isEqualTo(3);
        }
        assertThat(readRows()).containsExactly("1\tlate");
    }

    public static final class Event {
        public long id;
        public String status;

        Event(long id, String status) {
            this.id = id;
            this.status = status;
        }
    }

    @Test
    void extractorSuppliesTheRowKindOfObjects() throws Exception {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
        WriterDriver.writeAll(
                db.createSinkBuilder(Event.class, "t")
                        .setRowKindExtractor(
                                e -> e.status == null ? RowKind.DELETE : RowKind.UPDATE_AFTER)
                        .build(),
                List.of(
                        new Event(1, "a"),
                        new Event(2, "a"),
                        new Event(1, null),
                        new Event(2, "b")));
        assertThat(readRows()).containsExactly("2\tb");
    }
}
