package io.chsink.flink.internal.table;

import io.chsink.flink.internal.compat.ScanPipeline;
import io.chsink.flink.internal.decode.RecordDecoder;
import io.chsink.flink.internal.encode.rowdata.SerializedValueType;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.source.ReadSpec;
import io.chsink.flink.internal.source.ScanSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * The catalog declares Variant, Dynamic and Geometry columns as STRING, and text loses a value's
 * type. Where a statement copies one such column into another, this class makes the scan and the
 * sink exchange those fields as {@link SerializedValueType}.
 */
final class PolymorphicColumns {
    private static final Pattern ENUM_LABEL = Pattern.compile("'(?:[^'\\\\]++|\\\\.)*+'");
    private static final Pattern POLYMORPHIC_TYPE =
            Pattern.compile("\\b(Variant|Dynamic|Geometry)([(),]|$)");

    /** A scan that reads polymorphic columns as text. Only the planner uses its fields. */
    private static final class TextScanSource extends ScanSource<RowData> {
        private static final long serialVersionUID = 1L;

        private final transient RowType rowType;
        private final transient Function<RowType, ReadSpec> createSpec;
        private final transient Map<String, String> columnTypes;

        TextScanSource(
                RowType rowType,
                Function<RowType, ReadSpec> createSpec,
                Map<String, String> columnTypes) {
            super(createSpec.apply(rowType), RecordDecoder.ofRowData(rowType));
            this.rowType = rowType;
            this.createSpec = createSpec;
            this.columnTypes = columnTypes;
        }
    }

    /** A sink's input, and the type to encode its rows with. */
    static final class SinkInput {
        final DataStream<RowData> rows;
        final RowType rowType;

        SinkInput(DataStream<RowData> rows, RowType rowType) {
            this.rows = rows;
            this.rowType = rowType;
        }
    }

    private PolymorphicColumns() {}

    /** Returns the types of the polymorphic ones among {@code columns}, without enum labels. */
    static Map<String, String> getTypesByName(List<ServerColumn> columns) {
        return columns.stream()
                .filter(column -> POLYMORPHIC_TYPE.matcher(removeLabels(column.type)).find())
                .collect(
                        Collectors.toMap(
                                column -> column.name, column -> removeLabels(column.type)));
    }

    private static String removeLabels(String type) {
        return ENUM_LABEL.matcher(type).replaceAll("");
    }

    /** Creates a scan that {@link #preserveTypes} recognizes if it reads a polymorphic column. */
    static ScanSource<RowData> createScan(
            ResolvedCatalogTable table, RowType rowType, Function<RowType, ReadSpec> createSpec) {
        Map<String, String> columnTypes = ServerTableOptions.getPolymorphicColumnTypes(table);
        return Collections.disjoint(columnTypes.keySet(), rowType.getFieldNames())
                ? new ScanSource<>(createSpec.apply(rowType), RecordDecoder.ofRowData(rowType))
                : new TextScanSource(rowType, createSpec, columnTypes);
    }

    /**
     * Returns {@code input} unless it has a scan of a polymorphic column. {@code sinkColumnNames}
     * are the sink's polymorphic columns.
     *
     * @throws ValidationException if a scanned value could reach one of them as text
     */
    static SinkInput preserveTypes(
            SinkInput input, List<String> sinkColumnNames, ProviderContext context) {
        TextScanSource scan = findTextScan(input.rows.getTransformation());
        if (scan == null || sinkColumnNames.isEmpty()) {
            return input;
        }
        ScanPipeline pipeline = ScanPipeline.find(input.rows.getTransformation()).orElse(null);
        List<Integer> scanIndexes = new ArrayList<>();
        List<Integer> sinkIndexes = new ArrayList<>();
        for (int i = 0; i < scan.rowType.getFieldCount(); i++) {
            String name = scan.rowType.getFieldNames().get(i);
            if (!scan.columnTypes.containsKey(name)) {
                continue;
            }
            int index = pipeline != null ? pipeline.traceField(i) : ScanPipeline.EVALUATED_FIELD;
            if (index == ScanPipeline.EVALUATED_FIELD) {
                throw createTypeLossException(
                        name,
                        sinkColumnNames,
                        "select the column once, without an expression or a condition on it, and"
                                + " without a join, union, aggregation, sort or limit");
            }
            if (index >= 0 && sinkColumnNames.contains(input.rowType.getFieldNames().get(index))) {
                checkNoJsonPath(name, scan.columnTypes.get(name), sinkColumnNames);
                scanIndexes.add(i);
                sinkIndexes.add(index);
            }
        }
        if (scanIndexes.isEmpty()) {
            return input;
        }
        ScanSource<RowData> serializingScan =
                new ScanSource<>(
                        scan.createSpec.apply(
                                SerializedValueType.applyToFields(scan.rowType, scanIndexes)),
                        RecordDecoder.ofRowData(scan.rowType));
        return new SinkInput(
                new DataStream<>(
                        input.rows.getExecutionEnvironment(),
                        pipeline.copyWithSource(serializingScan, context)),
                SerializedValueType.applyToFields(input.rowType, sinkIndexes));
    }

    private static TextScanSource findTextScan(Transformation<?> input) {
        for (Transformation<?> predecessor : input.getTransitivePredecessors()) {
            Object source =
                    predecessor instanceof SourceTransformation
                            ? ((SourceTransformation<?, ?, ?>) predecessor).getSource()
                            : null;
            if (source instanceof TextScanSource) {
                return (TextScanSource) source;
            }
        }
        return null;
    }

    /** The server sends a JSON value as text, which omits the types of its paths' values. */
    private static void checkNoJsonPath(String name, String type, List<String> sinkColumnNames) {
        for (int start = 0; (start = type.indexOf("JSON(", start)) >= 0; start++) {
            int end = start + "JSON(".length();
            for (int depth = 1; depth > 0 && end < type.length(); end++) {
                depth += type.charAt(end) == '(' ? 1 : type.charAt(end) == ')' ? -1 : 0;
            }
            if (POLYMORPHIC_TYPE.matcher(type.substring(start, end)).find()) {
                throw createTypeLossException(
                        name, sinkColumnNames, "move those values out of the JSON type's paths");
            }
        }
    }

    private static ValidationException createTypeLossException(
            String name, List<String> sinkColumnNames, String advice) {
        return new ValidationException(
                String.format(
                        "The statement reads the Variant, Dynamic or Geometry values of the column"
                                + " %s as STRING and writes to the columns %s, where they would"
                                + " lose their types. To keep the types, %s; or run INSERT ..."
                                + " SELECT in ClickHouse. To store strings, declare one of the two"
                                + " tables in Flink, with STRING fields.",
                        name, sinkColumnNames, advice));
    }
}
