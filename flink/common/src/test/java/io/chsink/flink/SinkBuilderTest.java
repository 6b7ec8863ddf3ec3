package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.NumberedRow;
import java.util.Map;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;

@AnyFlink
class SinkBuilderTest {
    private final ClickHouseClientConfig config =
            new ClickHouseClientConfig("http://127.0.0.1:1", "user", "hunter2", "db", "t");

    private ClickHouseAsyncSinkBuilder<NumberedRow> createBuilder() {
        return ClickHouseAsyncSink.<NumberedRow>builder()
                .setClickHouseClientConfig(config)
                .setElementConverter(new ClickHouseConvertor<>(NumberedRow.class));
    }

    @Test
    void constructorTakesTheSixLimitsInTheDocumentedOrder() throws Exception {
        var sink =
                new ClickHouseAsyncSink<>(
                        new ClickHouseConvertor<>(String.class), 1, 2, 3, 4, 5, 6, config);
        sink.setClickHouseFormat(ClickHouseFormat.CSV);
        config.setSupportDefault(true);

        ClickHouseAsyncSink<String> deserialized = InstantiationUtil.clone(sink);
        assertThat(deserialized.getClickHouseFormat()).isEqualTo(ClickHouseFormat.CSV);
        assertThat(deserialized.getOptions())
                .containsEntry("sink.buffer-flush.max-rows", "1")
                .containsEntry("sink.max-in-flight-requests", "2")
                .containsEntry("sink.max-buffered-requests", "3")
                .containsEntry("sink.buffer-flush.max-bytes", "4")
                .containsEntry("sink.buffer-flush.interval", "5")
                .containsEntry("sink.record.max-bytes", "6")
                .containsEntry("sink.support-default", "true");
    }

    @Test
    void officialConnectorPoliciesMapToOptions() throws Exception {
        config.setRetryPolicy(RetryPolicy.forever());
        config.setBatchFailureStrategy(BatchFailureStrategy.DROP_BATCH);
        assertThat(createBuilder().build().getOptions())
                .containsEntry("sink.retry-timeout", "forever")
                .containsEntry("sink.on-error", "skip");
        Engine.validateOptions(createBuilder().build().getOptions());

        config.setNumberOfRetries(3);
        assertThat(createBuilder().setOption("sink.on-error", "fail").build().getOptions())
                .containsEntry("sink.max-retries", "3")
                .containsEntry("sink.on-error", "fail")
                .doesNotContainKey("sink.retry-timeout");
    }

    @Test
    void everyClientPropertyIsAnEngineOption() throws Exception {
        for (ClientConfigProperties property : ClientConfigProperties.values()) {
            assertThat(Engine.getOptionKeys()).contains("clickhouse.client." + property.getKey());
        }
        config.setOptions(Map.of("socket_linger", "1"));
        assertThatThrownBy(() -> new WriterDriver<>(createBuilder().build()))
                .isInstanceOf(SinkException.class)
                .hasMessageContainingAll("socket_linger", "socket_timeout");
    }

    @Test
    void onlyExactlyOnceBuildsACommittingSink() {
        assertThat(createBuilder().build()).isExactlyInstanceOf(ClickHouseAsyncSink.class);
        assertThat(createBuilder().setDeliveryGuarantee(DeliveryGuarantee.NONE).build())
                .isExactlyInstanceOf(ClickHouseAsyncSink.class);
        assertThat(createBuilder().setOption("sink.delivery-guarantee", "EXACTLY_ONCE").build())
                .isInstanceOf(ExactlyOnceSink.class);
        assertThatThrownBy(() -> createBuilder().setOption("sink.delivery-guarantee", "once"))
                .hasMessageContaining("at-least-once or exactly-once");
    }

    @Test
    void buildErrorNamesTheMissingSetter() {
        var emptyBuilder = ClickHouseAsyncSink.<String>builder();
        assertThatThrownBy(emptyBuilder::build).hasMessageContaining("setElementConverter");
        emptyBuilder.setElementConverter(new ClickHouseConvertor<>(String.class));
        assertThatThrownBy(emptyBuilder::build).hasMessageContaining("setClickHouseClientConfig");
        emptyBuilder.setClickHouseClientConfig(config);
        assertThatThrownBy(emptyBuilder::build).hasMessageContaining("setClickHouseFormat");
        assertThatThrownBy(() -> emptyBuilder.setMaxBatchSize(0)).hasMessageContaining("positive");
    }

    @Test
    void laterBuilderChangesDoNotAffectABuiltSink() {
        var builder = createBuilder().setMaxBatchSize(1).setPrimaryKey("a`b", "c\\");
        var firstSink = builder.build();
        builder.setMaxBatchSize(2);
        assertThat(firstSink.getOptions())
                .containsEntry("sink.buffer-flush.max-rows", "1")
                .containsEntry("sink.primary-key", "`a\\`b`,`c\\\\`");
    }

    @Test
    void omitsPasswordFromToStringAndErrors() {
        assertThat(config + " " + createBuilder() + " " + createBuilder().build())
                .doesNotContain("hunter2");
        assertThatThrownBy(() -> Engine.validateOptions(Map.of("password", "hunter2\0")))
                .hasMessageContaining("NUL")
                .hasMessageNotContaining("hunter2");
    }
}
