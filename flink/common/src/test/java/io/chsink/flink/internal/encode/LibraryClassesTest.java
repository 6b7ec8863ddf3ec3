package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import com.google.protobuf.Timestamp;
import com.google.protobuf.UnknownFieldSet;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Jobs;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.avro.util.Utf8;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.example.avro.Item;
import org.example.library.LibraryClasses.Bitmap;
import org.example.library.LibraryClasses.Money;
import org.example.library.LibraryClasses.Segment;
import org.example.proto.Event;
import org.junit.jupiter.api.Test;

/** Which classes are read field by field, and which are rejected as library internals. */
class LibraryClassesTest extends EncoderTestBase {
    static final class Holder {
        List<Bitmap> bitmaps;
    }

    static final class Subclass extends Bitmap {}

    @Test
    void rejectsDeclaredLibraryClassWhenJobIsBuilt() {
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Holder.class))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll(
                        "field bitmaps", Bitmap.class.getName(), "field words", "POJOConvertor");
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Subclass.class))
                .hasMessageContaining("its superclass " + Bitmap.class.getName());
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Configuration.class))
                .hasMessageContaining("Configuration cannot be written");
    }

    @Test
    void rejectsLibraryValuesAtRunTime() throws Exception {
        createTable("v String");
        List<Object> records =
                List.of(
                        createMap("v", List.of(new Bitmap())),
                        new Bitmap(),
                        createMap("v", UnknownFieldSet.getDefaultInstance()),
                        createMap("v", org.apache.flink.types.NullValue.getInstance()),
                        createMap("v", ByteBuffer.wrap(new byte[] {'a'})));
        assertThat(writeRecords(OBJECT_CONVERTOR, records)).containsExactly("a");
        assertThat(getErrorMessages())
                .hasSize(4)
                .allMatch(reason -> reason.contains("not a class of the job"));
        assertThat(getRejectedRecords()).startsWith("{\"v\":[\"bits 101\"]}", "\"bits 101\"");
    }

    @Test
    void readsAnyClassWhoseStateIsPublic() throws Exception {
        createTable("v Tuple(currency String, minor_units Int64)");
        assertThat(writeRecords(OBJECT_CONVERTOR, List.of(createMap("v", new Money()))))
                .containsExactly("('EUR',250)");
    }

    @Test
    void readsPrivateFieldsInThePackagesOfTheRecordClass() throws Exception {
        createTable("members Tuple(words Array(Int64))");
        assertThat(writeObjects(new Segment())).containsExactly("([5])");
    }

    @Test
    void readsTheKeysOfLibraryRecordsAsJavaValues() {
        List<String> columns = List.of("id", "at", "sku", "tags");
        Function<Object, Object[]> reader =
                Mapping.of(Object.class)
                        .newKeyReader(
                                new KeyFields() {
                                    @Override
                                    public int getColumnCount() {
                                        return columns.size();
                                    }

                                    @Override
                                    public int findKeyIndex(String name) {
                                        return columns.indexOf(name);
                                    }

                                    @Override
                                    public int findKeyIndex(int index, int count) {
                                        return -1;
                                    }
                                });
        Timestamp timestamp = Timestamp.newBuilder().setSeconds(1).build();
        Instant instant = Instant.ofEpochSecond(1);
        assertThat(reader.apply(Event.newBuilder().setId(7).setAt(timestamp).build()))
                .containsExactly(7L, instant, null, null);
        assertThat(reader.apply(new Item(new Utf8("a"), LocalDate.EPOCH)))
                .containsExactly(null, null, "a", null);
        assertThat(reader.apply(JsonParser.parseString("{\"id\":7,\"tags\":[{\"k\":\"v\"}]}")))
                .containsExactly(7L, null, null, List.of(Map.of("k", "v")));
        assertThat(reader.apply(createMap("tags", List.of(timestamp))))
                .containsExactly(null, null, null, List.of(instant));
    }

    /**
     * The libraries are in the job's class loader, and the sink in its parent, as in Flink's lib/.
     */
    @Test
    void readsLibrariesThatOnlyAChildClassLoaderHas() throws Exception {
        createTable("v Tuple(id Int8)");
        URL[] urls = {JsonParser.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader =
                new URLClassLoader(urls, ClassLoader.getPlatformClassLoader())) {
            Object tree =
                    loader.loadClass(JsonParser.class.getName())
                            .getMethod("parseString", String.class)
                            .invoke(null, "{\"id\":1}");
            assertThat(tree).isNotInstanceOf(JsonElement.class);
            assertThat(
                            writeRecords(
                                    OBJECT_CONVERTOR,
                                    List.of(
                                            createMap("v", tree),
                                            createMap("v", JsonParser.parseString("{\"id\":2}")))))
                    .containsExactly("(1)", "(2)");
        }
    }

    @Test
    void writesGeneratedRecordsFromAFlinkJob() throws Exception {
        createTable("sku String, due Date");
        StreamExecutionEnvironment env = Cluster.createEnv(Map.of("pipeline.object-reuse", "true"));
        DataStream<Item> items =
                env.fromSequence(1, 2)
                        .map(
                                day -> new Item("s" + day, LocalDate.ofEpochDay(day)),
                                Types.GENERIC(Item.class));
        items.sinkTo(db.createSinkBuilder(new ClickHouseConvertor<>(items.getType()), "t").build());
        Jobs.awaitEnd(env.executeAsync());
        assertThat(db.queryRows("SELECT * FROM t ORDER BY sku"))
                .containsExactly("s1\t1970-01-02", "s2\t1970-01-03");
    }
}
