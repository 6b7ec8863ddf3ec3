package io.chsink.flink.internal.compat;

import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;

/**
 * Finds the NULL literals of a query in its operators' descriptions, as in {@code Calc(select=[id,
 * null:BIGINT AS EXPR$1])}. Flink 1.17 has no other trace of the columns that a statement omits.
 * TableSinkTest asserts the format.
 */
@Internal
public final class NullLiterals {
    private NullLiterals() {}

    /** Returns the indexes of those {@code fields} for which the query selects a NULL literal. */
    public static List<Integer> findFields(Transformation<?> input, List<String> fields) {
        List<String> descriptions =
                input.getTransitivePredecessors().stream()
                        .map(Transformation::getDescription)
                        .filter(Objects::nonNull)
                        .collect(Collectors.toList());
        return IntStream.range(0, fields.size())
                .filter(
                        i ->
                                selectsNull(descriptions, fields.get(i))
                                        || selectsNull(descriptions, "EXPR$" + i))
                .boxed()
                .collect(Collectors.toList());
    }

    private static boolean selectsNull(List<String> descriptions, String alias) {
        Pattern aliasClause = Pattern.compile(" AS " + Pattern.quote(alias) + "[,\\]]");
        return descriptions.stream()
                .anyMatch(
                        text ->
                                aliasClause
                                        .matcher(text)
                                        .results()
                                        .anyMatch(match -> isNullLiteral(text, match.start())));
    }

    /** Whether the select item that ends before index {@code end} is a NULL literal. */
    private static boolean isNullLiteral(String description, int end) {
        int start = end;
        for (int depth = 0; start > 0; start--) {
            char previous = description.charAt(start - 1);
            if (depth == 0 && (previous == ',' || previous == '[')) {
                break;
            }
            depth += previous == ')' ? 1 : previous == '(' ? -1 : 0;
        }
        return description.substring(start, end).strip().startsWith("null:");
    }
}
