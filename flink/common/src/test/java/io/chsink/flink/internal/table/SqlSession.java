package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.ExceptionUtils;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A Flink SQL session that writes to a test's database. */
final class SqlSession {
    final StreamExecutionEnvironment env;
    final StreamTableEnvironment tables;
    private final Database db;

    @SafeVarargs
    @SuppressWarnings("varargs")
    SqlSession(Database db, Map<String, String>... configuration) {
        this.db = db;
        env = Cluster.createEnv(configuration);
        boolean isBatch =
                env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                        == RuntimeExecutionMode.BATCH;
        tables =
                StreamTableEnvironment.create(
                        env,
                        isBatch
                                ? EnvironmentSettings.inBatchMode()
                                : EnvironmentSettings.inStreamingMode());
    }

    static boolean isFlink(String versionPrefix) {
        return EnvironmentInformation.getVersion().startsWith(versionPrefix);
    }

    /**
     * Declares a Flink table for the ClickHouse table of the same name. Each option is key=value.
     */
    SqlSession declareTable(String table, String columns, String... options) {
        Map<String, String> defaults = new HashMap<>();
        defaults.put("connector", "chsink");
        defaults.put("url", db.getUrl());
        defaults.put("database", db.getName());
        defaults.put("table", table);
        tables.executeSql(
                "CREATE TABLE "
                        + table
                        + " ("
                        + columns
                        + ")"
                        + formatWithClause(defaults, options));
        return this;
    }

    /** Creates the catalog ch, with the test's database as its default. */
    SqlSession createCatalog(String... options) {
        Map<String, String> defaults =
                Map.of("type", "chsink", "url", db.getUrl(), "database", db.getName());
        tables.executeSql("CREATE CATALOG ch" + formatWithClause(defaults, options));
        return this;
    }

    /** Runs the inserts as one job, and waits for it to finish. */
    void run(String... inserts) throws Exception {
        start(inserts).getJobExecutionResult().get();
    }

    JobClient start(String... inserts) {
        var statements = tables.createStatementSet();
        List.of(inserts).forEach(statements::addInsertSql);
        return statements.execute().getJobClient().orElseThrow();
    }

    /**
     * Compiles {@code insert} in this session, and runs its plan to completion in {@code other}.
     */
    void runCompiled(String insert, SqlSession other) throws Exception {
        String plan = tables.compilePlanSql(insert).asJsonString();
        other.tables.executePlan(PlanReference.fromJsonString(plan)).await();
    }

    /** Runs {@code insert}, which must fail, and returns the stack trace with all causes. */
    String runAndGetError(String insert) {
        return getErrorText(() -> run(insert));
    }

    static String getErrorText(ThrowingCallable action) {
        Throwable error = catchThrowable(action);
        if (error == null) {
            throw new AssertionError("Expected an exception, but the action succeeded.");
        }
        return ExceptionUtils.stringifyException(error);
    }

    /** The first column of a SHOW or a DESCRIBE. */
    List<String> queryFirstColumn(String statement) {
        return CollectionUtil.iteratorToList(tables.executeSql(statement).collect()).stream()
                .map(row -> String.valueOf(row.getField(0)))
                .collect(Collectors.toList());
    }

    /** An option without a value removes that key from {@code defaults}. */
    private static String formatWithClause(Map<String, String> defaults, String... options) {
        Map<String, String> mergedOptions = new HashMap<>(defaults);
        for (String option : options) {
            String[] parts = option.split("=", 2);
            mergedOptions.compute(
                    parts[0], (key, previousValue) -> parts.length == 2 ? parts[1] : null);
        }
        return mergedOptions.entrySet().stream()
                .map(option -> "'" + option.getKey() + "' = '" + option.getValue() + "'")
                .collect(Collectors.joining(", ", " WITH (", ")"));
    }
}
