package io.chsink.flink.chaos;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.PrivateServer;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A JobManager and TaskManagers on loopback, each a process with this JVM's class path. */
final class ProcessCluster implements AutoCloseable {
    static final int TASK_MANAGER_COUNT = 2;

    private static final String LOOPBACK = "127.0.0.1";

    private final Path directory;
    private final int restPort = PrivateServer.findFreePort();
    private final Map<String, String> options = new HashMap<>();
    private final List<Process> taskManagers = new ArrayList<>();
    private Process jobManager;

    ProcessCluster(Path directory) throws IOException {
        this.directory = Files.createDirectories(directory);
        for (String key :
                List.of(
                        "jobmanager.rpc.address",
                        "jobmanager.bind-host",
                        "taskmanager.host",
                        "taskmanager.bind-host",
                        "rest.address",
                        "rest.bind-address")) {
            options.put(key, LOOPBACK);
        }
        options.put("jobmanager.rpc.port", "" + PrivateServer.findFreePort());
        options.put("rest.port", "" + restPort);
        options.put("io.tmp.dirs", directory.toString());
        options.put("web.tmpdir", directory.toString());
        options.put("heartbeat.interval", "300");
        options.put("heartbeat.rpc-failure-threshold", "1");
        options.put("cluster.evenly-spread-out-slots", "true");
        options.put("taskmanager.load-balance.mode", "SLOTS");
        options.put("taskmanager.numberOfTaskSlots", "2");
        // Flink's start script would derive these.
        options.put("taskmanager.cpu.cores", "1");
        for (String pool :
                List.of(
                        "framework.heap.size",
                        "framework.off-heap.size",
                        "task.heap.size",
                        "task.off-heap.size",
                        "managed.size",
                        "network.min",
                        "network.max",
                        "jvm-metaspace.size",
                        "jvm-overhead.min",
                        "jvm-overhead.max")) {
            options.put("taskmanager.memory." + pool, "32m");
        }
    }

    void start() throws Exception {
        List<String> lines =
                options.entrySet().stream()
                        .map(option -> option.getKey() + ": " + option.getValue())
                        .collect(Collectors.toList());
        Files.write(directory.resolve("flink-conf.yaml"), lines);
        Files.write(directory.resolve("config.yaml"), lines);
        jobManager = launchProcess(StandaloneSessionClusterEntrypoint.class);
        Await.until("the JobManager listens", this::isListening);
        for (int i = 0; i < TASK_MANAGER_COUNT; i++) {
            taskManagers.add(launchProcess(TaskManagerRunner.class));
        }
    }

    StreamExecutionEnvironment createEnv(Map<String, String> jobOptions) {
        Map<String, String> mergedOptions = new HashMap<>(options);
        mergedOptions.put("execution.target", "remote");
        mergedOptions.putAll(jobOptions);
        return new StreamExecutionEnvironment(Configuration.fromMap(mergedOptions));
    }

    /** Sends SIGKILL to the TaskManager at {@code index}, and starts a replacement. */
    void killTaskManager(int index) throws IOException {
        taskManagers.get(index).destroyForcibly().onExit().join();
        taskManagers.set(index, launchProcess(TaskManagerRunner.class));
    }

    /** The log file that all TaskManagers share, including the killed ones. */
    Path getTaskManagerLog() {
        return getLogPath(TaskManagerRunner.class);
    }

    @Override
    public void close() {
        taskManagers.forEach(process -> process.destroyForcibly().onExit().join());
        if (jobManager != null) {
            jobManager.destroyForcibly().onExit().join();
        }
    }

    private Path getLogPath(Class<?> mainClass) {
        return directory.resolve(mainClass.getSimpleName() + ".log");
    }

    private Process launchProcess(Class<?> mainClass) throws IOException {
        return new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx512m",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "--add-opens=java.base/java.lang=ALL-UNNAMED",
                        "--add-opens=java.base/java.util=ALL-UNNAMED",
                        "-Djava.io.tmpdir=" + directory,
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                        "-Dorg.slf4j.simpleLogger.showDateTime=true",
                        "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
                        "-cp",
                        System.getProperty("java.class.path"),
                        mainClass.getName(),
                        "--configDir",
                        directory.toString())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(getLogPath(mainClass).toFile()))
                .start();
    }

    private boolean isListening() {
        if (!jobManager.isAlive()) {
            throw new IllegalStateException("The JobManager exited; see its log in " + directory);
        }
        try (Socket socket = new Socket(LOOPBACK, restPort)) {
            return socket.isConnected();
        } catch (IOException notListening) {
            return false;
        }
    }
}
