package example;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Loads a CSV file, or a directory of them. Arguments: URL DATABASE PATH [--watch] */
public class LoadCsv {
    public static void main(String[] args) throws Exception {
        var files = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(args[2]));
        if (args.length > 3 && args[3].equals("--watch")) {
            files.monitorContinuously(Duration.ofSeconds(1));
        }

        var sink =
                ClickHouseAsyncSink.<String>builder()
                        .setClickHouseClientConfig(
                                new ClickHouseClientConfig(
                                        args[0], "default", null, args[1], "readings"))
                        .setOption("password-env", "CLICKHOUSE_PASSWORD")
                        .setElementConverter(new ClickHouseConvertor<>(String.class))
                        .setClickHouseFormat(ClickHouseFormat.CSV)
                        .build();

        var env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSource(files.build(), WatermarkStrategy.noWatermarks(), "files")
                .rebalance()
                .sinkTo(sink);
        env.execute("CSV to ClickHouse");
    }
}
