package io.chsink.flink.internal.compat;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import java.util.Set;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.junit.jupiter.api.Test;

/** Asserts the connector's assumptions about the SQL planner, with a table sink that records. */
public class PlannerAssumptionsTest {
    private static final String APPENDS = "SELECT id, id, event_time FROM source";
    private static final String GROUPED_BY_ID =
            "SELECT id, COUNT(*), MAX(event_time) FROM source GROUP BY id";
    private static final String GROUPED_BY_OTHER_COLUMN =
            "SELECT COUNT(*), id, MAX(event_time) FROM source GROUP BY id";

    /** It updates, and keeps the rowtime attribute, for which Flink sets record timestamps. */
    private static final String LAST_ROW_PER_ID =
            "SELECT id, id, event_time FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id"
                    + " ORDER BY event_time DESC) AS position_in_id FROM source)"
                    + " WHERE position_in_id = 1";

    // The planner sets these on the test's thread.
    private static Transformation<?> input;
    private static boolean isUpsertStream;

    @Test
    void materializerIsRecognizedByItsName() {
        plan(GROUPED_BY_ID, "FORCE");
        assertThat(PlannedInput.isMaterialized(input)).isTrue();
        plan(GROUPED_BY_ID, "NONE");
        assertThat(PlannedInput.isMaterialized(input)).isFalse();
    }

    @Test
    void materializerIsRecognizedBeforeATimestampInserter() {
        plan(LAST_ROW_PER_ID, "FORCE");
        assertThat(input.getName()).startsWith("StreamRecordTimestampInserter");
        assertThat(PlannedInput.isMaterialized(input)).isTrue();
        plan(LAST_ROW_PER_ID, "NONE");
        assertThat(PlannedInput.isMaterialized(input)).isFalse();
    }

    @Test
    void planNodeGivesTheChangelogModeAndTheUpsertKey() {
        plan(APPENDS, "NONE");
        assertThat(isUpsertStream).isTrue();
        plan(GROUPED_BY_ID, "NONE");
        assertThat(isUpsertStream).isTrue();
        plan(GROUPED_BY_OTHER_COLUMN, "NONE");
        assertThat(isUpsertStream).isFalse();
    }

    private static void plan(String query, String materializeMode) {
        input = null;
        var tables = StreamTableEnvironment.create(Cluster.createEnv());
        tables.getConfig().set("table.exec.sink.upsert-materialize", materializeMode);
        // Flink 2.3 otherwise demands an ON CONFLICT clause.
        tables.getConfig().set("table.exec.sink.require-on-conflict", "false");
        tables.executeSql(
                "CREATE TABLE source (id BIGINT, event_time TIMESTAMP(3),"
                        + " WATERMARK FOR event_time AS event_time)"
                        + " WITH ('connector' = 'datagen')");
        tables.executeSql(
                "CREATE TABLE target (id BIGINT, total BIGINT, event_time TIMESTAMP(3),"
                        + " PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'planner-probe')");
        tables.createStatementSet()
                .addInsertSql("INSERT INTO target " + query)
                .attachAsDataStream();
        assertThat(input).isNotNull();
    }

    /** Registered in META-INF/services. */
    public static final class ProbeFactory implements DynamicTableSinkFactory {
        @Override
        public String factoryIdentifier() {
            return "planner-probe";
        }

        @Override
        public Set<ConfigOption<?>> requiredOptions() {
            return Set.of();
        }

        @Override
        public Set<ConfigOption<?>> optionalOptions() {
            return Set.of();
        }

        @Override
        public DynamicTableSink createDynamicTableSink(Context context) {
            return new ProbeSink();
        }
    }

    private static final class ProbeSink implements DynamicTableSink, DataStreamSinkProvider {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            // Flink 2.2 and 2.3 add no materializer for a sink that accepts UPDATE_BEFORE.
            return ChangelogMode.upsert();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
            return this;
        }

        @Override
        public DataStreamSink<?> consumeDataStream(
                ProviderContext context, DataStream<RowData> rows) {
            input = rows.getTransformation();
            isUpsertStream = PlannedInput.isUpsertStream(context, new int[] {0});
            return rows.print();
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "planner-probe";
        }
    }
}
