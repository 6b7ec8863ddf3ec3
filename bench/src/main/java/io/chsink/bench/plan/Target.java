package io.chsink.bench.plan;

import io.chsink.bench.plan.Result.Metric;
import java.util.Map;

/**
 * A bound on a metric of the case {@code subject}, or on its ratio to that of {@code reference}.
 *
 * @param reference null for a bound on the absolute value
 * @param bound NaN if the value is only reported
 */
public record Target(
        String setName, String title, Case subject, Case reference, Metric metric, double bound) {

    /** Returns NaN unless the cases ran. A ratio of CPU times is inverted, so higher is better. */
    public double computeValue(Map<Case, Result> results) {
        double subjectValue = results.getOrDefault(subject, new Result()).get(metric);
        if (reference == null) {
            return subjectValue;
        }
        double ratio = subjectValue / results.getOrDefault(reference, new Result()).get(metric);
        return isCpuTime() ? 1 / ratio : ratio;
    }

    public boolean isLowerBound() {
        return metric == Metric.ROWS_PER_SECOND || isCpuTime();
    }

    private boolean isCpuTime() {
        return metric == Metric.CLIENT_NANOS_PER_ROW || metric == Metric.SERVER_NANOS_PER_ROW;
    }

    public boolean isMet(double value) {
        return isLowerBound() ? value >= bound : value <= bound;
    }
}
