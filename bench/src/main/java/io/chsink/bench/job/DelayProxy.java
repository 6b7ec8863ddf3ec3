package io.chsink.bench.job;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * A TCP proxy that adds network latency. Its CPU time and heap allocations count as the client's,
 * for chsink and the peer alike.
 */
final class DelayProxy implements AutoCloseable {
    /** The limit on bytes in flight per direction: Linux's default maximum TCP window. */
    private static final int WINDOW_BYTES = 6 << 20;

    private final ServerSocket listener =
            new ServerSocket(0, 64, InetAddress.getByName("127.0.0.1"));
    private final ExecutorService executor = Executors.newCachedThreadPool();
    private final long delayMicros;

    DelayProxy(int roundTripMillis) throws IOException {
        delayMicros = roundTripMillis * 500L;
        URI server = URI.create(ClickHouseServer.DEFAULT.url());
        Callable<Void> acceptLoop =
                () -> {
                    while (true) {
                        Socket clientSocket = listener.accept();
                        Socket serverSocket = new Socket(server.getHost(), server.getPort());
                        executor.submit(() -> forwardBytes(clientSocket, serverSocket));
                        executor.submit(() -> forwardBytes(serverSocket, clientSocket));
                    }
                };
        executor.submit(acceptLoop);
    }

    String getUrl() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    private Void forwardBytes(Socket source, Socket destination)
            throws IOException, InterruptedException {
        ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
        Semaphore window = new Semaphore(WINDOW_BYTES);
        byte[] buffer = new byte[1 << 18];
        try {
            destination.setTcpNoDelay(true);
            for (int size; (size = source.getInputStream().read(buffer)) > 0; ) {
                byte[] chunk = Arrays.copyOf(buffer, size);
                window.acquire(size);
                scheduleDelayed(
                        scheduler,
                        () -> {
                            window.release(chunk.length);
                            destination.getOutputStream().write(chunk);
                            return null;
                        });
            }
            return null;
        } finally {
            scheduleDelayed(
                    scheduler,
                    () -> {
                        destination.close();
                        return null;
                    });
            scheduler.shutdown();
        }
    }

    private void scheduleDelayed(ScheduledExecutorService scheduler, Callable<Void> action) {
        scheduler.schedule(action, delayMicros, TimeUnit.MICROSECONDS);
    }

    @Override
    public void close() throws IOException {
        listener.close();
        executor.shutdown();
    }
}
