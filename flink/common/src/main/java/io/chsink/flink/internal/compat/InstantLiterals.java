package io.chsink.flink.internal.compat;

import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * Assumes that a planner before 1.19.2 reads the UTC date-time of a pushed TIMESTAMP_LTZ literal in
 * the session's time zone (FLINK-35318). It then evaluates that shifted instant itself too, even if
 * the source returns the filter unchanged. PushdownTest asserts this.
 */
@Internal
public final class InstantLiterals {
    private static final boolean ARE_SHIFTED =
            EnvironmentInformation.getVersion().matches("1\\.(17|18|19\\.[01])(\\D.*)?");

    private InstantLiterals() {}

    /** Returns {@code filter} with the instants that the statement means. */
    public static ResolvedExpression restoreInstants(
            ResolvedExpression filter, String sessionZone) {
        if (!ARE_SHIFTED) {
            return filter;
        }
        if (filter instanceof CallExpression) {
            List<ResolvedExpression> arguments =
                    filter.getResolvedChildren().stream()
                            .map(argument -> restoreInstants(argument, sessionZone))
                            .collect(Collectors.toList());
            return ((CallExpression) filter).replaceArgs(arguments, filter.getOutputDataType());
        }
        if (filter instanceof ValueLiteralExpression
                && !((ValueLiteralExpression) filter).isNull()
                && filter.getOutputDataType()
                        .getLogicalType()
                        .is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE)) {
            Instant shifted =
                    ((ValueLiteralExpression) filter).getValueAs(Instant.class).orElseThrow();
            ZoneId zone =
                    sessionZone.equals("default") ? ZoneId.systemDefault() : ZoneId.of(sessionZone);
            return new ValueLiteralExpression(
                    restoreInstant(shifted, zone), filter.getOutputDataType());
        }
        return filter;
    }

    private static Instant restoreInstant(Instant shifted, ZoneId zone) {
        ZoneOffsetTransition transition = zone.getRules().previousTransition(shifted.plusNanos(1));
        // A date-time in a gap, and the one a gap's length later, have become the same instant.
        if (transition != null
                && transition.isGap()
                && shifted.isBefore(transition.getInstant().plus(transition.getDuration()))) {
            throw new ValidationException(
                    "Flink before 1.19.2 cannot push down a TIMESTAMP_LTZ literal near "
                            + shifted
                            + ", where daylight saving time starts. Set"
                            + " table.optimizer.source.predicate-pushdown-enabled to false, or"
                            + " table.local-time-zone to UTC.");
        }
        return LocalDateTime.ofInstant(shifted, zone).toInstant(ZoneOffset.UTC);
    }
}
