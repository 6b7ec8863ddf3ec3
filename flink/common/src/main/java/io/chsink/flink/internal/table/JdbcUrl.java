package io.chsink.flink.internal.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.table.api.ValidationException;

/**
 * Translates the community connector's URLs. They may contain a password, so no message includes
 * any part of one.
 */
final class JdbcUrl {
    private static final Pattern URL_PATTERN =
            Pattern.compile(
                    "(?:jdbc:ch|jdbc:clickhouse|clickhouse)(?::(?<protocol>\\w+))?://"
                            + "(?<hosts>[^/?]*)(?:/(?<database>[^?]*))?(?:\\?(?<parameters>.*))?",
                    Pattern.DOTALL);
    private static final Pattern PORT_SUFFIX = Pattern.compile(":\\d+$");

    private JdbcUrl() {}

    /**
     * Replaces such a URL with HTTP endpoints. Its database applies unless the option "database" is
     * set.
     */
    static void translate(Map<String, String> options) {
        Matcher url = URL_PATTERN.matcher(options.getOrDefault("url", ""));
        if (!url.matches()) {
            return;
        }
        if (url.group().contains("@")) {
            throw createError(
                    "must not contain credentials. Set 'username' and 'password' instead");
        }
        String protocol = url.group("protocol");
        if (protocol != null && !protocol.matches("https?")) {
            throw createError("must use the HTTP interface, such as jdbc:ch://localhost:8123");
        }
        boolean isSecure = "https".equals(protocol);
        String database = getGroupOrEmpty(url, "database");
        for (String parameter : getGroupOrEmpty(url, "parameters").split("&")) {
            if (parameter.equals("ssl=true")) {
                isSecure = true;
            } else if (parameter.startsWith("database=")) {
                database = parameter.substring("database=".length());
            } else if (!parameter.matches("|ssl=false|sslmode=(?i:strict)")) {
                throw createError(
                        "takes only the parameters ssl and database. Set 'username', 'password',"
                                + " 'clickhouse.client.<name>' or 'clickhouse.server.<name>'"
                                + " instead");
            }
        }
        options.put("url", formatEndpoints(url.group("hosts"), isSecure));
        if (!database.isEmpty()) {
            options.putIfAbsent("database", URLDecoder.decode(database.replace("+", "%2B"), UTF_8));
        }
    }

    private static String formatEndpoints(String hosts, boolean isSecure) {
        String defaultPort = isSecure ? ":8443" : ":8123";
        return Arrays.stream(hosts.split(",", -1))
                .map(String::trim)
                .map(host -> PORT_SUFFIX.matcher(host).find() ? host : host + defaultPort)
                .map(host -> (isSecure ? "https://" : "http://") + host)
                .collect(Collectors.joining(","));
    }

    private static String getGroupOrEmpty(Matcher url, String name) {
        return url.group(name) == null ? "" : url.group(name);
    }

    private static ValidationException createError(String problem) {
        return new ValidationException("The option 'url' " + problem + ".");
    }
}
