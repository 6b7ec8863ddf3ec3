package io.chsink.bench;

import io.chsink.bench.data.Workload;
import io.chsink.bench.job.ClickHouseServer;
import io.chsink.bench.job.PeerConnector;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Settings;
import io.chsink.bench.plan.Target;
import io.chsink.bench.plan.Targets;
import io.chsink.bench.report.Chart;
import io.chsink.bench.report.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.flink.runtime.util.EnvironmentInformation;

/**
 * Runs the selected cases and reports the results. The exit code is 1 if a run fails; a missed
 * target does not affect it.
 */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws Exception {
        Locale.setDefault(Locale.ROOT);
        Settings settings = Settings.parse(args);
        List<Target> targets = Targets.createAll();
        List<Case> schedule = buildSchedule(targets, settings);
        if (schedule.isEmpty()) {
            System.err.println("No case matches the filters. Available cases:");
            buildSchedule(targets, Settings.parse(new String[] {"--quick"}))
                    .forEach(System.err::println);
            System.exit(2);
        }
        Map<Case, List<Result>> resultsByCase = new LinkedHashMap<>();
        List<String> failures = new ArrayList<>();
        WorkerPool workers = new WorkerPool(settings);
        ProgramRunner programRunner = new ProgramRunner(settings);
        for (int i = 0; i < schedule.size(); i++) {
            Case benchmarkCase = schedule.get(i);
            try {
                Result result =
                        benchmarkCase.variant().usesFlink()
                                ? workers.measure(benchmarkCase)
                                : programRunner.measure(benchmarkCase);
                resultsByCase
                        .computeIfAbsent(benchmarkCase, unused -> new ArrayList<>())
                        .add(result);
                System.err.printf(
                        "%3d/%d %s%n",
                        i + 1, schedule.size(), Report.formatProgress(benchmarkCase, result));
            } catch (IOException e) {
                failures.add(benchmarkCase + " failed: " + e.getMessage());
                System.err.println(failures.get(failures.size() - 1));
            }
            workers.stopUnusedWorkers(schedule.subList(i + 1, schedule.size()));
        }
        writeReport(targets, resultsByCase, settings);
        failures.forEach(System.err::println);
        System.exit(failures.isEmpty() ? 0 : 1);
    }

    /**
     * Interleaves the runs of each workload's cases, so that a temporary slowdown of the host
     * affects all of them equally.
     */
    private static List<Case> buildSchedule(List<Target> targets, Settings settings) {
        Set<Case> cases = new LinkedHashSet<>();
        for (Target target : targets) {
            boolean isSelected = settings.isSelected(target.setName(), target.subject());
            if (isSelected) {
                cases.add(target.subject());
            }
            Case reference = target.reference();
            if (reference != null
                    && (isSelected && !settings.omitsReferences()
                            || settings.isSelected(target.setName(), reference))) {
                cases.add(reference);
            }
        }
        List<Case> schedule = new ArrayList<>();
        int maxRunCount = cases.stream().mapToInt(settings::getRunCount).max().orElse(0);
        for (Workload workload : Workload.values()) {
            for (int runIndex = 0; runIndex < maxRunCount; runIndex++) {
                for (Case benchmarkCase : cases) {
                    if (benchmarkCase.workload() == workload
                            && runIndex < settings.getRunCount(benchmarkCase)) {
                        schedule.add(benchmarkCase);
                    }
                }
            }
        }
        return schedule;
    }

    private static void writeReport(
            List<Target> targets, Map<Case, List<Result>> resultsByCase, Settings settings)
            throws IOException {
        Map<Case, Result> medians = new LinkedHashMap<>();
        resultsByCase.forEach(
                (benchmarkCase, results) ->
                        medians.put(benchmarkCase, Result.computeMedian(results)));
        String peerName = PeerConnector.load().getName();
        String markdown =
                "Peer: %s. Flink %s, Java %s, ClickHouse %s, %d cores.%n%n%s%n%s"
                        .formatted(
                                peerName,
                                EnvironmentInformation.getVersion(),
                                Runtime.version().feature(),
                                ClickHouseServer.DEFAULT.runQuery("SELECT version()"),
                                Runtime.getRuntime().availableProcessors(),
                                Report.formatMetrics(resultsByCase),
                                Report.formatTargets(targets, medians));
        System.out.print(markdown);
        Files.writeString(Path.of("build/bench/results.md"), markdown);

        List<Target> bars = targets.stream().filter(Chart::isIncluded).toList();
        boolean hasAllBars =
                bars.stream().noneMatch(bar -> Double.isNaN(bar.computeValue(medians)));
        if (hasAllBars) {
            boolean hasDefaultSettings =
                    !settings.isQuick()
                            && settings.maxPoolRows() == Integer.MAX_VALUE
                            && settings.sinkOptions().isEmpty()
                            && settings.profiler().isEmpty();
            Path chartPath = Path.of(hasDefaultSettings ? "docs" : "build/bench", "benchmark.svg");
            Files.writeString(chartPath, Chart.renderSvg(bars, medians, peerName));
            System.err.println("Wrote " + chartPath);
        }
    }
}
