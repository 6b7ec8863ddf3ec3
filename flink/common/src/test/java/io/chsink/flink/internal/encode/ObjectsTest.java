package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.tools.ToolProvider;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the fields of objects are found and read. */
class ObjectsTest extends EncoderTestBase {
    static class Base {
        static int staticField;
        private final long userId = 7;
        transient String transientField = "x";
    }

    static class Visit extends Base {
        public String page = "/";
        private String referrer;
        private boolean mobile;

        public String getReferrer() {
            return referrer == null ? "none" : referrer;
        }

        public boolean isMobile() {
            return !mobile;
        }
    }

    static final class Purchase extends Visit {
        int cents = 250;
    }

    static final class Link {
        String name;
        Link next;

        Link(String name, Link next) {
            this.name = name;
            this.next = next;
        }
    }

    static final class Box<T> {
        int id;
        List<String> tags = List.of("a");
        T content;

        Box(int id, T content) {
            this.id = id;
            this.content = content;
        }
    }

    static final class BaseArrayHolder {
        final Base[] bases;

        BaseArrayHolder(Base... bases) {
            this.bases = bases;
        }
    }

    static final class Counter {
        AtomicLong count;
    }

    @Test
    void readsPrivateAndInheritedFieldsAndGetters() throws Exception {
        createTable("mobile Bool, user_id UInt64, referrer String, page String");
        assertThat(writeObjects(new Visit())).containsExactly("true\t7\tnone\t/");
    }

    @Test
    void writesAdditionalFieldsOfSubclass() throws Exception {
        createTable(
                "mobile Bool, user_id UInt64, referrer String, page String, cents Int32 DEFAULT -1");
        writeObjects(new Visit(), new Purchase(), new Visit());
        assertThat(db.queryRows("SELECT cents FROM t"))
                .containsExactlyInAnyOrder("-1", "250", "-1");
    }

    @Test
    void incompatibleNestedSubclassRejectsOnlyItsRow() throws Exception {
        createTable("v Tuple(bases Array(Tuple(user_id UInt64)))");
        BaseArrayHolder compatible = new BaseArrayHolder(new Base());
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(
                                        createMap("v", compatible),
                                        createMap("v", new BaseArrayHolder(new Visit())),
                                        createMap("v", compatible))))
                .containsExactly("([(7)])", "([(7)])");
        assertThat(deadLetters).hasSize(1);
    }

    @Test
    void incompatibleFieldsFailAtStart() {
        createTable("mobile Bool, user_id Array(Int8), referrer String");
        assertThatThrownBy(() -> writeRecords(new ClickHouseConvertor<>(Visit.class), List.of()))
                .hasMessageContainingAll("page", "user_id");
    }

    @Test
    void unsupportedTypeFailsWhenJobIsBuilt() {
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Counter.class))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("field count", "AtomicLong");
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Long.class))
                .hasMessageContaining("no fields");
        assertThatThrownBy(() -> new ClickHouseConvertor<>(RowData.class))
                .hasMessageContaining("RowDataConvertor");
    }

    @Test
    void rollsBackBadRecordWithoutAffectingOtherRows() throws Exception {
        createTable("id Int8, tags Array(String), content Array(Nullable(String))");
        assertThat(
                        writeObjects(
                                new Box<>(1, List.of("x")),
                                new Box<>(2, Arrays.asList("y", null, new AtomicLong(5))),
                                null,
                                new Box<>(3, Arrays.asList("z", "w", null))))
                .containsExactly("1\t['a']\t['x']", "3\t['a']\t['z','w',NULL]");
        assertThat(getRejectedRecords())
                .containsExactly(
                        "{\"id\":2,\"tags\":[\"a\"],\"content\":[\"y\",null,\"5\"]}", "null");
        assertThat(getErrorMessages().get(0)).contains("field content", "AtomicLong");
    }

    @Test
    void incompatibleRuntimeClassRejectsOnlyItsRow() throws Exception {
        createTable("id Int8, tags Array(String), content Int32");
        assertThat(writeObjects(new Box<>(1, List.of(1)))).isEmpty();
        assertThat(writeObjects(new Box<>(1, List.of(1)), new Box<>(2, 5)))
                .containsExactly("2\t['a']\t5");
        assertThat(deadLetters).hasSize(1);
    }

    @Test
    void writesRecursiveTypeAndRejectsCycle() throws Exception {
        createTable("name String, next JSON");
        Link cycle = new Link("c", null);
        cycle.next = cycle;
        assertThat(writeObjects(cycle, new Link("a", new Link("b", new Link("c", null)))))
                .containsExactly("a\t{\"name\":\"b\",\"next\":{\"name\":\"c\"}}");
        assertThat(getRejectedRecords()).containsExactly("{\"name\":\"c\",\"next\":\"...\"}");
        assertThat(getErrorMessages().get(0)).contains("field next", "reference cycle");
    }

    @Test
    void writesNestedValuesUpToDepthLimit() throws Exception {
        assumeFalse(db.isBefore(25, 8), "24.8 runs out of memory creating the table");
        Object nestedValue = 1;
        String type = "Int8";
        String expected = "1";
        for (int i = 0; i < VectorContext.MAX_NESTING_DEPTH; i++) {
            nestedValue = Map.of(1, nestedValue);
            type = "Map(Int8, " + type + ")";
            expected = "{1:" + expected + "}";
        }
        createTable("v " + type);
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(
                                        createMap("v", List.of(nestedValue)),
                                        createMap("v", nestedValue))))
                .containsExactly(expected);
        assertThat(getErrorMessages()).singleElement().asString().contains("more than 30 levels");
    }

    @Test
    void readsAThousandFieldsAndRecordsFromAnotherClassLoader(@TempDir Path directory)
            throws Exception {
        boolean hasRecords = Runtime.version().feature() >= 16;
        Path source = directory.resolve("Wide.java");
        Files.writeString(
                source,
                (hasRecords
                                ? "record Pair(int a, String b) {}"
                                : "class Pair { int a; String b; Pair(int x, String y) { a = x; b = y; } }")
                        + "public class Wide { private final Pair pair = new Pair(1, \"x\");"
                        + joinColumns(i -> "private int c" + i + " = " + i + ";", "")
                        + "}");
        assertThat(
                        ToolProvider.getSystemJavaCompiler()
                                .run(
                                        null,
                                        null,
                                        null,
                                        "-proc:none",
                                        "-cp",
                                        directory.toString(),
                                        source.toString()))
                .isZero();
        createTable("pair Tuple(b String, a Int8), " + joinColumns(i -> "c" + i + " Int16", ", "));
        ClassLoader originalLoader = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader childLoader =
                new URLClassLoader(new URL[] {directory.toUri().toURL()}, originalLoader)) {
            Thread.currentThread().setContextClassLoader(childLoader);
            assertThat(writeObjects(childLoader.loadClass("Wide").getConstructor().newInstance()))
                    .containsExactly("('x',1)\t" + joinColumns(String::valueOf, "\t"));
        } finally {
            Thread.currentThread().setContextClassLoader(originalLoader);
        }
    }

    private static String joinColumns(Function<Integer, String> columnFormatter, String separator) {
        return IntStream.range(0, 1000)
                .boxed()
                .map(columnFormatter)
                .collect(Collectors.joining(separator));
    }

    /** Runs in a class loader that has no table modules. */
    public static final class DataStreamOnlyJob implements Callable<Integer> {
        @Override
        public Integer call() throws Exception {
            InstantiationUtil.clone(new ClickHouseConvertor<>(Types.ROW(Types.INT)));
            try (Chunk<Visit> chunk = InstantiationUtil.clone(Mapping.of(Visit.class)).newChunk()) {
                chunk.add(new Visit());
                return chunk.getRowCount();
            }
        }
    }

    @Test
    void worksWithoutFlinkTableModules() throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            if (!new File(entry).getName().startsWith("flink-table")) {
                urls.add(new File(entry).toURI().toURL());
            }
        }
        try (URLClassLoader loader =
                new URLClassLoader(
                        urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader())) {
            assertThatThrownBy(() -> loader.loadClass(RowData.class.getName()))
                    .isInstanceOf(ClassNotFoundException.class);
            Object job =
                    loader.loadClass(DataStreamOnlyJob.class.getName())
                            .getConstructor()
                            .newInstance();
            assertThat(((Callable<?>) job).call()).isEqualTo(1);
        }
    }

    @Test
    void truncatesDescriptionOfDeepOrLargeRecord() throws Exception {
        createTable("v String");
        Object deepValue = 1;
        for (int i = 0; i < 100; i++) {
            deepValue = Map.of("k", deepValue);
        }
        // Shared references expand to 2^25 items.
        Object largeValue = "x".repeat(1000);
        for (int i = 0; i < 25; i++) {
            largeValue = List.of(largeValue, largeValue);
        }
        writeRecords(
                OBJECT_CONVERTOR,
                List.of(createMap("v", deepValue), createMap("", largeValue, "last", 1)));
        int depth = VectorContext.MAX_NESTING_DEPTH;
        assertThat(getRejectedRecords())
                .hasSize(2)
                .startsWith(
                        "{\"v\":" + "{\"k\":".repeat(depth) + "\"...\"" + "}".repeat(depth + 1));
        String largeRecord = getRejectedRecords().get(1);
        assertThat(largeRecord.length()).isBetween(1 << 23, 1 << 25);
        assertThat(largeRecord.substring(largeRecord.length() - 30))
                .endsWith("\"...\"],\"...\":null}");
    }
}
