package io.chsink.flink.internal.lineage;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/** The identity of a ClickHouse table in a lineage graph. It holds no other option. */
@Internal
public final class LineageTable {
    private static final Pattern ENDPOINT =
            Pattern.compile(
                    "`?(?<scheme>https?)://(?<host>\\[[^\\]]*]|[^:/?#`]+)(?::(?<port>\\d+))?"
                            + "(?:[/?#`].*)?",
                    Pattern.CASE_INSENSITIVE);

    /** {@code clickhouse://} and the sorted, comma-separated {@code host:port} of the endpoints. */
    public final String namespace;

    public final String database;
    public final String table;

    private LineageTable(String namespace, String database, String table) {
        this.namespace = namespace;
        this.database = database;
        this.table = table;
    }

    /** Returns the table of the options "url", "database" and "table"; none without "table". */
    public static List<LineageTable> fromOptions(Map<String, String> options) {
        String table = options.get("table");
        if (table == null) {
            return List.of();
        }
        String database = options.get("database");
        return List.of(
                new LineageTable(
                        "clickhouse://" + formatAddresses(options.getOrDefault("url", "")),
                        database != null ? database : "default",
                        table));
    }

    /** Flink reports lineage before the engine has rejected a URL that contains credentials. */
    private static String formatAddresses(String urls) {
        if (urls.contains("@")) {
            return "";
        }
        return Arrays.stream(urls.split("[?#]", 2)[0].split(","))
                .map(url -> ENDPOINT.matcher(url.trim()))
                .filter(Matcher::matches)
                .map(LineageTable::formatAddress)
                .distinct()
                .sorted()
                .collect(Collectors.joining(","));
    }

    private static String formatAddress(Matcher endpoint) {
        String port = endpoint.group("port");
        if (port == null) {
            port = endpoint.group("scheme").equalsIgnoreCase("https") ? "443" : "80";
        }
        return endpoint.group("host").toLowerCase(Locale.ROOT) + ":" + port;
    }
}
