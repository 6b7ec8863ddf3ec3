package io.chsink.flink.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A new database for each test: {@code @RegisterExtension final Database db = new Database();} */
public final class Database implements BeforeEachCallback, AfterEachCallback {
    private static final Pattern TIME_TYPE = Pattern.compile("\\bTime(64)?\\b");

    private final Server server;
    private final String name = "test_" + UUID.randomUUID().toString().replace("-", "");

    public Database() {
        this(Server.getShared());
    }

    private Database(Server server) {
        this.server = server;
    }

    /** Creates a database immediately and never drops it, so {@code server} must be temporary. */
    public static Database createOn(Server server) {
        Database database = new Database(server);
        database.beforeEach(null);
        return database;
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        server.executeSql("CREATE DATABASE " + name);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        server.executeSql("DROP DATABASE IF EXISTS " + name + " SYNC");
    }

    public String getName() {
        return name;
    }

    public String getUrl() {
        return server.getUrl();
    }

    /** Whether the server's release precedes major.minor. */
    public boolean isBefore(int major, int minor) {
        return server.isBefore(major, minor);
    }

    /** Whether the server's release has the type, and reads it in Native. */
    public boolean supportsType(String type) {
        return !(type.contains("JSON") && isBefore(24, 10)
                || type.contains("BFloat16") && isBefore(24, 11)
                || type.contains("Nullable(JSON") && isBefore(25, 2)
                || TIME_TYPE.matcher(type).find() && isBefore(25, 6));
    }

    /** Runs a statement in this database. Returns TSV, without the final newline. */
    public String executeSql(String sql) {
        return Server.decodeResponse(queryBytes(sql));
    }

    public List<String> queryRows(String sql) {
        return executeSql(sql).lines().collect(Collectors.toList());
    }

    public long queryLong(String sql) {
        return Long.parseLong(executeSql(sql));
    }

    /** Returns the raw response, for a query with a FORMAT clause. */
    public byte[] queryBytes(String sql) {
        return server.post(Server.formatParameter("database", name), sql.getBytes(UTF_8));
    }

    /** Inserts {@code data} without the sink. {@code insert} is {@code INSERT INTO t FORMAT f}. */
    public void insertData(String insert, byte[] data) {
        server.post(
                Server.formatParameter("database", name) + Server.formatParameter("query", insert),
                data);
    }

    public ClickHouseClientConfig createConfig(String table) {
        return new ClickHouseClientConfig(getUrl(), "default", "", name, table);
    }

    /** Returns a builder that is configured to write records of {@code type} into {@code table}. */
    public <T> ClickHouseAsyncSinkBuilder<T> createSinkBuilder(Class<T> type, String table) {
        return createSinkBuilder(new ClickHouseConvertor<>(type), table);
    }

    public <T> ClickHouseAsyncSinkBuilder<T> createSinkBuilder(
            ClickHouseConvertor<T> convertor, String table) {
        return ClickHouseAsyncSink.<T>builder()
                .setClickHouseClientConfig(createConfig(table))
                .setElementConverter(convertor);
    }
}
