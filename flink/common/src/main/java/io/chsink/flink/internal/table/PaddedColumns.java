package io.chsink.flink.internal.table;

import io.chsink.flink.internal.compat.NullLiterals;
import io.chsink.flink.internal.jni.ColumnMatcher;
import io.chsink.flink.internal.jni.ServerColumn;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.RowType;

/**
 * Flink 1.17 pads the columns that a statement does not list with NULL literals, and does not tell
 * the sink which those are.
 */
final class PaddedColumns {
    /** The types that store a NULL, where any other takes its DEFAULT. */
    private static final Pattern NULLABLE_TYPE =
            Pattern.compile(
                    "(LowCardinality\\(|SimpleAggregateFunction\\(\\w+, )*(Nullable|Variant|Dynamic)\\b");

    private PaddedColumns() {}

    /** Rejects a plan whose padding could replace a DEFAULT. */
    static void check(Transformation<?> input, RowType rowType, Map<String, String> options) {
        List<String> fields = rowType.getFieldNames();
        List<Integer> nullFields = NullLiterals.findFields(input, fields);
        if (nullFields.isEmpty()) {
            return;
        }
        var matcher = new ColumnMatcher(new MetadataClient(options).getColumns(null, null));
        for (int fieldIndex : nullFields) {
            ServerColumn column = matcher.findColumn(fields.get(fieldIndex));
            if (column != null && storesNullInsteadOfDefault(column)) {
                throw new ValidationException(
                        String.format(
                                "The statement gives %s.%s a constant NULL, and Flink 1.17 does not"
                                        + " tell whether that is an unlisted column, which must"
                                        + " get its DEFAULT %s. For the DEFAULT, declare the Flink"
                                        + " table without the column. To store NULL, use Flink"
                                        + " 1.18 or later, or remove the DEFAULT.",
                                options.get("table"), column.name, column.defaultExpression));
            }
        }
    }

    private static boolean storesNullInsteadOfDefault(ServerColumn column) {
        return NULLABLE_TYPE.matcher(column.type).lookingAt()
                && !column.defaultExpression.isEmpty()
                && !column.defaultExpression.equalsIgnoreCase("NULL");
    }
}
