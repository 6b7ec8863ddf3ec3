package io.chsink.bench.records;

import com.google.protobuf.Timestamp;
import generated.EventProto.Event;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Messages of the class that protoc generates from event.proto. */
public final class ProtobufEvents extends LibraryEvents<Event> {
    private static final long serialVersionUID = 1L;

    @Override
    public Class<Event> getRowClass() {
        return Event.class;
    }

    @Override
    Event parseEvent(Object[] values) throws IOException {
        Instant ts = (Instant) values[1];
        Event.Builder event =
                Event.newBuilder()
                        .setId((Long) values[0])
                        .setTs(
                                Timestamp.newBuilder()
                                        .setSeconds(ts.getEpochSecond())
                                        .setNanos(ts.getNano()))
                        .setUserId(Math.toIntExact((Long) values[2]))
                        .setCountry((String) values[3])
                        .setEventType(Event.Type.valueOf((String) values[4]))
                        .setUrl((String) values[5])
                        .setSession(values[6].toString())
                        .setAmount(((BigDecimal) values[7]).toPlainString())
                        .setScore((Double) values[8])
                        .setFlag((Boolean) values[10])
                        .addAllTags(List.of((String[]) values[11]));
        if (values[9] != null) {
            event.setRef((Integer) values[9]);
        }
        return Event.parseFrom(event.build().toByteArray());
    }

    @Override
    void putColumns(Event event, BiConsumer<String, Object> out) {
        Timestamp ts = event.getTs();
        out.accept("id", event.getId());
        out.accept(
                "ts", Instant.ofEpochSecond(ts.getSeconds(), ts.getNanos()).atZone(ZoneOffset.UTC));
        out.accept("user_id", Integer.toUnsignedLong(event.getUserId()));
        out.accept("country", event.getCountry());
        out.accept("event_type", event.getEventType().name());
        out.accept("url", event.getUrl());
        out.accept("session", UUID.fromString(event.getSession()));
        out.accept("amount", new BigDecimal(event.getAmount()));
        out.accept("score", event.getScore());
        out.accept("ref", event.hasRef() ? event.getRef() : null);
        out.accept("flag", event.getFlag());
        out.accept("tags", event.getTagsList().toArray(new String[0]));
    }
}
