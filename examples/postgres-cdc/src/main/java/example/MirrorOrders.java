package example;

import java.util.Objects;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Mirrors a PostgreSQL table into a ClickHouse table that the sink creates. Arguments: URL DATABASE
 * CHECKPOINT_DIRECTORY. PostgreSQL's address and credentials come from the variables of psql.
 */
public class MirrorOrders {
    public static void main(String[] args) throws Exception {
        var tableEnv = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        // The source moves from its snapshot to the log, and the sink commits, at checkpoints.
        tableEnv.getConfig()
                .set("execution.checkpointing.interval", "2s")
                .set("execution.checkpointing.dir", args[2]);

        tableEnv.executeSql(
                """
                CREATE TABLE postgres_orders (
                    id BIGINT,
                    customer STRING NOT NULL,
                    amount DECIMAL(12, 2) NOT NULL,
                    note STRING,
                    created_at TIMESTAMP(6) NOT NULL,
                    PRIMARY KEY (id) NOT ENFORCED
                ) WITH (
                    'connector' = 'postgres-cdc',
                    'hostname' = %s,
                    'port' = %s,
                    'username' = %s,
                    'password' = %s,
                    'database-name' = %s,
                    'schema-name' = 'public',
                    'table-name' = 'orders',
                    'slot.name' = 'chsink_orders',
                    'decoding.plugin.name' = 'pgoutput',
                    'scan.incremental.snapshot.enabled' = 'true'
                )"""
                        .formatted(
                                quoteVariable("PGHOST"),
                                quoteVariable("PGPORT"),
                                quoteVariable("PGUSER"),
                                quoteVariable("PGPASSWORD"),
                                quoteVariable("PGDATABASE")));

        // The primary key makes the created table a ReplacingMergeTree that takes deletes.
        tableEnv.executeSql(
                """
                CREATE TABLE clickhouse_orders WITH (
                    'connector' = 'chsink',
                    'url' = %s,
                    'password-env' = 'CLICKHOUSE_PASSWORD',
                    'database' = %s,
                    'table' = 'orders',
                    'sink.create-table' = 'true'
                ) LIKE postgres_orders (EXCLUDING OPTIONS)"""
                        .formatted(quoteLiteral(args[0]), quoteLiteral(args[1])));

        tableEnv.executeSql("INSERT INTO clickhouse_orders SELECT * FROM postgres_orders").await();
    }

    private static String quoteVariable(String name) {
        return quoteLiteral(
                Objects.requireNonNull(
                        System.getenv(name), "The environment variable " + name + " is not set."));
    }

    private static String quoteLiteral(String value) {
        return "'" + value.replace("'", "''") + "'";
    }
}
