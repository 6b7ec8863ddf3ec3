package io.chsink.flink.internal.table;

import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Records a column's Flink type at the end of its ClickHouse comment, where the catalog would
 * otherwise report a type that the declared one cannot be cast to without loss.
 */
final class DeclaredTypes {
    private static final Set<LogicalTypeRoot> AMBIGUOUS_TYPES =
            EnumSet.of(
                    LogicalTypeRoot.BINARY,
                    LogicalTypeRoot.VARBINARY,
                    LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE,
                    LogicalTypeRoot.MULTISET,
                    LogicalTypeRoot.INTERVAL_YEAR_MONTH,
                    LogicalTypeRoot.INTERVAL_DAY_TIME);

    /** It excludes quotes, so that a comment cannot name a class for Flink to load. */
    private static final Pattern SUFFIX = Pattern.compile(" ?\\[Flink type: ([^'\\[]+)]\\z");

    private DeclaredTypes() {}

    static String addToComment(String comment, LogicalType type) {
        if (!LogicalTypeChecks.hasNested(
                type, nested -> AMBIGUOUS_TYPES.contains(nested.getTypeRoot()))) {
            return comment;
        }
        String suffix = "[Flink type: " + type.copy(true).asSerializableString() + "]";
        return SUFFIX.matcher(suffix).matches() ? (comment + " " + suffix).trim() : comment;
    }

    /** Returns the type that {@code comment} records, or else {@code defaultType}. */
    static String findInComment(String comment, String defaultType) {
        Matcher matcher = SUFFIX.matcher(comment);
        return matcher.find() ? matcher.group(1) : defaultType;
    }

    static String removeFromComment(String comment) {
        return SUFFIX.matcher(comment).replaceFirst("");
    }
}
