package example;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Writes a query with updates and deletes to a ReplacingMergeTree. Arguments: URL DATABASE */
public class CustomerTotals {
    public static void main(String[] args) throws Exception {
        var tableEnv = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        tableEnv.executeSql(
                """
                CREATE TABLE small_customers (
                    customer STRING,
                    total BIGINT,
                    PRIMARY KEY (customer) NOT ENFORCED
                ) WITH (
                    'connector' = 'chsink',
                    'url' = '%s',
                    'password-env' = 'CLICKHOUSE_PASSWORD',
                    'database' = '%s',
                    'table' = 'small_customers'
                )"""
                        .formatted(args[0].replace("'", "''"), args[1].replace("'", "''")));

        // Ada's second order updates her row. Bo's exceeds the HAVING limit and deletes his.
        tableEnv.executeSql(
                        """
                        INSERT INTO small_customers
                        SELECT customer, SUM(amount)
                        FROM (VALUES ('Ada', 10), ('Bo', 60), ('Cy', 5), ('Ada', 20), ('Bo', 70))
                            AS orders (customer, amount)
                        GROUP BY customer
                        HAVING SUM(amount) < 100""")
                .await();
    }
}
