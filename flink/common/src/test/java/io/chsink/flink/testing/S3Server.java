package io.chsink.flink.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.DefaultPluginManager;
import org.apache.flink.core.plugin.DirectoryBasedPluginFinder;

/**
 * A real S3 server on loopback, with one bucket. While it runs, this JVM reaches it through
 * flink-s3-fs-presto as s3p:// and through flink-s3-fs-hadoop as s3a://.
 */
public final class S3Server {
    public static final String BUCKET = "bucket";

    private static final int PORT_COUNT = 8;
    private static final String REGION = "us-east-1";
    private static final String ACCESS_KEY = "chsink";
    private static final String SECRET_KEY = "chsink-secret";

    private final List<String> ports = findFreePorts();
    private final String endpoint = "http://127.0.0.1:" + ports.get(0);
    private final Process process;

    public S3Server(Path directory) throws Exception {
        Path launcher = Path.of(System.getProperty("chsink.root"), "tools", "s3-server");
        List<String> command = new ArrayList<>(List.of(launcher.toString(), directory.toString()));
        command.addAll(ports);
        Path log = directory.resolve("launcher.log");
        process =
                new ProcessBuilder(command)
                        .redirectErrorStream(true)
                        .redirectOutput(log.toFile())
                        .start();
        try {
            Await.until("the bucket is created", () -> createBucket(log));
            loadFileSystems();
        } catch (Exception | AssertionError e) {
            stop();
            throw e;
        }
    }

    public void stop() throws IOException {
        FileSystem.initialize(new Configuration(), null);
        process.destroyForcibly().onExit().join();
        // SeaweedFS has no option for the directory of its Unix sockets.
        for (String port : ports) {
            try (var sockets =
                    Files.newDirectoryStream(
                            Path.of("/tmp"), "seaweedfs-*-grpc-" + port + ".sock")) {
                for (Path socket : sockets) {
                    Files.delete(socket);
                }
            }
        }
    }

    private boolean createBucket(Path log) throws Exception {
        if (!process.isAlive()) {
            throw new IllegalStateException("tools/s3-server exited: " + Files.readString(log));
        }
        var request =
                new ProcessBuilder(
                        "curl",
                        "--silent",
                        "--fail",
                        "--noproxy",
                        "*",
                        "--request",
                        "PUT",
                        "--aws-sigv4",
                        "aws:amz:" + REGION + ":s3",
                        "--user",
                        ACCESS_KEY + ":" + SECRET_KEY,
                        "--header",
                        "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                        endpoint + "/" + BUCKET);
        return request.redirectOutput(ProcessBuilder.Redirect.DISCARD).start().waitFor() == 0;
    }

    /**
     * The credentials, the endpoint and the region are explicit, so the SDKs contact no other host.
     */
    private void loadFileSystems() throws IOException {
        System.setProperty("com.amazonaws.sdk.disableEc2Metadata", "true");
        System.setProperty("aws.java.v1.disableDeprecationAnnouncement", "true");
        System.setProperty("aws.region", REGION);
        Configuration configuration =
                Configuration.fromMap(
                        Map.of(
                                "s3.endpoint", endpoint,
                                "s3.endpoint.region", REGION,
                                "s3.path.style.access", "true",
                                "s3.access-key", ACCESS_KEY,
                                "s3.secret-key", SECRET_KEY,
                                "presto.s3.use-instance-credentials", "false",
                                "fs.s3a.aws.credentials.provider",
                                        "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"));
        Path plugins = Path.of(System.getProperty("chsink.test.plugins"));
        FileSystem.initialize(
                configuration,
                new DefaultPluginManager(
                        new DirectoryBasedPluginFinder(plugins).findPlugins(),
                        CoreOptions.getPluginParentFirstLoaderPatterns(configuration)));
    }

    /** Keeps all sockets open together, so that the ports are distinct. */
    private static List<String> findFreePorts() throws IOException {
        List<ServerSocket> sockets = new ArrayList<>();
        while (sockets.size() < PORT_COUNT) {
            sockets.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        }
        List<String> ports = new ArrayList<>();
        for (ServerSocket socket : sockets) {
            ports.add(Integer.toString(socket.getLocalPort()));
            socket.close();
        }
        return ports;
    }
}
