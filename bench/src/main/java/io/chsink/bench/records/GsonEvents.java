package io.chsink.bench.records;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Trees from JsonParser, whose numbers are still text. */
public final class GsonEvents extends JsonEvents<JsonObject> {
    private static final long serialVersionUID = 1L;

    @Override
    public Class<JsonObject> getRowClass() {
        return JsonObject.class;
    }

    @Override
    JsonObject parseTree(String json) {
        return JsonParser.parseString(json).getAsJsonObject();
    }

    @Override
    void putColumns(JsonObject event, BiConsumer<String, Object> out) {
        out.accept("id", event.get("id").getAsLong());
        out.accept("ts", parseTimestamp(event.get("ts").getAsString()));
        out.accept("user_id", event.get("user_id").getAsLong());
        out.accept("country", event.get("country").getAsString());
        out.accept("event_type", event.get("event_type").getAsString());
        out.accept("url", event.get("url").getAsString());
        out.accept("session", UUID.fromString(event.get("session").getAsString()));
        out.accept("amount", event.get("amount").getAsBigDecimal());
        out.accept("score", event.get("score").getAsDouble());
        JsonElement ref = event.get("ref");
        out.accept("ref", ref.isJsonNull() ? null : ref.getAsInt());
        out.accept("flag", event.get("flag").getAsBoolean());
        JsonArray items = event.getAsJsonArray("tags");
        String[] tags = new String[items.size()];
        for (int i = 0; i < tags.length; i++) {
            tags[i] = items.get(i).getAsString();
        }
        out.accept("tags", tags);
    }
}
