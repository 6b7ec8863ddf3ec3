package io.chsink.bench.job;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import org.slf4j.LoggerFactory;

/** The baseline for reading: clickhouse-jdbc on its defaults, without Flink. */
final class JdbcReader {
    private static Driver driver;

    private JdbcReader() {}

    /** The driver has a class loader of its own, since the peer bundles some of its classes. */
    private static Connection connect() throws Exception {
        if (driver == null) {
            URL jar = Path.of(System.getProperty("bench.jdbc")).toUri().toURL();
            URL logging = LoggerFactory.class.getProtectionDomain().getCodeSource().getLocation();
            ClassLoader loader =
                    new URLClassLoader(
                            new URL[] {jar, logging}, ClassLoader.getPlatformClassLoader());
            driver =
                    loader.loadClass("com.clickhouse.jdbc.Driver")
                            .asSubclass(Driver.class)
                            .getConstructor()
                            .newInstance();
        }
        Properties properties = new Properties();
        properties.setProperty("user", "default");
        properties.setProperty("password", "");
        return driver.connect(
                "jdbc:clickhouse:%s/%s"
                        .formatted(ClickHouseServer.DEFAULT.url(), ClickHouseServer.DATABASE),
                properties);
    }

    private static long readRow(ResultSet rows, int columnCount) throws SQLException {
        long sum = 0;
        for (int column = 1; column <= columnCount; column++) {
            sum += rows.getObject(column) == null ? 0 : 1;
        }
        return sum;
    }

    static void scanTable(String table, ReadMeter meter) throws Exception {
        try (Connection connection = connect();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT * FROM " + table)) {
            int columnCount = rows.getMetaData().getColumnCount();
            long rowCount = 0;
            long sum = 0;
            meter.startPass();
            for (; rows.next(); rowCount++) {
                sum += readRow(rows, columnCount);
            }
            meter.endPass(rowCount, sum);
        }
    }

    /** Runs one query for each key, as a JDBC lookup function does. */
    static void lookUpKeys(String table, long keyCount, long tableRowCount, ReadMeter meter)
            throws Exception {
        try (Connection connection = connect();
                PreparedStatement statement =
                        connection.prepareStatement("SELECT * FROM " + table + " WHERE id = ?")) {
            long rowCount = 0;
            long sum = 0;
            meter.startPass();
            for (long index = 0; index < keyCount; index++) {
                statement.setLong(1, ReadBenchmark.computeKey(index, tableRowCount));
                try (ResultSet rows = statement.executeQuery()) {
                    for (; rows.next(); rowCount++) {
                        sum += readRow(rows, rows.getMetaData().getColumnCount());
                    }
                }
            }
            meter.endPass(rowCount, sum);
        }
    }
}
