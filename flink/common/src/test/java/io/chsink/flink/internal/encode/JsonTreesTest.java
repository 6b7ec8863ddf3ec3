package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Jackson's and Gson's trees, as whole records and as fields. */
class JsonTreesTest extends EncoderTestBase {
    private static final ObjectMapper MAPPER =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    enum Library {
        JACKSON,
        SHADED_JACKSON,
        GSON;

        /** {@code text} has single quotes in place of double ones. */
        Object parseTree(String text) throws Exception {
            String json = text.replace('\'', '"');
            if (this == SHADED_JACKSON) {
                return new org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind
                                .ObjectMapper()
                        .enable(
                                org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind
                                        .DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                        .readTree(json);
            }
            return this == JACKSON ? MAPPER.readTree(json) : JsonParser.parseString(json);
        }
    }

    static final class Payloads {
        JsonNode jackson;
        JsonElement gson;
    }

    private List<String> writeTrees(Library library, String... documents) throws Exception {
        List<Object> trees = new ArrayList<>();
        for (String document : documents) {
            trees.add(library.parseTree(document));
        }
        return writeObjects(trees.toArray());
    }

    @Test
    void storesADeclaredFieldAsItsDocument() throws Exception {
        createTable("jackson JSON, gson JSON");
        Payloads payloads = new Payloads();
        String document = "{'a':{'b':['x','y']},'c':true}";
        payloads.jackson = (JsonNode) Library.JACKSON.parseTree(document);
        payloads.gson = (JsonElement) Library.GSON.parseTree(document);
        String expected = document.replace('\'', '"');
        assertThat(writeObjects(payloads)).containsExactly(expected + "\t" + expected);
    }

    @ParameterizedTest
    @EnumSource(Library.class)
    void convertsEachMemberForItsColumn(Library library) throws Exception {
        createTable(
                "user_id UInt64, big Int128, exact Decimal(38, 20), real Float64, flag Bool,"
                        + " at DateTime64(3, 'UTC'), note Nullable(String) DEFAULT '-',"
                        + " tags Array(LowCardinality(String)), counts Map(String, Nullable(UInt8)),"
                        + " point Tuple(x Decimal(38, 20), y Array(Date)), n Nested(k String, v Int8)");
        assertThat(
                        writeTrees(
                                library,
                                "{'userId':18446744073709551615,'big':-123456789012345678901234567890,"
                                        + "'exact':0.12345678901234567891,'real':1e-3,'flag':true,"
                                        + "'at':'2025-01-15T12:00:00.5Z','note':null,'tags':['é','b'],"
                                        + "'counts':{'a':1,'b':null},"
                                        + "'point':{'y':['2025-01-15'],'x':0.12345678901234567891},"
                                        + "'n':[{'k':'a','v':1},{'v':2,'k':'b'}]}",
                                "{'userId':1,'real':2,'at':1500}"))
                .containsExactlyInAnyOrder(
                        "18446744073709551615\t-123456789012345678901234567890\t0.12345678901234567891"
                                + "\t0.001\ttrue\t2025-01-15 12:00:00.500\t\\N\t['é','b']\t{'a':1,'b':NULL}"
                                + "\t(0.12345678901234567891,['2025-01-15'])\t['a','b']\t[1,2]",
                        "1\t0\t0\t2\tfalse\t1970-01-01 00:00:01.500\t-\t[]\t{}\t(0,[])\t[]\t[]");
    }

    @ParameterizedTest
    @EnumSource(Library.class)
    void storesAnyNodeInAStringColumn(Library library) throws Exception {
        createTable("v Nullable(String)");
        String document =
                "{'q\\'\\\\':['\\u0001\\u001f😀',123456789012345678901234567890,1.5,null,{}]}";
        List<Object> records = new ArrayList<>();
        for (String json : List.of(document, "[]", "'text'", "-7", "true", "null")) {
            records.add(createMap("v", library.parseTree(json)));
        }
        assertThat(writeRecords(OBJECT_CONVERTOR, records))
                .containsExactly(
                        document.replace('\'', '"').replace("\\", "\\\\"),
                        "[]",
                        "text",
                        "-7",
                        "true",
                        "\\N");
    }

    @ParameterizedTest
    @EnumSource(Library.class)
    void deadLettersContainMembers(Library library) throws Exception {
        ignoresUnknownColumns = true;
        createTable("id UInt8, tags Array(UInt8)");
        assertThat(
                        writeTrees(
                                library,
                                "{'id':1,'x':0}",
                                "{'id':2,'tags':[300]}",
                                "{'id':1.5}",
                                "{'x':[1]}",
                                "[{'id':3}]",
                                "{'id':4,'':{'a':[0.5]}}"))
                .containsExactly("1\t[]");
        assertThat(getRejectedRecords())
                .containsExactly(
                        "{\"id\":2,\"tags\":[300]}",
                        "{\"id\":1.5}",
                        "{\"x\":[1]}",
                        "[{\"id\":3}]",
                        "{\"id\":4,\"\":{\"a\":[0.5]}}");
        assertThat(getErrorMessages().get(0)).contains("300", "does not fit UInt8");
        assertThat(getErrorMessages().get(3)).contains("must be an object");
    }

    @Test
    void readsJacksonsBinaryMissingAndEmbeddedNodes() throws Exception {
        ObjectNode members =
                MAPPER.createObjectNode().put("bytes", "hi".getBytes()).put("nan", Double.NaN);
        members.set("missing", MissingNode.getInstance());
        members.putPOJO("pojo", Map.of("k", 1));
        ObjectNode record = members.deepCopy();
        record.set("nested", members);
        record.putArray("reals").add(Double.NEGATIVE_INFINITY).add(0.1f);
        createTable(
                "bytes String, nan Float64, missing Nullable(Int8) DEFAULT 7, pojo Map(String, Int8),"
                        + " nested String, reals Array(Float64)");
        assertThat(writeObjects(record))
                .containsExactly(
                        "hi\tnan\t7\t{'k':1}\t{\"bytes\":\"aGk=\",\"nan\":\"NaN\",\"pojo\":{\"k\":1}}\t[-inf,0.1]");
    }

    @Test
    void rejectsCyclesAndUnserializableEmbeddedObjects() throws Exception {
        ArrayNode cycle = MAPPER.createArrayNode();
        cycle.add(cycle);
        createTable("v String");
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(
                                        createMap("v", cycle),
                                        createMap(
                                                "v",
                                                MAPPER.createArrayNode().addPOJO(Instant.EPOCH)))))
                .isEmpty();
        assertThat(getErrorMessages().get(0)).contains("reference cycle");
        assertThat(getErrorMessages().get(1)).contains("java.time.Instant");
        assertThat(getRejectedRecords())
                .containsExactly("{\"v\":[\"...\"]}", "{\"v\":[\"1970-01-01T00:00:00Z\"]}");
    }

    @Test
    void readsGsonNumbersOfAnyClass() throws Exception {
        JsonObject record = new JsonObject();
        record.addProperty("a", new AtomicLong(5));
        record.addProperty("b", (short) -6);
        record.addProperty("c", 'x');
        createTable("a Int8, b Int8, c String");
        Number lazyNumber = JsonParser.parseString("1e2").getAsNumber();
        assertThat(writeRecords(OBJECT_CONVERTOR, List.of(record, createMap("a", lazyNumber))))
                .containsExactly("5\t-6\tx", "100\t0\t");
    }
}
