package io.chsink.flink.internal.table;

import io.chsink.flink.internal.source.ReadSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.api.ValidationException;

/** Translates a WITH clause into the engine's options. No message includes an option's value. */
final class SqlOptions {
    /** The community connector's option names, and Flink's conventional one for catalogs. */
    private static final Map<String, String> ALIASES =
            Map.of(
                    "database-name", "database",
                    "default-database", "database",
                    "table-name", "table",
                    "sink.batch-size", "sink.buffer-flush.max-rows",
                    "sink.flush-interval", "sink.buffer-flush.interval");

    private static final String UPDATE_ADVICE =
            "remove it. With a PRIMARY KEY, updates and deletes become new rows, never mutations";

    /** The advice for each unsupported option, by key prefix. */
    private static final Map<String, String> ADVICE_BY_PREFIX =
            Map.ofEntries(
                    Map.entry("sink.update-strategy", UPDATE_ADVICE),
                    Map.entry(
                            "catalog.ignore-primary-key",
                            "remove it. Only tables that replace rows get a primary key"),
                    Map.entry(
                            "properties.",
                            "use 'clickhouse.server.<name>' for a server setting, or"
                                    + " 'clickhouse.client.<name>' for a client option"),
                    Map.entry(
                            "sink.primary-key",
                            "declare PRIMARY KEY (...) NOT ENFORCED in the table instead"),
                    Map.entry(
                            "sink.columns",
                            "name the columns in the statement: INSERT INTO t (a, b) ..."));

    private SqlOptions() {}

    static Map<String, String> ofCatalog(Map<String, String> withOptions) {
        Map<String, String> options = translate(withOptions);
        requireOption(options, "url");
        return options;
    }

    /**
     * {@code catalogOptions} is the result of {@link #ofCatalog}, or empty for a table with its own
     * DDL.
     */
    static Map<String, String> ofTable(
            Map<String, String> catalogOptions, Map<String, String> withOptions) {
        Map<String, String> options = mergeOptions(catalogOptions, withOptions);
        requireOption(options, "table");
        return ReadOptions.removeFlinkOptions(options);
    }

    /** Like {@link #ofTable}, for reading. The result includes Flink's own options. */
    static Map<String, String> ofSource(
            Map<String, String> catalogOptions, Map<String, String> withOptions) {
        Map<String, String> options = mergeOptions(catalogOptions, withOptions);
        if (!options.containsKey(ReadSpec.QUERY)) {
            requireOption(options, "table");
        }
        return options;
    }

    private static Map<String, String> mergeOptions(
            Map<String, String> catalogOptions, Map<String, String> withOptions) {
        Map<String, String> tableOptions = translate(withOptions);
        tableOptions.remove("connector");
        if (!catalogOptions.isEmpty()
                && tableOptions.keySet().stream().anyMatch(SqlOptions::isConnectionOption)) {
            throw new ValidationException(
                    "A hint cannot change 'url', 'sink.shard-urls' or 'clickhouse.client.*', which"
                            + " decide who gets the catalog's credentials. Set them on a catalog.");
        }
        Map<String, String> options = new TreeMap<>(catalogOptions);
        options.putAll(tableOptions);
        requireOption(options, "url");
        return options;
    }

    private static boolean isConnectionOption(String key) {
        return key.equals("url")
                || key.equals("sink.shard-urls")
                || key.startsWith("clickhouse.client.");
    }

    private static Map<String, String> translate(Map<String, String> withOptions) {
        Map<String, String> options = new TreeMap<>();
        Map<String, String> originalKeys = new HashMap<>();
        List<String> problems = new ArrayList<>();
        for (String key : new TreeMap<>(withOptions).keySet()) {
            String canonicalKey = ALIASES.getOrDefault(key, key);
            String duplicateKey = originalKeys.put(canonicalKey, key);
            options.put(canonicalKey, withOptions.get(key));
            if (duplicateKey != null) {
                problems.add(
                        "'" + key + "': it means the same as '" + duplicateKey + "'. Keep one.");
            }
            ADVICE_BY_PREFIX.entrySet().stream()
                    .filter(advice -> key.startsWith(advice.getKey()))
                    .forEach(advice -> problems.add("'" + key + "': " + advice.getValue() + "."));
        }
        ShardOptions.translate(options, problems);
        if (!problems.isEmpty()) {
            throw new ValidationException(
                    "chsink cannot use these options:\n" + String.join("\n", problems));
        }
        JdbcUrl.translate(options);
        return options;
    }

    private static void requireOption(Map<String, String> options, String key) {
        if (options.getOrDefault(key, "").isEmpty()) {
            throw new ValidationException("chsink needs the option '" + key + "'.");
        }
    }
}
