package io.chsink.bench;

import io.chsink.bench.data.Workload;
import io.chsink.bench.job.Worker;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Settings;
import io.chsink.bench.plan.Variant;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Runs each variant in a separate JVM, so that it cannot affect another's JIT profile. */
final class WorkerPool {
    private record WorkerProcess(
            Process process, ObjectOutputStream requests, ObjectInputStream responses) {}

    private final Map<String, WorkerProcess> workersByKey = new HashMap<>();
    private final Settings settings;

    WorkerPool(Settings settings) {
        this.settings = settings;
    }

    Result measure(Case benchmarkCase) throws Exception {
        if (!workersByKey.containsKey(getWorkerKey(benchmarkCase))) {
            workersByKey.put(getWorkerKey(benchmarkCase), startWorker(benchmarkCase));
        }
        WorkerProcess worker = workersByKey.get(getWorkerKey(benchmarkCase));
        try {
            worker.requests.writeObject(benchmarkCase);
            worker.requests.flush();
            return (Result) worker.responses.readObject();
        } catch (IOException e) {
            workersByKey.remove(getWorkerKey(benchmarkCase)).process.destroy();
            throw new IOException("the worker JVM exited; see its error above", e);
        }
    }

    /** Stops the workers that none of {@code remainingCases} needs. */
    void stopUnusedWorkers(List<Case> remainingCases) throws Exception {
        Set<String> requiredKeys =
                remainingCases.stream().map(WorkerPool::getWorkerKey).collect(Collectors.toSet());
        for (String key : List.copyOf(workersByKey.keySet())) {
            if (!requiredKeys.contains(key)) {
                WorkerProcess worker = workersByKey.remove(key);
                worker.requests.close();
                worker.process.waitFor();
            }
        }
    }

    private static String getWorkerKey(Case benchmarkCase) {
        if (benchmarkCase.workload() == Workload.TABLES) {
            return benchmarkCase.toString(); // Each cold start needs a new JVM.
        }
        return (benchmarkCase.isShape() ? "shapes" : benchmarkCase.workload())
                + "/"
                + benchmarkCase.variant();
    }

    private WorkerProcess startWorker(Case benchmarkCase) throws IOException {
        List<String> command =
                new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        // The peer buffers its batches on the heap. Pre-touching keeps page faults out of the runs.
        String heapSize =
                benchmarkCase.variant() == Variant.PEER
                        ? "4g"
                        : benchmarkCase.workload().isPartitioned() ? "2g" : "1g";
        command.addAll(List.of("-Xms" + heapSize, "-Xmx" + heapSize, "-XX:+AlwaysPreTouch"));
        // JVM warnings on stdout would corrupt the response stream.
        command.addAll(List.of("-Xlog:disable", "-Xlog:all=warning:stderr"));
        if (benchmarkCase.variant() == Variant.BAD_ROWS) {
            command.add("-Dbench.log=ERROR");
        }
        if (settings.profiler().equals("perf")) {
            command.addAll(
                    List.of(
                            "-XX:+PreserveFramePointer",
                            "-XX:+UnlockDiagnosticVMOptions",
                            "-XX:+DumpPerfMapAtExit"));
        }
        command.addAll(
                List.of("-cp", System.getProperty("java.class.path"), Worker.class.getName()));
        Process process =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        var requests = new ObjectOutputStream(process.getOutputStream());
        requests.writeObject(settings);
        requests.flush();
        return new WorkerProcess(
                process, requests, new ObjectInputStream(process.getInputStream()));
    }
}
