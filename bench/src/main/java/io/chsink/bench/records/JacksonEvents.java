package io.chsink.bench.records;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Trees from an ObjectMapper with default settings. */
public final class JacksonEvents extends JsonEvents<JsonNode> {
    private static final long serialVersionUID = 1L;
    private static final ObjectMapper MAPPER = new ObjectMapper();

    @Override
    public Class<JsonNode> getRowClass() {
        return JsonNode.class;
    }

    @Override
    JsonNode parseTree(String json) throws IOException {
        return MAPPER.readTree(json);
    }

    @Override
    void putColumns(JsonNode event, BiConsumer<String, Object> out) {
        out.accept("id", event.get("id").longValue());
        out.accept("ts", parseTimestamp(event.get("ts").textValue()));
        out.accept("user_id", event.get("user_id").longValue());
        out.accept("country", event.get("country").textValue());
        out.accept("event_type", event.get("event_type").textValue());
        out.accept("url", event.get("url").textValue());
        out.accept("session", UUID.fromString(event.get("session").textValue()));
        out.accept("amount", event.get("amount").decimalValue());
        out.accept("score", event.get("score").doubleValue());
        JsonNode ref = event.get("ref");
        out.accept("ref", ref.isNull() ? null : ref.intValue());
        out.accept("flag", event.get("flag").booleanValue());
        JsonNode items = event.get("tags");
        String[] tags = new String[items.size()];
        for (int i = 0; i < tags.length; i++) {
            tags[i] = items.get(i).textValue();
        }
        out.accept("tags", tags);
    }
}
