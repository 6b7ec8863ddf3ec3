package io.chsink.flink.internal.table;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Translates the community connector's options for writing to local tables. */
final class ShardOptions {
    private static final String ROUTING = "sink.shard-routing";

    private ShardOptions() {}

    /** Replaces them in {@code options}, and adds those that it cannot to {@code problems}. */
    static void translate(Map<String, String> options, List<String> problems) {
        for (String key : List.of("use-local", "sink.write-local")) {
            Boolean isLocal = removeBoolean(options, key, problems);
            if (isLocal == null) {
                continue;
            }
            String routing = isLocal ? "client" : "server";
            if (!options.computeIfAbsent(ROUTING, unused -> routing).equalsIgnoreCase(routing)) {
                problems.add("'" + key + "': it contradicts '" + ROUTING + "'. Keep one.");
            }
        }
        boolean usesTableKey =
                Boolean.TRUE.equals(
                        removeBoolean(options, "sink.sharding.use-table-definition", problems));
        String strategy = options.remove("sink.partition-strategy");
        options.remove("sink.partition-key");
        // The other strategies leave a row's shard open, so the table's key satisfies them.
        boolean choosesShards =
                strategy != null
                        && !List.of("balanced", "shuffle")
                                .contains(strategy.trim().toLowerCase(Locale.ROOT));
        if (choosesShards && !usesTableKey && "client".equalsIgnoreCase(options.get(ROUTING))) {
            problems.add(
                    "'sink.partition-strategy': remove it and 'sink.partition-key'. Rows go to"
                            + " their shards by the Distributed table's sharding key, which may"
                            + " place them differently.");
        }
    }

    /** Returns null if the option is absent or invalid. */
    private static Boolean removeBoolean(
            Map<String, String> options, String key, List<String> problems) {
        String value = options.remove(key);
        if (value == null) {
            return null;
        }
        if (!value.trim().matches("(?i)true|false")) {
            problems.add("'" + key + "': expected true or false.");
            return null;
        }
        return Boolean.valueOf(value.trim());
    }
}
