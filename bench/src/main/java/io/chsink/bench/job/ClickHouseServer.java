package io.chsink.bench.job;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/**
 * A ClickHouse server.
 *
 * @param process null if the server's process is unknown
 */
public record ClickHouseServer(String url, ProcessHandle process) {
    public static final String DATABASE = "chsink_bench";

    /** The server at CLICKHOUSE_URL, whose process is CLICKHOUSE_PID. */
    public static final ClickHouseServer DEFAULT =
            new ClickHouseServer(
                    System.getenv("CLICKHOUSE_URL"),
                    Optional.ofNullable(System.getenv("CLICKHOUSE_PID"))
                            .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)))
                            .orElse(null));

    public String runQuery(String sql) throws IOException {
        HttpURLConnection connection = (HttpURLConnection) URI.create(url).toURL().openConnection();
        connection.setDoOutput(true);
        connection.getOutputStream().write(sql.getBytes(StandardCharsets.UTF_8));
        boolean hasFailed = connection.getResponseCode() != 200;
        try (InputStream body =
                hasFailed ? connection.getErrorStream() : connection.getInputStream()) {
            String response = new String(body.readAllBytes(), StandardCharsets.UTF_8).strip();
            if (hasFailed) {
                throw new IOException(response);
            }
            return response;
        }
    }

    long queryLong(String sql) throws IOException {
        return Long.parseLong(runQuery(sql));
    }

    /** Returns the server's CPU time, or NaN if its process is unknown. */
    public double getCpuNanos() {
        return process == null ? Double.NaN : getCpuNanos(process);
    }

    static long getCpuNanos(ProcessHandle process) {
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }
}
