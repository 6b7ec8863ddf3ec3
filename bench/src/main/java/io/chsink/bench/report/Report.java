package io.chsink.bench.report;

import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Result.Metric;
import io.chsink.bench.plan.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Formats the results as Markdown tables, aligned for a terminal. */
public final class Report {
    private Report() {}

    public static String formatProgress(Case benchmarkCase, Result result) {
        return "%-42s %10s rows/s"
                .formatted(benchmarkCase, formatNumber(result.get(Metric.ROWS_PER_SECOND)));
    }

    public static String formatMetrics(Map<Case, List<Result>> resultsByCase) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(
                List.of(
                        "Case",
                        "Runs",
                        "Rows/s",
                        "Client ns/row",
                        "Server ns/row",
                        "Heap B/row",
                        "Native MiB"));
        resultsByCase.forEach(
                (benchmarkCase, results) -> {
                    Result median = Result.computeMedian(results);
                    List<String> row =
                            new ArrayList<>(
                                    List.of(
                                            benchmarkCase.toString(),
                                            Integer.toString(results.size())));
                    for (Metric metric :
                            List.of(
                                    Metric.ROWS_PER_SECOND,
                                    Metric.CLIENT_NANOS_PER_ROW,
                                    Metric.SERVER_NANOS_PER_ROW,
                                    Metric.HEAP_BYTES_PER_ROW,
                                    Metric.NATIVE_MIB)) {
                        row.add(formatNumber(median.get(metric)));
                    }
                    rows.add(row);
                });
        return formatTable(rows);
    }

    public static String formatTargets(List<Target> targets, Map<Case, Result> medians) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("Metric", "Result", "Target", "Status"));
        for (Target target : targets) {
            double value = target.computeValue(medians);
            if (Double.isNaN(value)) {
                continue;
            }
            String unit = target.reference() == null ? "" : "x";
            boolean hasBound = !Double.isNaN(target.bound());
            rows.add(
                    List.of(
                            target.title(),
                            formatNumber(value) + unit,
                            hasBound
                                    ? (target.isLowerBound() ? ">= " : "<= ")
                                            + formatNumber(target.bound())
                                            + unit
                                    : "",
                            hasBound ? target.isMet(value) ? "met" : "MISSED" : ""));
        }
        return formatTable(rows);
    }

    private static String formatNumber(double value) {
        return Double.isNaN(value) ? "" : (value < 20 ? "%.2f" : "%,.0f").formatted(value);
    }

    private static String formatTable(List<List<String>> rows) {
        int[] widths = new int[rows.get(0).size()];
        List<String> separatorRow = new ArrayList<>();
        for (int columnIndex = 0; columnIndex < widths.length; columnIndex++) {
            for (List<String> row : rows) {
                widths[columnIndex] = Math.max(widths[columnIndex], row.get(columnIndex).length());
            }
            separatorRow.add("-".repeat(widths[columnIndex] - 1) + (columnIndex == 0 ? "-" : ":"));
        }
        rows.add(1, separatorRow);
        StringBuilder text = new StringBuilder();
        for (List<String> row : rows) {
            for (int columnIndex = 0; columnIndex < widths.length; columnIndex++) {
                text.append(
                        ("| %" + (columnIndex == 0 ? "-" : "") + widths[columnIndex] + "s ")
                                .formatted(row.get(columnIndex)));
            }
            text.append("|\n");
        }
        return text.toString();
    }
}
