package example;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Stores each JSON message of the topic "orders" exactly once, and dead-letters invalid ones.
 * Arguments: URL DATABASE BROKERS CHECKPOINT_DIRECTORY
 */
public class KafkaToClickHouse {
    public static void main(String[] args) throws Exception {
        var orders =
                KafkaSource.<String>builder()
                        .setBootstrapServers(args[2])
                        .setTopics("orders")
                        .setStartingOffsets(OffsetsInitializer.earliest())
                        .setProperty("isolation.level", "read_committed")
                        .setValueOnlyDeserializer(new SimpleStringSchema())
                        .build();

        var sink =
                ClickHouseAsyncSink.<String>builder()
                        .setClickHouseClientConfig(
                                new ClickHouseClientConfig(
                                        args[0], "default", null, args[1], "orders"))
                        .setOption("password-env", "CLICKHOUSE_PASSWORD")
                        .setElementConverter(new ClickHouseConvertor<>(String.class))
                        .setClickHouseFormat(ClickHouseFormat.JSONEachRow)
                        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                        .setOption("sink.on-error", "dead-letter")
                        .setOption("sink.dead-letter.table", "bad_orders")
                        .build();

        // Batches are staged in the checkpoint directory, and committed after each checkpoint.
        var config = new Configuration().set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, args[3]);
        var env = StreamExecutionEnvironment.getExecutionEnvironment(config);
        env.enableCheckpointing(2_000);
        env.fromSource(orders, WatermarkStrategy.noWatermarks(), "orders")
                .sinkTo(sink)
                .uid("clickhouse");
        env.execute("Kafka to ClickHouse");
    }
}
