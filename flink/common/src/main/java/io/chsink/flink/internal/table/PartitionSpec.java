package io.chsink.flink.internal.table;

import io.chsink.flink.internal.sink.SinkSpec;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;

/** The OVERWRITE and PARTITION clauses of one INSERT, with its table's PARTITIONED BY. */
final class PartitionSpec {
    private static final String PARTITION_OPTION = "sink.overwrite.partition";

    private final List<String> partitionKeys;
    private final Map<String, String> staticValues;
    private final boolean isOverwrite;

    PartitionSpec(List<String> partitionKeys) {
        this(partitionKeys, Map.of(), false);
    }

    private PartitionSpec(
            List<String> partitionKeys, Map<String, String> staticValues, boolean isOverwrite) {
        this.partitionKeys = partitionKeys;
        this.staticValues = staticValues;
        this.isOverwrite = isOverwrite;
    }

    PartitionSpec withStaticValues(Map<String, String> values) {
        return new PartitionSpec(partitionKeys, new HashMap<>(values), isOverwrite);
    }

    PartitionSpec withOverwrite(boolean shouldOverwrite) {
        return new PartitionSpec(partitionKeys, staticValues, shouldOverwrite);
    }

    /**
     * Returns the sink's options. A table's own sink.overwrite only selects the scope of an INSERT
     * OVERWRITE without a PARTITION clause, and never makes an INSERT INTO delete rows.
     */
    Map<String, String> resolveOptions(Map<String, String> tableOptions, boolean isCatalogTable) {
        Map<String, String> options = new TreeMap<>(tableOptions);
        if (isCatalogTable) {
            // Its partition keys lack the expressions of the server's, such as toYYYYMM(ts).
            options.putIfAbsent(SinkSpec.OVERWRITE, "partitions");
        }
        if (!isOverwrite) {
            options.keySet().removeIf(key -> key.startsWith(SinkSpec.OVERWRITE));
        } else if (!staticValues.isEmpty() || !SinkSpec.isOverwrite(options)) {
            options.put(SinkSpec.OVERWRITE, partitionKeys.isEmpty() ? "table" : "partitions");
            options.put(
                    PARTITION_OPTION,
                    partitionKeys.stream()
                            .map(this::formatColumn)
                            .collect(Collectors.joining(", ")));
        }
        return options;
    }

    /**
     * Flink puts the static values into each row, but leaves their columns out of a statement's
     * column list. Null {@code fieldIndexes} are all fields.
     */
    int[] addStaticFields(int[] fieldIndexes, RowType rowType) {
        if (fieldIndexes == null) {
            return null;
        }
        return IntStream.concat(
                        Arrays.stream(fieldIndexes),
                        staticValues.keySet().stream().mapToInt(rowType::getFieldIndex))
                .distinct()
                .sorted()
                .toArray();
    }

    private String formatColumn(String name) {
        String column = SinkSpec.formatNameList(List.of(name));
        String value = staticValues.get(name);
        return value == null
                ? column
                : column + "='" + value.replace("\\", "\\\\").replace("'", "\\'") + "'";
    }
}
