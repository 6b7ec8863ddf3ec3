package io.chsink.bench;

import static java.util.stream.Collectors.joining;

import io.chsink.bench.data.TextFormat;
import io.chsink.bench.data.Workload;
import io.chsink.bench.job.BenchmarkTable;
import io.chsink.bench.job.ClickHouseServer;
import io.chsink.bench.job.Profiler;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Result.Metric;
import io.chsink.bench.plan.Settings;
import io.chsink.bench.plan.Variant;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Measures the variants that run without Flink: the C API, `chsink insert` and curl. */
final class ProgramRunner {
    private record InputFile(Path file, long rowCount) {}

    private final Map<List<Object>, InputFile> inputFiles = new HashMap<>();
    private final Settings settings;

    ProgramRunner(Settings settings) {
        this.settings = settings;
    }

    Result measure(Case benchmarkCase) throws Exception {
        try (BenchmarkTable table = new BenchmarkTable(benchmarkCase)) {
            boolean loadsFile =
                    benchmarkCase.variant() == Variant.COMMAND
                            || benchmarkCase.variant() == Variant.CURL;
            return loadsFile
                    ? measureFileLoad(benchmarkCase, table)
                    : measureCApi(benchmarkCase, table);
        }
    }

    private Result measureCApi(Case benchmarkCase, BenchmarkTable table) throws Exception {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                "build/release/bench/c/c_api_benchmark",
                                benchmarkCase
                                        .variant()
                                        .name()
                                        .substring(2)
                                        .toLowerCase(Locale.ROOT),
                                Long.toString(settings.getDurationMillis(benchmarkCase)),
                                getInputFile(TextFormat.CSV, 1).file.toString(),
                                "url=" + ClickHouseServer.DEFAULT.url(),
                                "database=" + ClickHouseServer.DATABASE,
                                "table=" + table.name,
                                "sink.compression=none"));
        settings.sinkOptions().forEach((key, value) -> command.add(key + "=" + value));
        double serverCpuNanos = ClickHouseServer.DEFAULT.getCpuNanos();
        // Row count, elapsed ns, CPU ns and resident KiB; see c_api_benchmark.c.
        long[] measurements =
                Arrays.stream(executeCommand(benchmarkCase, command).split(" "))
                        .mapToLong(Long::parseLong)
                        .toArray();
        serverCpuNanos = ClickHouseServer.DEFAULT.getCpuNanos() - serverCpuNanos;
        table.verifyRowCounts(measurements[0], 0);
        return Result.of(measurements[0], measurements[1], measurements[2], serverCpuNanos)
                .with(Metric.NATIVE_MIB, measurements[3] / 1024.0);
    }

    private Result measureFileLoad(Case benchmarkCase, BenchmarkTable table) throws Exception {
        TextFormat format = benchmarkCase.workload().getTextFormat();
        InputFile input = getInputFile(format, settings.isQuick() ? 100_000_000 : 1_000_000_000);
        List<String> command = new ArrayList<>();
        if (benchmarkCase.variant() == Variant.CURL) {
            String query =
                    "INSERT+INTO+%s.%s+FORMAT+%s"
                            .formatted(
                                    ClickHouseServer.DATABASE, table.name, format.clickHouseName);
            command.addAll(
                    List.of(
                            "curl",
                            "-sS",
                            "--fail-with-body",
                            "-X",
                            "POST",
                            ClickHouseServer.DEFAULT.url(),
                            "--request-target",
                            "/?query=" + query,
                            "-T"));
        } else {
            command.addAll(
                    List.of(
                            "build/release/cli/chsink",
                            "insert",
                            "--url",
                            ClickHouseServer.DEFAULT.url(),
                            "--table",
                            table.name,
                            "--format",
                            format.clickHouseName,
                            "--set",
                            "database=" + ClickHouseServer.DATABASE));
            settings.sinkOptions()
                    .forEach((key, value) -> command.addAll(List.of("--set", key + "=" + value)));
        }
        command.add(input.file.toString());
        double serverCpuNanos = ClickHouseServer.DEFAULT.getCpuNanos();
        long clientCpuNanos = getExitedChildrenCpuNanos();
        long startNanos = System.nanoTime();
        executeCommand(benchmarkCase, command);
        Result result =
                Result.of(
                        input.rowCount,
                        System.nanoTime() - startNanos,
                        getExitedChildrenCpuNanos() - clientCpuNanos,
                        ClickHouseServer.DEFAULT.getCpuNanos() - serverCpuNanos);
        table.verifyRowCounts(input.rowCount, 0);
        return result;
    }

    private String executeCommand(Case benchmarkCase, List<String> command) throws Exception {
        Process process =
                new ProcessBuilder(
                                new Profiler(settings.profiler(), benchmarkCase)
                                        .wrapCommand(command))
                        .redirectErrorStream(true)
                        .start();
        String output =
                new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
        if (process.waitFor() != 0) {
            throw new IOException(output);
        }
        return output;
    }

    /** Returns a temporary file of at least {@code minBytes} that repeats the events pool. */
    private InputFile getInputFile(TextFormat format, long minBytes) throws IOException {
        List<Object> key = List.of(format, minBytes);
        if (!inputFiles.containsKey(key)) {
            List<String> lines =
                    Workload.EVENTS.generatePool(false).map(format::formatLine).toList();
            byte[] text =
                    lines.stream()
                            .collect(joining("\n", "", "\n"))
                            .getBytes(StandardCharsets.UTF_8);
            long copyCount = (minBytes + text.length - 1) / text.length;
            Path file = Files.createTempFile("chsink-bench", null);
            file.toFile().deleteOnExit();
            try (OutputStream out = Files.newOutputStream(file)) {
                for (long i = 0; i < copyCount; i++) {
                    out.write(text);
                }
            }
            inputFiles.put(key, new InputFile(file, copyCount * lines.size()));
        }
        return inputFiles.get(key);
    }

    /** Sums the fields cutime and cstime of proc_pid_stat(5), whose unit is 10 ms. */
    private static long getExitedChildrenCpuNanos() throws IOException {
        String[] fields = Files.readString(Path.of("/proc/self/stat")).split(" ");
        return (Long.parseLong(fields[15]) + Long.parseLong(fields[16])) * 10_000_000;
    }
}
