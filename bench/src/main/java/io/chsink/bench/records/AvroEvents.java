package io.chsink.bench.records;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.Utf8;

/** GenericRecords without registered conversions, as Flink's Avro deserializer produces them. */
public final class AvroEvents extends LibraryEvents<GenericRecord> {
    private static final long serialVersionUID = 1L;

    private static final String SCHEMA_JSON =
            """
            {"type": "record", "name": "Event", "fields": [
              {"name": "id", "type": "long"},
              {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
              {"name": "user_id", "type": "long"},
              {"name": "country", "type": "string"},
              {"name": "event_type", "type": {"type": "enum", "name": "Type",
                "symbols": ["view", "click", "search", "add_to_cart", "purchase", "login"]}},
              {"name": "url", "type": "string"},
              {"name": "session", "type": {"type": "string", "logicalType": "uuid"}},
              {"name": "amount",
                "type": {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 4}},
              {"name": "score", "type": "double"},
              {"name": "ref", "type": ["null", "int"]},
              {"name": "flag", "type": "boolean"},
              {"name": "tags", "type": {"type": "array", "items": "string"}}
            ]}
            """;
    private static final Schema SCHEMA = new Schema.Parser().parse(SCHEMA_JSON);
    private static final GenericDatumReader<GenericRecord> READER =
            new GenericDatumReader<>(SCHEMA);

    @Override
    public Class<GenericRecord> getRowClass() {
        return GenericRecord.class;
    }

    @Override
    GenericRecord parseEvent(Object[] values) throws IOException {
        GenericRecord record = new GenericData.Record(SCHEMA);
        for (int i = 0; i < values.length; i++) {
            record.put(i, toAvro(SCHEMA.getFields().get(i).schema(), values[i]));
        }
        var bytes = new ByteArrayOutputStream();
        new GenericDatumWriter<>(SCHEMA)
                .write(record, EncoderFactory.get().directBinaryEncoder(bytes, null));
        return READER.read(null, DecoderFactory.get().binaryDecoder(bytes.toByteArray(), null));
    }

    private static Object toAvro(Schema schema, Object value) {
        if (value instanceof Instant instant) {
            return instant.toEpochMilli();
        } else if (value instanceof BigDecimal decimal) {
            return ByteBuffer.wrap(decimal.unscaledValue().toByteArray());
        } else if (value instanceof Object[] items) {
            return List.of(items);
        } else if (schema.getType() == Schema.Type.ENUM) {
            return new GenericData.EnumSymbol(schema, value);
        }
        return value instanceof UUID ? value.toString() : value;
    }

    /** Utf8.toString caches its result, which would favor replayed records. */
    private static String decodeString(Object value) {
        var utf8 = (Utf8) value;
        return new String(utf8.getBytes(), 0, utf8.getByteLength(), StandardCharsets.UTF_8);
    }

    @Override
    void putColumns(GenericRecord record, BiConsumer<String, Object> out) {
        out.accept("id", record.get(0));
        out.accept("ts", Instant.ofEpochMilli((Long) record.get(1)).atZone(ZoneOffset.UTC));
        out.accept("user_id", record.get(2));
        out.accept("country", decodeString(record.get(3)));
        out.accept("event_type", record.get(4).toString());
        out.accept("url", decodeString(record.get(5)));
        out.accept("session", UUID.fromString(decodeString(record.get(6))));
        out.accept(
                "amount", new BigDecimal(new BigInteger(((ByteBuffer) record.get(7)).array()), 4));
        out.accept("score", record.get(8));
        out.accept("ref", record.get(9));
        out.accept("flag", record.get(10));
        List<?> items = (List<?>) record.get(11);
        String[] tags = new String[items.size()];
        for (int i = 0; i < tags.length; i++) {
            tags[i] = decodeString(items.get(i));
        }
        out.accept("tags", tags);
    }
}
