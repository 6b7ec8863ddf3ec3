package io.chsink.bench.plan;

import io.chsink.bench.data.Workload;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The parsed command-line options, which bench/run documents. */
public record Settings(
        List<Pattern> filters,
        boolean isQuick,
        boolean omitsReferences,
        int runCount,
        double seconds,
        int maxPoolRows,
        String profiler,
        Map<String, String> sinkOptions)
        implements Serializable {

    public static Settings parse(String[] args) {
        List<Pattern> filters = new ArrayList<>();
        Map<String, String> sinkOptions = new LinkedHashMap<>();
        boolean isQuick = false;
        boolean omitsReferences = false;
        int runCount = 0;
        double seconds = 0;
        int maxPoolRows = Integer.MAX_VALUE;
        String profiler = "";
        for (String arg : args) {
            String[] parts = arg.split("=", 3);
            switch (parts[0] + "=".repeat(parts.length - 1)) {
                case "--quick" -> isQuick = true;
                case "--alone" -> omitsReferences = true;
                case "--runs=" -> runCount = Integer.parseInt(parts[1]);
                case "--seconds=" -> seconds = Double.parseDouble(parts[1]);
                case "--pool=" -> maxPoolRows = Integer.parseInt(parts[1]);
                case "--perf", "--jfr" -> profiler = arg.substring(2);
                case "--set==" -> sinkOptions.put(parts[1], parts[2]);
                default -> {
                    if (arg.startsWith("-")) {
                        throw new IllegalArgumentException(
                                "Unknown option " + arg + "; see bench/run --help.");
                    }
                    filters.add(Pattern.compile(arg));
                }
            }
        }
        seconds = seconds > 0 ? seconds : isQuick ? 1 : 2;
        return new Settings(
                filters,
                isQuick,
                omitsReferences,
                runCount,
                seconds,
                maxPoolRows,
                profiler,
                sinkOptions);
    }

    public boolean isSelected(String setName, Case benchmarkCase) {
        return filters.isEmpty()
                || filters.stream()
                        .anyMatch(
                                filter ->
                                        filter.pattern().equals(setName)
                                                || filter.matcher(benchmarkCase.toString())
                                                        .matches());
    }

    public int getRunCount(Case benchmarkCase) {
        if (benchmarkCase.isShortRun()
                || benchmarkCase.workload() == Workload.TABLES
                || benchmarkCase.variant() == Variant.TRICKLE) {
            return 1;
        }
        return runCount > 0 ? runCount : isQuick || benchmarkCase.isShape() ? 1 : 3;
    }

    public long getDurationMillis(Case benchmarkCase) {
        return Math.round(seconds * benchmarkCase.durationFactor() * 1000);
    }
}
