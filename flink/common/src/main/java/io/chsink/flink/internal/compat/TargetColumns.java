package io.chsink.flink.internal.compat;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.types.logical.RowType;

/**
 * The column list of INSERT INTO t (a, b). Flink pads the other columns with NULL. TableSinkTest
 * asserts the indexes.
 */
@Internal
public final class TargetColumns {
    private static final String GETTER_NAME = "getTargetColumns";

    private TargetColumns() {}

    /** False on Flink 1.17; see {@link NullLiterals}. */
    public static boolean isSupported() {
        return Arrays.stream(DynamicTableSink.Context.class.getMethods())
                .anyMatch(method -> method.getName().equals(GETTER_NAME));
    }

    /** Returns the indexes of the listed fields in {@code rowType}, or null for all. */
    public static int[] getFieldIndexes(
            DynamicTableSink.Context context, ResolvedSchema schema, RowType rowType) {
        int[][] paths = getColumnPaths(context);
        // Flink 1.18 returns an empty array where later versions return an empty Optional.
        if (paths.length == 0) {
            return null;
        }
        // A path counts computed columns, which rows lack, and may continue into a nested field.
        List<String> declaredColumns = schema.getColumnNames();
        return Arrays.stream(paths)
                .mapToInt(path -> rowType.getFieldIndex(declaredColumns.get(path[0])))
                .distinct()
                .sorted()
                .toArray();
    }

    private static int[][] getColumnPaths(DynamicTableSink.Context context) {
        try {
            Object paths = DynamicTableSink.Context.class.getMethod(GETTER_NAME).invoke(context);
            return ((Optional<?>) paths).map(int[][].class::cast).orElse(new int[0][]);
        } catch (NoSuchMethodException e) {
            // Flink 1.17.
            return new int[0][];
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot read the statement's column list.", e);
        }
    }
}
