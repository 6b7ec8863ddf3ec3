package example;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Adds the customer's country to each message of the topic "orders", with a lookup join on the
 * ClickHouse table "customers". Arguments: URL DATABASE BROKERS
 */
public class EnrichOrders {
    public static void main(String[] args) throws Exception {
        var tableEnv = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        // The keys that wait in this buffer share one query.
        tableEnv.getConfig().set("table.exec.async-lookup.buffer-capacity", "10000");
        tableEnv.executeSql(
                """
                CREATE CATALOG ch WITH (
                    'type' = 'chsink',
                    'url' = '%s',
                    'password-env' = 'CLICKHOUSE_PASSWORD',
                    'database' = '%s'
                )"""
                        .formatted(escapeQuotes(args[0]), escapeQuotes(args[1])));
        tableEnv.useCatalog("ch");
        tableEnv.executeSql(
                """
                CREATE TEMPORARY TABLE order_stream (
                    id BIGINT,
                    customer STRING,
                    amount DECIMAL(18, 2),
                    arrival AS PROCTIME()
                ) WITH (
                    'connector' = 'kafka',
                    'topic' = 'orders',
                    'properties.bootstrap.servers' = '%s',
                    'scan.startup.mode' = 'earliest-offset',
                    'format' = 'json',
                    'json.ignore-parse-errors' = 'true'
                )"""
                        .formatted(escapeQuotes(args[2])));

        tableEnv.executeSql(
                        """
                        INSERT INTO enriched_orders
                        SELECT o.id, o.customer, c.country, o.amount
                        FROM order_stream AS o
                        JOIN customers /*+ OPTIONS(
                            'lookup.cache' = 'PARTIAL',
                            'lookup.partial-cache.max-rows' = '100000',
                            'lookup.partial-cache.expire-after-write' = '1 min'
                        ) */ FOR SYSTEM_TIME AS OF o.arrival AS c
                        ON c.name = o.customer""")
                .await();
    }

    private static String escapeQuotes(String text) {
        return text.replace("'", "''");
    }
}
