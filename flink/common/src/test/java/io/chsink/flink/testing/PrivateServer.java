package io.chsink.flink.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;

/** A server that a test may configure, pause and kill. Its tables survive a restart. */
public final class PrivateServer extends Server implements AutoCloseable {
    private final Path directory;
    private final ProcessBuilder launcher;
    private Process process;

    /** {@code directory} may contain a users.xml and a config.d. */
    public PrivateServer(Path directory) throws Exception {
        this(directory, findFreePort());
        start();
    }

    private PrivateServer(Path directory, int httpPort) {
        super("http://127.0.0.1:" + httpPort);
        this.directory = directory;
        launcher = createLauncher("clickhouse-server", directory, httpPort);
    }

    /**
     * Starts a replica, named after {@code directory}, that uses ZooKeeper at {@code
     * zooKeeperPort}.
     */
    public static PrivateServer startReplica(Path directory, int tcpPort, int zooKeeperPort)
            throws Exception {
        PrivateServer replica = new PrivateServer(directory, findFreePort());
        replica.launcher.command().add("" + tcpPort);
        replica.launcher.environment().put("KEEPER_PORT", "" + zooKeeperPort);
        replica.start();
        return replica;
    }

    /** The command line of a server's script in tools/. */
    public static ProcessBuilder createLauncher(String script, Path directory, int port) {
        Path path = Path.of(System.getProperty("chsink.root"), "tools", script);
        return new ProcessBuilder(path.toString(), directory.toString(), "" + port)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD);
    }

    public static int findFreePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    public void start() throws Exception {
        process = launcher.start();
        try {
            Await.until("the server responds", this::isResponding);
        } catch (Throwable failure) {
            kill();
            throw failure;
        }
    }

    /** Sends SIGKILL and waits for the process to exit. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    public void pause() throws Exception {
        sendSignal("-STOP");
    }

    public void resume() throws Exception {
        sendSignal("-CONT");
    }

    @Override
    public void close() {
        kill();
    }

    private void sendSignal(String signal) throws Exception {
        if (new ProcessBuilder("sh", "-c", "kill " + signal + " " + process.pid()).start().waitFor()
                != 0) {
            throw new IllegalStateException("The server is not running.");
        }
    }

    private boolean isResponding() {
        if (!process.isAlive()) {
            throw new IllegalStateException("The server exited; see the log in " + directory);
        }
        try {
            return executeSql("SELECT 1").equals("1");
        } catch (UncheckedIOException notListening) {
            return false;
        }
    }
}
