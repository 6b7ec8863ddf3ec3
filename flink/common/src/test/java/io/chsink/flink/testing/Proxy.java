package io.chsink.flink.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;

/** An HTTP proxy on loopback, with a port for each real server, that adds TLS or fails inserts. */
public final class Proxy implements AutoCloseable {
    /** A fault that affects one insert. Other queries are always forwarded. */
    public enum Fault {
        /** The server receives half of the body. */
        TRUNCATE_REQUEST,
        /** The server stores the rows, and the sink receives no response. */
        DROP_RESPONSE,
        /** The proxy responds with 503, and the server receives nothing. */
        HTTP_503
    }

    private static final Pattern CONTENT_LENGTH = Pattern.compile("(?im)^content-length: *(\\d+)");
    private static final Pattern INSERT_ID = Pattern.compile("query_id=chsink-([0-9a-f]{32})-");
    private static final Pattern TOKEN_SETTING =
            Pattern.compile("(insert_deduplication_token(?:=|%3D)(?:'|%27)?)[0-9a-f]{32}");
    private static final String UNAVAILABLE_RESPONSE =
            "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

    private final List<Route> routes = new ArrayList<>();
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final Queue<Fault> faults = new ConcurrentLinkedQueue<>();
    private final AtomicInteger insertCount = new AtomicInteger();
    private final Set<String> tokens = ConcurrentHashMap.newKeySet();
    private volatile UnaryOperator<String> headRewriter = UnaryOperator.identity();
    private volatile UnaryOperator<byte[]> readResponseRewriter = UnaryOperator.identity();
    private volatile boolean isHolding;

    public Proxy(String... upstreamUrls) throws IOException {
        for (String upstreamUrl : upstreamUrls) {
            addRoute(upstreamUrl, new ServerSocket(0, 0, InetAddress.getLoopbackAddress()));
        }
    }

    public static Proxy withTls(String upstreamUrl, SSLContext tls, boolean needsClientCertificate)
            throws IOException {
        SSLServerSocket listener =
                (SSLServerSocket)
                        tls.getServerSocketFactory()
                                .createServerSocket(0, 0, InetAddress.getLoopbackAddress());
        listener.setNeedClientAuth(needsClientCertificate);
        Proxy proxy = new Proxy();
        proxy.addRoute(upstreamUrl, listener);
        return proxy;
    }

    /** The value for the sink's {@code url} option. */
    public String getUrl() {
        return routes.stream().map(Route::getUrl).collect(Collectors.joining(","));
    }

    /** Queues faults. Each subsequent insert consumes one. */
    public void injectFaults(Fault... newFaults) {
        for (Fault fault : newFaults) {
            faults.add(fault);
        }
    }

    public boolean hasPendingFaults() {
        return !faults.isEmpty();
    }

    /** While {@code shouldHold} is true, inserts wait in the proxy. */
    public void setHolding(boolean shouldHold) {
        isHolding = shouldHold;
    }

    public int getHeldInsertCount() {
        return routes.stream().mapToInt(route -> route.heldCount.get()).sum();
    }

    public boolean holdsInsertFor(int upstreamIndex) {
        return routes.get(upstreamIndex).heldCount.get() > 0;
    }

    /** The number of inserts received, including held and failed ones. */
    public int getInsertCount() {
        return insertCount.get();
    }

    /** The number of inserts whose token an earlier insert had too. */
    public int countResentInserts() {
        return insertCount.get() - tokens.size();
    }

    /** Empties the deduplication token in the URL of each insert. */
    public void stripTokens() {
        setHeadRewriter(head -> TOKEN_SETTING.matcher(head).replaceFirst("$1"));
    }

    /** Changes the request line and the headers of each insert. */
    public void setHeadRewriter(UnaryOperator<String> headRewriter) {
        this.headRewriter = headRewriter;
    }

    /**
     * Changes the whole response of each query that streams its result, as scans and lookups do.
     */
    public void setReadResponseRewriter(UnaryOperator<byte[]> readResponseRewriter) {
        this.readResponseRewriter = readResponseRewriter;
    }

    @Override
    public void close() throws IOException {
        for (Route route : routes) {
            route.listener.close();
        }
        for (Socket client : clients) {
            client.close();
        }
    }

    private void addRoute(String upstreamUrl, ServerSocket listener) {
        Route route = new Route(URI.create(upstreamUrl), listener);
        routes.add(route);
        startDaemonThread(() -> acceptConnections(route));
    }

    private void acceptConnections(Route route) {
        try {
            while (true) {
                Socket client = route.listener.accept();
                clients.add(client);
                startDaemonThread(() -> serveConnection(route, client));
            }
        } catch (IOException closed) {
            // close() ends the loop.
        }
    }

    /** Serves one request, and closes the connection. */
    private void serveConnection(Route route, Socket client) {
        try (client) {
            InputStream in = new BufferedInputStream(client.getInputStream());
            String head = readHead(in);
            Matcher length = CONTENT_LENGTH.matcher(head);
            byte[] body = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
            Fault fault = null;
            Matcher insertId = INSERT_ID.matcher(head);
            boolean isRead = !head.contains("wait_end_of_query=1");
            // A SELECT can have an insert's query id, to check whether that insert is running.
            if (insertId.find() && !head.contains("wait_end_of_query=1")) {
                isRead = false;
                insertCount.incrementAndGet();
                tokens.add(insertId.group(1));
                awaitRelease(route);
                head = headRewriter.apply(head);
                fault = faults.poll();
            }
            byte[] response = forwardRequest(route.upstream, head, body, fault);
            client.getOutputStream()
                    .write(isRead ? readResponseRewriter.apply(response) : response);
        } catch (IOException | InterruptedException ignored) {
            // The sink sees a closed connection, as it would without the proxy.
        } finally {
            clients.remove(client);
        }
    }

    private void awaitRelease(Route route) throws IOException, InterruptedException {
        route.heldCount.incrementAndGet();
        while (isHolding && !route.listener.isClosed()) {
            Thread.sleep(1);
        }
        route.heldCount.decrementAndGet();
        if (route.listener.isClosed()) {
            throw new EOFException();
        }
    }

    private byte[] forwardRequest(URI upstream, String head, byte[] body, Fault fault)
            throws IOException {
        if (fault == Fault.HTTP_503) {
            return UNAVAILABLE_RESPONSE.getBytes(ISO_8859_1);
        }
        try (Socket server = new Socket(upstream.getHost(), upstream.getPort())) {
            OutputStream out = server.getOutputStream();
            out.write(head.replaceFirst("\r\n", "\r\nConnection: close\r\n").getBytes(ISO_8859_1));
            out.write(body, 0, fault == Fault.TRUNCATE_REQUEST ? body.length / 2 : body.length);
            if (fault == Fault.TRUNCATE_REQUEST) {
                return new byte[0];
            }
            byte[] response = server.getInputStream().readAllBytes();
            return fault == Fault.DROP_RESPONSE ? new byte[0] : response;
        }
    }

    private static String readHead(InputStream in) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
            int next = in.read();
            if (next < 0) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        return head.toString();
    }

    private static void startDaemonThread(Runnable task) {
        Thread thread = new Thread(task, "proxy");
        thread.setDaemon(true);
        thread.start();
    }

    private static final class Route {
        final URI upstream;
        final ServerSocket listener;
        final AtomicInteger heldCount = new AtomicInteger();

        Route(URI upstream, ServerSocket listener) {
            this.upstream = upstream;
            this.listener = listener;
        }

        String getUrl() {
            String scheme = listener instanceof SSLServerSocket ? "https" : "http";
            return scheme + "://127.0.0.1:" + listener.getLocalPort();
        }
    }
}
