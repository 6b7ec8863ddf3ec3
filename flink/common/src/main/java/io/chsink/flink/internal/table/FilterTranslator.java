package io.chsink.flink.internal.table;

import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.AND;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_FALSE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_TRUE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LIKE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT_EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.OR;

import io.chsink.flink.internal.source.Filter;
import io.chsink.flink.internal.source.Filter.Operator;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Translates Flink's filters into filters that are true for at least the same rows. Flink applies
 * its own afterwards. NOT is moved to the leaves, so that an untranslatable leaf can become TRUE,
 * which the private methods return as null.
 */
final class FilterTranslator {
    private static final Map<FunctionDefinition, Operator> COMPARISONS =
            Map.of(
                    EQUALS, Operator.EQUAL,
                    NOT_EQUALS, Operator.NOT_EQUAL,
                    LESS_THAN, Operator.LESS,
                    LESS_THAN_OR_EQUAL, Operator.LESS_OR_EQUAL,
                    GREATER_THAN, Operator.GREATER,
                    GREATER_THAN_OR_EQUAL, Operator.GREATER_OR_EQUAL);
    private static final Map<Operator, Operator> MIRRORED_OPERATORS =
            Map.of(
                    Operator.LESS, Operator.GREATER,
                    Operator.LESS_OR_EQUAL, Operator.GREATER_OR_EQUAL,
                    Operator.GREATER, Operator.LESS,
                    Operator.GREATER_OR_EQUAL, Operator.LESS_OR_EQUAL);
    private static final Map<LogicalTypeRoot, Class<? extends Serializable>> LITERAL_CLASSES =
            Map.of(
                    LogicalTypeRoot.BOOLEAN, Boolean.class,
                    LogicalTypeRoot.DATE, LocalDate.class,
                    LogicalTypeRoot.TIME_WITHOUT_TIME_ZONE, LocalTime.class,
                    LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE, LocalDateTime.class,
                    LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE, Instant.class);

    /** Java rounds a larger integer when it compares it with a float. */
    private static final double MAX_EXACT_FLOAT_INTEGER = 1 << 24;

    private FilterTranslator() {}

    /** Returns separate conjuncts, because the engine pushes each filter wholly or not at all. */
    static List<Filter> translateFilters(List<ResolvedExpression> expressions) {
        List<Filter> filters = new ArrayList<>();
        for (ResolvedExpression expression : expressions) {
            Filter filter = translate(expression, false);
            if (filter != null) {
                filters.addAll(
                        filter.operator == Operator.AND ? filter.getOperands() : List.of(filter));
            }
        }
        return filters;
    }

    private static Filter translate(ResolvedExpression expression, boolean isNegated) {
        if (expression instanceof FieldReferenceExpression) {
            return Filter.compare(Operator.EQUAL, getField(expression), !isNegated);
        }
        if (!(expression instanceof CallExpression)) {
            return null;
        }
        FunctionDefinition function = ((CallExpression) expression).getFunctionDefinition();
        List<ResolvedExpression> arguments = expression.getResolvedChildren();
        if (function == AND || function == OR) {
            List<Filter> operands =
                    flattenCalls(expression, function).stream()
                            .map(operand -> translate(operand, isNegated))
                            .collect(Collectors.toList());
            return (function == AND) != isNegated ? createAnd(operands) : createOr(operands);
        } else if (function == NOT) {
            return translate(arguments.get(0), !isNegated);
        } else if (function == IS_TRUE || function == IS_FALSE) {
            return isNegated ? null : translate(arguments.get(0), function == IS_FALSE);
        } else if (function == IS_NULL || function == IS_NOT_NULL) {
            RowType.RowField field = getField(arguments.get(0));
            return field == null
                    ? null
                    : negateIf(
                            isNegated == (function == IS_NULL),
                            Filter.compare(Operator.IS_NULL, field));
        } else if (function == LIKE && arguments.size() == 2) {
            return negateIf(isNegated, translateLike(arguments.get(0), arguments.get(1)));
        }
        Operator operator = COMPARISONS.get(function);
        if (operator == null) {
            return null;
        }
        return arguments.get(0) instanceof FieldReferenceExpression
                ? translateComparison(operator, arguments.get(0), arguments.get(1), isNegated)
                : translateComparison(
                        MIRRORED_OPERATORS.getOrDefault(operator, operator),
                        arguments.get(1),
                        arguments.get(0),
                        isNegated);
    }

    /** Flink passes an IN list as ORs that are nested as deeply as the list is long. */
    private static List<ResolvedExpression> flattenCalls(
            ResolvedExpression call, FunctionDefinition function) {
        List<ResolvedExpression> operands = new ArrayList<>();
        for (Deque<ResolvedExpression> queue = new ArrayDeque<>(List.of(call));
                !queue.isEmpty(); ) {
            ResolvedExpression next = queue.remove();
            if (next instanceof CallExpression
                    && ((CallExpression) next).getFunctionDefinition() == function) {
                queue.addAll(next.getResolvedChildren());
            } else {
                operands.add(next);
            }
        }
        return operands;
    }

    private static Filter createAnd(List<Filter> operands) {
        operands.removeIf(operand -> operand == null);
        return operands.isEmpty() ? null : combine(Operator.AND, operands);
    }

    /** Merges the equalities of each field into one IN. */
    private static Filter createOr(List<Filter> operands) {
        if (operands.contains(null)) {
            return null;
        }
        List<Filter> merged = new ArrayList<>();
        Map<RowType.RowField, List<Serializable>> equalValues = new LinkedHashMap<>();
        for (Filter operand : operands) {
            if (operand.operator == Operator.EQUAL) {
                equalValues
                        .computeIfAbsent(operand.field, field -> new ArrayList<>())
                        .addAll(operand.getLiterals());
            } else {
                merged.add(operand);
            }
        }
        equalValues.forEach(
                (field, values) ->
                        merged.add(
                                Filter.compare(
                                        Operator.IN, field, values.toArray(new Serializable[0]))));
        return combine(Operator.OR, merged);
    }

    private static Filter combine(Operator operator, List<Filter> operands) {
        return operands.size() == 1
                ? operands.get(0)
                : Filter.combine(operator, operands.toArray(new Filter[0]));
    }

    private static Filter negateIf(boolean isNegated, Filter filter) {
        return isNegated && filter != null ? Filter.combine(Operator.NOT, filter) : filter;
    }

    private static Filter translateLike(ResolvedExpression value, ResolvedExpression pattern) {
        RowType.RowField field = getField(value);
        return getLiteral(pattern, String.class)
                .filter(text -> field != null && isAscii(text) && text.matches("[^%_\\\\]+%"))
                .map(text -> text.substring(0, text.length() - 1))
                .map(prefix -> Filter.compare(Operator.STARTS_WITH, field, prefix))
                .orElse(null);
    }

    private static Filter translateComparison(
            Operator operator,
            ResolvedExpression left,
            ResolvedExpression right,
            boolean isNegated) {
        RowType.RowField field = getField(left);
        Serializable literal =
                field == null
                        ? null
                        : convertLiteral(operator, field.getType(), right).orElse(null);
        if (literal == null) {
            return null;
        }
        Filter comparison = negateIf(isNegated, Filter.compare(operator, field, literal));
        if (!(literal instanceof Double)) {
            return comparison;
        }
        // Flink orders NaN and -0.0 by IEEE 754 or by Double.compare, depending on the literal's
        // type
        // and on the planner's rewrites. Those rows are left to it.
        Filter isNan =
                negateIf(
                        true,
                        Filter.compare(Operator.LESS_OR_EQUAL, field, Double.POSITIVE_INFINITY));
        return (Double) literal == 0
                ? Filter.combine(
                        Operator.OR, comparison, isNan, Filter.compare(Operator.EQUAL, field, 0.0))
                : Filter.combine(Operator.OR, comparison, isNan);
    }

    /** Empty unless Flink compares {@code literal} and the field's values exactly. */
    private static Optional<? extends Serializable> convertLiteral(
            Operator operator, LogicalType fieldType, ResolvedExpression literal) {
        LogicalType literalType = literal.getOutputDataType().getLogicalType();
        if (fieldType.is(LogicalTypeFamily.CHARACTER_STRING)) {
            // Flink orders strings by UTF-8 or by UTF-16, depending on their representation.
            boolean isOrdering = MIRRORED_OPERATORS.containsKey(operator);
            return getLiteral(literal, String.class)
                    .filter(text -> StandardCharsets.UTF_8.newEncoder().canEncode(text))
                    .filter(text -> !isOrdering || isAscii(text));
        } else if (fieldType.is(LogicalTypeFamily.APPROXIMATE_NUMERIC)) {
            boolean isInteger = literalType.is(LogicalTypeFamily.INTEGER_NUMERIC);
            return getLiteral(literal, Number.class)
                    .map(Number::doubleValue)
                    .filter(value -> !isInteger || Math.abs(value) <= MAX_EXACT_FLOAT_INTEGER);
        } else if (fieldType.is(LogicalTypeFamily.EXACT_NUMERIC)) {
            return literalType.is(LogicalTypeFamily.INTEGER_NUMERIC)
                    ? getLiteral(literal, Number.class).map(Number::longValue)
                    : getLiteral(literal, BigDecimal.class)
                            .filter(value -> literalType.is(LogicalTypeRoot.DECIMAL));
        }
        return Optional.ofNullable(LITERAL_CLASSES.get(fieldType.getTypeRoot()))
                .filter(type -> literalType.is(fieldType.getTypeRoot()))
                .flatMap(type -> getLiteral(literal, type));
    }

    private static boolean isAscii(String text) {
        return StandardCharsets.US_ASCII.newEncoder().canEncode(text);
    }

    private static <T> Optional<T> getLiteral(ResolvedExpression expression, Class<T> type) {
        return expression instanceof ValueLiteralExpression
                ? ((ValueLiteralExpression) expression).getValueAs(type)
                : Optional.empty();
    }

    /** Returns null unless {@code expression} is a top-level field. */
    private static RowType.RowField getField(ResolvedExpression expression) {
        return expression instanceof FieldReferenceExpression
                ? new RowType.RowField(
                        ((FieldReferenceExpression) expression).getName(),
                        expression.getOutputDataType().getLogicalType())
                : null;
    }
}
