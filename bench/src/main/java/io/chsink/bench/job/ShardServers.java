package io.chsink.bench.job;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.util.FileUtils;

/**
 * The two servers of the cluster {@link #CLUSTER}. They start on first use, and end with the JVM.
 */
final class ShardServers {
    static final String CLUSTER = "pair";
    static final List<ClickHouseServer> SERVERS = startServers();

    private ShardServers() {}

    private static List<ClickHouseServer> startServers() {
        try {
            List<Integer> tcpPorts = findFreePorts();
            StringBuilder shards = new StringBuilder();
            for (int port : tcpPorts) {
                shards.append("<shard><replica><host>127.0.0.1</host><port>")
                        .append(port)
                        .append("</port></replica></shard>");
            }
            String config =
                    "<clickhouse><remote_servers><%s>%s</%1$s></remote_servers></clickhouse>"
                            .formatted(CLUSTER, shards);
            List<ClickHouseServer> servers = new ArrayList<>();
            for (int port : tcpPorts) {
                servers.add(startServer(port, config));
            }
            return servers;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static List<Integer> findFreePorts() throws IOException {
        try (var first = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var second = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return List.of(first.getLocalPort(), second.getLocalPort());
        }
    }

    private static ClickHouseServer startServer(int tcpPort, String config)
            throws IOException, InterruptedException {
        Path directory = Files.createTempDirectory("chsink-bench-shard");
        Files.writeString(
                Files.createDirectory(directory.resolve("config.d")).resolve("cluster.xml"),
                config);
        Process process =
                new ProcessBuilder(
                                "tools/clickhouse-server",
                                directory.toString(),
                                "0",
                                Integer.toString(tcpPort))
                        .redirectErrorStream(true)
                        .redirectOutput(directory.resolve("output.log").toFile())
                        .start();
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(
                                () -> {
                                    process.destroyForcibly().onExit().join();
                                    FileUtils.deleteDirectoryQuietly(directory.toFile());
                                }));
        Path portFile = directory.resolve("http_port");
        while (!Files.exists(portFile) || Files.size(portFile) == 0) {
            if (!process.isAlive()) {
                throw new IOException(Files.readString(directory.resolve("output.log")));
            }
            Thread.sleep(50);
        }
        return new ClickHouseServer(
                "http://127.0.0.1:" + Files.readString(portFile).strip(), process.toHandle());
    }
}
