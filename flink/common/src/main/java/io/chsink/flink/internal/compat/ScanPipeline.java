package io.chsink.flink.internal.compat;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataTypeQueryable;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * A source, and the projections and filters between it and a sink. It traces fields by the
 * operators' descriptions, as in {@code Calc(select=[id, v AS w], where=[(id > 5)])}.
 * PolymorphicCopyTest asserts the names and the format.
 */
@Internal
public final class ScanPipeline {
    /** No operator passes the field on, and none reads it. */
    public static final int UNUSED_FIELD = -1;

    /** An operator may read the field's value, or passes it on more than once. */
    public static final int EVALUATED_FIELD = -2;

    /** These pass their input on, and read at most its null flags. */
    private static final Pattern IDENTITY_OPERATOR =
            Pattern.compile("(ConstraintEnforcer|MiniBatchAssigner)\\b");

    private static final Pattern CALC_OPERATOR = Pattern.compile("Calc\\b");

    /** Flink 1.19 adds it after a source that has its own parallelism. It is not an operator. */
    private static final String SOURCE_WRAPPER_CLASS = "SourceTransformationWrapper";

    private final SourceTransformation<RowData, ?, ?> source;
    private final List<OneInputTransformation<RowData, RowData>> operators;

    private ScanPipeline(
            SourceTransformation<RowData, ?, ?> source,
            List<OneInputTransformation<RowData, RowData>> operators) {
        this.source = source;
        this.operators = operators;
    }

    /** Empty if {@code output} depends on any other operator, such as a join or a limit. */
    @SuppressWarnings("unchecked")
    public static Optional<ScanPipeline> find(Transformation<RowData> output) {
        List<OneInputTransformation<RowData, RowData>> operators = new ArrayList<>();
        Transformation<?> node = output;
        for (; !(node instanceof SourceTransformation); node = node.getInputs().get(0)) {
            if (node instanceof OneInputTransformation
                    && (isCalc(node) || IDENTITY_OPERATOR.matcher(node.getName()).lookingAt())) {
                operators.add(0, (OneInputTransformation<RowData, RowData>) node);
            } else if (!node.getClass().getSimpleName().equals(SOURCE_WRAPPER_CLASS)) {
                return Optional.empty();
            }
        }
        return Optional.of(new ScanPipeline((SourceTransformation<RowData, ?, ?>) node, operators));
    }

    private static boolean isCalc(Transformation<?> node) {
        return CALC_OPERATOR.matcher(node.getName()).lookingAt();
    }

    /** Returns the output field that is a copy of the source's, or one of the constants above. */
    public int traceField(int sourceFieldIndex) {
        int index = sourceFieldIndex;
        for (var operator : operators) {
            if (index >= 0 && isCalc(operator)) {
                index = traceField(operator, getFieldNames(operator.getInputs().get(0)).get(index));
            }
        }
        return index;
    }

    /** A literal or an alias that contains {@code name} counts as a use, which is safe. */
    private static int traceField(Transformation<?> calc, String name) {
        String description = calc.getDescription();
        long useCount =
                Pattern.compile("(?<!\\w)" + Pattern.quote(name) + "(?!\\w)")
                        .matcher(description)
                        .results()
                        .count();
        List<String> outputNames = getFieldNames(calc);
        for (int i = 0; useCount == 1 && i < outputNames.size(); i++) {
            String alias = outputNames.get(i);
            String item = alias.equals(name) ? name : name + " AS " + alias;
            if (Pattern.compile("(select=\\[|, )" + Pattern.quote(item) + "(, |])")
                    .matcher(description)
                    .find()) {
                return i;
            }
        }
        return useCount == 0 ? UNUSED_FIELD : EVALUATED_FIELD;
    }

    private static List<String> getFieldNames(Transformation<?> node) {
        return LogicalTypeChecks.getFieldNames(
                ((DataTypeQueryable) node.getOutputType()).getDataType().getLogicalType());
    }

    /**
     * Returns the output of a copy of this pipeline that reads {@code newSource}. The original
     * stays unchanged, because other sinks may read it. It runs only if one does.
     */
    public Transformation<RowData> copyWithSource(
            Source<RowData, ?, ?> newSource, ProviderContext context) {
        Transformation<RowData> output =
                new SourceTransformation<>(
                        source.getName(),
                        newSource,
                        source.getWatermarkStrategy(),
                        source.getOutputType(),
                        source.getParallelism(),
                        source.isParallelismConfigured());
        output.setDescription(source.getDescription());
        context.generateUid("scan").ifPresent(output::setUid);
        for (int i = 0; i < operators.size(); i++) {
            var operator = operators.get(i);
            output =
                    new OneInputTransformation<>(
                            output,
                            operator.getName(),
                            operator.getOperatorFactory(),
                            operator.getOutputType(),
                            operator.getParallelism(),
                            operator.isParallelismConfigured());
            output.setDescription(operator.getDescription());
            context.generateUid("scan-operator-" + i).ifPresent(output::setUid);
        }
        return output;
    }
}
