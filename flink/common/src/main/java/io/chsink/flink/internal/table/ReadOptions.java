package io.chsink.flink.internal.table;

import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.source.Filter;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;

/** The options for reading that only Flink SQL knows, separated from those of the engine. */
final class ReadOptions {
    private static final ConfigOption<String> PARTITION_COLUMN =
            ConfigOptions.key("scan.partition.column").stringType().noDefaultValue();
    private static final ConfigOption<Long> LOWER_BOUND =
            ConfigOptions.key("scan.partition.lower-bound").longType().noDefaultValue();
    private static final ConfigOption<Long> UPPER_BOUND =
            ConfigOptions.key("scan.partition.upper-bound").longType().noDefaultValue();

    /** Accepted and unused, since the engine plans the splits. */
    private static final ConfigOption<Integer> PARTITION_COUNT =
            ConfigOptions.key("scan.partition.num").intType().noDefaultValue();

    private static final Set<String> FLINK_KEYS =
            Stream.of(
                            PARTITION_COLUMN,
                            LOWER_BOUND,
                            UPPER_BOUND,
                            PARTITION_COUNT,
                            LookupOptions.CACHE_TYPE,
                            LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_ACCESS,
                            LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_WRITE,
                            LookupOptions.PARTIAL_CACHE_CACHE_MISSING_KEY,
                            LookupOptions.PARTIAL_CACHE_MAX_ROWS,
                            LookupOptions.FULL_CACHE_RELOAD_STRATEGY,
                            LookupOptions.FULL_CACHE_PERIODIC_RELOAD_INTERVAL,
                            LookupOptions.FULL_CACHE_PERIODIC_RELOAD_SCHEDULE_MODE,
                            LookupOptions.FULL_CACHE_TIMED_RELOAD_ISO_TIME,
                            LookupOptions.FULL_CACHE_TIMED_RELOAD_INTERVAL_IN_DAYS)
                    .map(ConfigOption::key)
                    .collect(Collectors.toSet());

    final Map<String, String> engineOptions;

    /** Has only the options that the engine does not know, and therefore no secret. */
    final Configuration flinkOptions = new Configuration();

    /** Validates the engine's options, and opens no connection. */
    ReadOptions(Map<String, String> options) {
        engineOptions = removeFlinkOptions(options);
        FLINK_KEYS.stream()
                .filter(options::containsKey)
                .forEach(key -> flinkOptions.setString(key, options.get(key)));
        try {
            Engine.validateOptions(engineOptions);
        } catch (IOException e) {
            throw new ValidationException(e.getMessage(), e);
        }
    }

    /** Returns a copy. */
    static Map<String, String> removeFlinkOptions(Map<String, String> options) {
        Map<String, String> result = new TreeMap<>(options);
        result.keySet().removeAll(FLINK_KEYS);
        return result;
    }

    /** Null unless the option is set. */
    Integer getParallelism() {
        String value = engineOptions.get("scan.parallelism");
        return value == null ? null : Integer.valueOf(value.trim());
    }

    boolean isLookupAsync() {
        return !engineOptions.getOrDefault("lookup.async", "true").trim().matches("(?i)false|0");
    }

    /**
     * The community connector reads only the rows between its partition bounds, so they stay a
     * filter. Returns null if they are not set.
     */
    Filter getPartitionBounds(RowType tableType) {
        String column = flinkOptions.get(PARTITION_COLUMN);
        Long lowerBound = flinkOptions.get(LOWER_BOUND);
        Long upperBound = flinkOptions.get(UPPER_BOUND);
        if (column == null && lowerBound == null && upperBound == null) {
            return null;
        }
        int index = column == null ? -1 : tableType.getFieldIndex(column);
        if (index < 0
                || !tableType.getTypeAt(index).is(LogicalTypeFamily.EXACT_NUMERIC)
                || lowerBound == null
                || upperBound == null) {
            throw new ValidationException(
                    "scan.partition.column must name an integer or DECIMAL field, and needs"
                            + " scan.partition.lower-bound and scan.partition.upper-bound. Or remove"
                            + " all three: chsink splits a table without them.");
        }
        RowType.RowField field = tableType.getFields().get(index);
        return Filter.combine(
                Filter.Operator.AND,
                Filter.compare(Filter.Operator.GREATER_OR_EQUAL, field, lowerBound),
                Filter.compare(Filter.Operator.LESS_OR_EQUAL, field, upperBound));
    }
}
