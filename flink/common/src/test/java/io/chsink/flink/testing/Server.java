package io.chsink.flink.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;

/** A real ClickHouse server, queried over HTTP as {@code default}, independently of the sink. */
public class Server {
    private final String url;
    private volatile String version;

    public Server(String url) {
        this.url = url.replaceAll("/$", "");
    }

    /**
     * The server at CLICKHOUSE_URL. Tests must not stop or reconfigure it; see {@link
     * PrivateServer}.
     */
    public static Server getShared() {
        String url = System.getenv("CLICKHOUSE_URL");
        if (url == null) {
            throw new IllegalStateException("Set CLICKHOUSE_URL, or run `make test`.");
        }
        return new Server(url);
    }

    public String getUrl() {
        return url;
    }

    /** Whether the server's release precedes major.minor. */
    public boolean isBefore(int major, int minor) {
        if (version == null) {
            version = decodeResponse(sendRequest("", "SELECT version()".getBytes(UTF_8)));
        }
        String[] parts = version.split("\\.");
        int actualMajor = Integer.parseInt(parts[0]);
        return actualMajor != major ? actualMajor < major : Integer.parseInt(parts[1]) < minor;
    }

    /** Returns the result as TSV, without the final newline. */
    public String executeSql(String sql) {
        return decodeResponse(post("", sql.getBytes(UTF_8)));
    }

    static String decodeResponse(byte[] response) {
        String text = new String(response, UTF_8);
        return text.endsWith("\n") ? text.substring(0, text.length() - 1) : text;
    }

    static String formatParameter(String name, String value) {
        return "&" + name + "=" + URLEncoder.encode(value, UTF_8);
    }

    /** Enables every type that the release has. 24.8 accepts no such setting in a CREATE TABLE. */
    byte[] post(String parameters, byte[] body) {
        String typeSettings =
                "&allow_suspicious_low_cardinality_types=1&allow_suspicious_variant_types=1";
        if (isBefore(25, 3)) {
            typeSettings +=
                    "&allow_experimental_variant_type=1&allow_experimental_dynamic_type=1"
                            + "&allow_experimental_json_type=1";
        } else if (!isBefore(25, 6) && isBefore(25, 12)) {
            typeSettings += "&allow_experimental_time_time64_type=1";
        }
        return sendRequest(typeSettings + parameters, body);
    }

    private byte[] sendRequest(String parameters, byte[] body) {
        try {
            URI uri = URI.create(url + "/?wait_end_of_query=1" + parameters);
            HttpURLConnection request = (HttpURLConnection) uri.toURL().openConnection();
            request.setDoOutput(true);
            request.getOutputStream().write(body);
            boolean isOk = request.getResponseCode() == HttpURLConnection.HTTP_OK;
            try (InputStream in = isOk ? request.getInputStream() : request.getErrorStream()) {
                byte[] response = in.readAllBytes();
                if (!isOk) {
                    throw new IllegalStateException(decodeResponse(response));
                }
                return response;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
