package io.chsink.bench.job;

import io.chsink.bench.plan.Case;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/**
 * Profiles the measured part of a run into build/bench. The tool is "perf", "jfr", or "" for none.
 */
public final class Profiler {
    private final String tool;
    private final Path outputFile;
    private Process perfProcess;
    private Recording recording;

    public Profiler(String tool, Case benchmarkCase) {
        this.tool = tool;
        outputFile =
                Path.of("build/bench", benchmarkCase.toString().replace('/', '.') + "." + tool);
    }

    /** Prefixes {@code command} with `perf record` if the tool is perf. */
    public List<String> wrapCommand(List<String> command) {
        List<String> wrappedCommand = new ArrayList<>();
        if (tool.equals("perf")) {
            wrappedCommand.addAll(
                    List.of("perf", "record", "--quiet", "-g", "-o", outputFile.toString()));
        }
        wrappedCommand.addAll(command);
        return wrappedCommand;
    }

    void start() throws Exception {
        if (tool.equals("perf")) {
            perfProcess =
                    new ProcessBuilder(
                                    wrapCommand(
                                            List.of(
                                                    "-p",
                                                    Long.toString(ProcessHandle.current().pid()))))
                            .redirectError(ProcessBuilder.Redirect.INHERIT)
                            .start();
        } else if (tool.equals("jfr")) {
            recording = new Recording(Configuration.getConfiguration("profile"));
            recording.setDestination(outputFile);
            recording.start();
        }
    }

    void stop() throws InterruptedException {
        if (perfProcess != null) {
            perfProcess.destroy();
            perfProcess.waitFor();
        } else if (recording != null) {
            recording.stop();
        }
    }
}
