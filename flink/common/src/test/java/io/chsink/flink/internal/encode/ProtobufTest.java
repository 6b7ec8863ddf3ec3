package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.Duration;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Empty;
import com.google.protobuf.ListValue;
import com.google.protobuf.Message;
import com.google.protobuf.NullValue;
import com.google.protobuf.Struct;
import com.google.protobuf.Timestamp;
import com.google.protobuf.UInt64Value;
import com.google.protobuf.Value;
import io.chsink.flink.ClickHouseConvertor;
import java.util.ArrayList;
import java.util.List;
import org.example.proto.Conflicts;
import org.example.proto.Enums;
import org.example.proto.Event;
import org.example.proto.Kind;
import org.example.proto.Legacy;
import org.example.proto.Numbers;
import org.example.proto.Tree;
import org.example.proto.WellKnown;
import org.junit.jupiter.api.Test;

/** Protobuf's generated and dynamic messages, as whole records and as fields. */
class ProtobufTest extends EncoderTestBase {
    private static final String KIND = "Enum8('VIEW' = 1, 'CLICK' = 2)";
    private static final String EVENT_COLUMNS =
            "id UInt8, kind "
                    + KIND
                    + ", rank Nullable(Int32), url Nullable(String), product Nullable(UInt32),"
                    + " at Nullable(DateTime64(3, 'UTC'))";

    private static Timestamp createTimestamp(long seconds, int nanos) {
        return Timestamp.newBuilder().setSeconds(seconds).setNanos(nanos).build();
    }

    /**
     * Writes the messages as dynamic ones, as builders, by their run-time class and by their
     * declared class, and checks that all four give the same rows and dead letters.
     */
    private List<String> writeMessages(Message... messages) throws Exception {
        List<Message> dynamicMessages = new ArrayList<>();
        List<Object> builders = new ArrayList<>();
        for (Message message : messages) {
            dynamicMessages.add(
                    DynamicMessage.parseFrom(
                            message.getDescriptorForType(), message.toByteString()));
            builders.add(message.toBuilder());
        }
        List<String> rows = writeRecords(new ClickHouseConvertor<>(Message.class), dynamicMessages);
        List<String> rejectedRecords = getRejectedRecords();
        for (List<?> records : List.of(builders, List.of(messages))) {
            assertThat(writeRecords(OBJECT_CONVERTOR, records)).isEqualTo(rows);
            assertThat(getRejectedRecords()).isEqualTo(rejectedRecords);
        }
        assertThat(writeObjects((Object[]) messages)).isEqualTo(rows);
        assertThat(getRejectedRecords()).isEqualTo(rejectedRecords);
        return rows;
    }

    @Test
    void writesEnumNamesPresenceOneofsAndTimestamps() throws Exception {
        createTable(EVENT_COLUMNS);
        assertThat(
                        writeMessages(
                                Event.newBuilder()
                                        .setId(1)
                                        .setKind(Kind.CLICK)
                                        .setUrl("/a")
                                        .setAt(createTimestamp(1736942400, 5_000_000))
                                        .build(),
                                Event.newBuilder().setRank(0).setProduct(0).build()))
                .containsExactly(
                        "1\tCLICK\t\\N\t/a\t\\N\t2025-01-15 12:00:00.005",
                        "0\tVIEW\t0\t\\N\t0\t\\N");
    }

    @Test
    void readsUnsignedNumbersAsUnsigned() throws Exception {
        Numbers numbers =
                Numbers.newBuilder()
                        .setU32(-1)
                        .setU64(-1)
                        .setX32(-2)
                        .setX64(-2)
                        .setS32(-3)
                        .setS64(-4)
                        .setF(0.5f)
                        .setD(0.1)
                        .setB(true)
                        .setRaw(ByteString.copyFromUtf8("é"))
                        .addU64S(-1)
                        .putCounts(-1, -1)
                        .build();
        String columns =
                "u32 Int64, u64 UInt64, x32 UInt32, x64 Int128, s32 Int8, s64 Int8, f Float32,"
                        + " d Float64, b Bool, raw String, u64s Array(UInt64), counts Map(UInt32, UInt64)";
        createTable(columns);
        assertThat(writeMessages(numbers))
                .containsExactly(
                        "4294967295\t18446744073709551615\t4294967294\t18446744073709551614\t-3\t-4"
                                + "\t0.5\t0.1\ttrue\té\t[18446744073709551615]"
                                + "\t{4294967295:18446744073709551615}");
        createTable(columns.replace("u64 UInt64", "u64 Int64"));
        assertThat(writeMessages(numbers)).isEmpty();
        assertThat(getErrorMessages())
                .singleElement()
                .asString()
                .contains("18446744073709551615 does not fit");
    }

    @Test
    void neverStoresAnUnrecognizedEnumNumberAsALabel() throws Exception {
        Message[] messages = {
            Enums.newBuilder().setKindValue(2).build(),
            Enums.newBuilder().addKinds(Kind.CLICK).addKindsValue(2).build(),
            Enums.newBuilder().putKindByPageValue("/", 2).build(),
            Enums.newBuilder().addKinds(Kind.CLICK).putKindByPage("/", Kind.VIEW).build()
        };
        String columns = "kind T, kinds Array(T), kind_by_page Map(String, T)";
        createTable(columns.replace("T", "String"));
        assertThat(writeMessages(messages))
                .containsExactly(
                        "2\t[]\t{}",
                        "VIEW\t['CLICK','2']\t{}",
                        "VIEW\t[]\t{'/':'2'}",
                        "VIEW\t['CLICK']\t{'/':'VIEW'}");
        createTable(columns.replace("T", KIND));
        assertThat(writeMessages(messages)).containsExactly("VIEW\t['CLICK']\t{'/':'VIEW'}");
        assertThat(getErrorMessages())
                .hasSize(3)
                .allMatch(reason -> reason.contains("2 does not fit Enum8"));
    }

    @Test
    void readsProto2PresenceAndAliases() throws Exception {
        createTable(
                "id Int8, retries Nullable(Int8), level Nullable(String), level_value Int8 DEFAULT 9,"
                        + " step Array(Tuple(level Nullable(String)))");
        assertThat(
                        writeMessages(
                                Legacy.newBuilder().setId(1).build(),
                                Legacy.newBuilder()
                                        .setId(2)
                                        .setRetries(0)
                                        .setLevel(Legacy.Level.URGENT)
                                        .setLevelValue(1)
                                        .addStep(
                                                Legacy.Step.newBuilder().setLevel(Legacy.Level.LOW))
                                        .build()))
                .containsExactly("1\t\\N\t\\N\t9\t[]", "2\t0\tHIGH\t1\t[('LOW')]");
    }

    @Test
    void readsFieldsWhoseAccessorsAreRenamed() throws Exception {
        createTable(
                "serialized_size Int32, class String, item Array(Int8), item_count Int8, sha256sum Int8");
        assertThat(
                        writeMessages(
                                Conflicts.newBuilder()
                                        .setSerializedSize_(100)
                                        .setClass_("c")
                                        .addItem3(1)
                                        .setItemCount4(7)
                                        .setSha256Sum(8)
                                        .build()))
                .containsExactly("100\tc\t[1]\t7\t8");
    }

    private static Struct createStruct() {
        ListValue list =
                ListValue.newBuilder()
                        .addValues(Value.newBuilder().setNumberValue(0.5))
                        .addValues(Value.newBuilder().setNullValue(NullValue.NULL_VALUE))
                        .build();
        Struct inner =
                Struct.newBuilder()
                        .putFields("b", Value.newBuilder().setBoolValue(true).build())
                        .build();
        return Struct.newBuilder()
                .putFields("n", Value.newBuilder().setNumberValue(5).build())
                .putFields("l", Value.newBuilder().setListValue(list).build())
                .putFields("o", Value.newBuilder().setStructValue(inner).build())
                .build();
    }

    @Test
    void writesWellKnownTypesAsTheirValues() throws Exception {
        createTable(
                "elapsed Nullable(Time64(3)), total Nullable(UInt64), label Nullable(String),"
                        + " times Array(DateTime64(3, 'UTC')), attributes JSON, value Nullable(String),"
                        + " list Array(Nullable(Float32)), empty JSON");
        assertThat(
                        writeMessages(
                                WellKnown.newBuilder()
                                        .setElapsed(
                                                Duration.newBuilder()
                                                        .setSeconds(-61)
                                                        .setNanos(-500_000_000))
                                        .setTotal(UInt64Value.of(-1))
                                        .addTimes(createTimestamp(-1, 250_000_000))
                                        .setAttributes(createStruct())
                                        .setValue(Value.newBuilder().setStringValue("s"))
                                        .setList(
                                                createStruct().getFieldsOrThrow("l").getListValue())
                                        .setEmpty(Empty.getDefaultInstance())
                                        .build()))
                .containsExactly(
                        "-00:01:01.500\t18446744073709551615\t\\N\t['1969-12-31 23:59:59.250']"
                                + "\t{\"l\":[0.5,null],\"n\":5,\"o\":{\"b\":true}}\ts\t[0.5,NULL]\t{}");
    }

    @Test
    void writesAStructAsAWholeRecord() throws Exception {
        createTable("n Int8, l Array(Nullable(Float64)), o Map(String, Bool)");
        assertThat(writeMessages(createStruct())).containsExactly("5\t[0.5,NULL]\t{'b':true}");
    }

    @Test
    void writesNestedAndRecursiveMessages() throws Exception {
        createTable(
                "name String, parent Tuple(name String, parent Tuple(name String) ),"
                        + " events Map(String, Tuple(kind "
                        + KIND
                        + ", rank Nullable(Int8)))");
        ignoresUnknownColumns = true;
        Tree.Builder parent =
                Tree.newBuilder().setName("b").setParent(Tree.newBuilder().setName("c"));
        Event event = Event.newBuilder().setKind(Kind.CLICK).build();
        assertThat(
                        writeMessages(
                                Tree.newBuilder()
                                        .setName("a")
                                        .setParent(parent)
                                        .putEvents("e", event)
                                        .build()))
                .containsExactly("a\t('b',('c'))\t{'e':('CLICK',NULL)}");
    }

    static final class Envelope {
        Event event = Event.newBuilder().setId(1).build();
        Timestamp at = createTimestamp(1, 0);
        ByteString key = ByteString.copyFromUtf8("k");
        Object descriptor = Kind.VIEW.getValueDescriptor();
        Kind kind;

        Envelope(Kind kind) {
            this.kind = kind;
        }
    }

    @Test
    void writesProtobufValuesAsFieldsOfObjects() throws Exception {
        createTable(
                "event Tuple("
                        + EVENT_COLUMNS
                        + "), at DateTime('UTC'), key String, descriptor String, kind String");
        assertThat(writeObjects(new Envelope(Kind.CLICK), new Envelope(Kind.UNRECOGNIZED)))
                .containsExactly(
                        "(1,'VIEW',NULL,NULL,NULL,NULL)\t1970-01-01 00:00:01\tk\tVIEW\tCLICK");
        assertThat(getErrorMessages())
                .singleElement()
                .asString()
                .contains("field kind", "UNRECOGNIZED");
    }

    @Test
    void deadLettersContainFieldValues() throws Exception {
        createTable(EVENT_COLUMNS);
        Event.Builder event = Event.newBuilder().setKind(Kind.CLICK).setProduct(-1);
        assertThat(
                        writeMessages(
                                event.clone().setId(300).build(),
                                event.setAt(createTimestamp(1, -1)).build()))
                .isEmpty();
        assertThat(getRejectedRecords())
                .hasSize(2)
                .allMatch(json -> json.contains("\"kind\":\"CLICK\""))
                .allMatch(json -> json.contains("\"product\":4294967295"));
        assertThat(getErrorMessages().get(1)).contains("field at", "nanos=-1");
    }

    @Test
    void checksAGeneratedClassAtStart() {
        createTable(EVENT_COLUMNS.replace("at Nullable(DateTime64(3, 'UTC'))", "at Int8"));
        assertThatThrownBy(() -> writeRecords(new ClickHouseConvertor<>(Event.class), List.of()))
                .hasMessageContaining("an instant cannot go into Int8");
        assertThatThrownBy(() -> new ClickHouseConvertor<>(Timestamp.class))
                .hasMessageContaining("no fields");
    }
}
