package io.chsink.flink.chaos;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.PrivateServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;

/** A ZooKeeper server on loopback, whose data survives a kill. */
final class ZooKeeperProcess {
    final int port = PrivateServer.findFreePort();

    private final Path directory;
    private Process process;

    ZooKeeperProcess(Path directory) throws IOException {
        this.directory = directory;
    }

    void start() throws Exception {
        process = PrivateServer.createLauncher("zookeeper-server", directory, port).start();
        Await.until("ZooKeeper serves", this::isServing);
    }

    void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    /**
     * ZooKeeper listens before it accepts sessions; its srvr command distinguishes the two states.
     */
    private boolean isServing() {
        if (!process.isAlive()) {
            throw new IllegalStateException("ZooKeeper exited; see the log in " + directory);
        }
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(1000);
            socket.getOutputStream().write("srvr".getBytes(US_ASCII));
            return new String(socket.getInputStream().readAllBytes(), US_ASCII).contains("Mode:");
        } catch (IOException notListening) {
            return false;
        }
    }
}
