package example;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import java.math.BigDecimal;
import java.time.Instant;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Writes generated objects, with no mapping code. Arguments: URL DATABASE ROWS */
public class WriteObjects {
    /** Fields match columns by name: userId matches user_id, and loaded_at gets its DEFAULT. */
    public record PageView(
            long id, Instant ts, int userId, String country, String page, BigDecimal revenue) {}

    private static final String[] COUNTRIES = {"US", "DE", "US", "JP", "BR", "US", "DE", "IN"};

    public static void main(String[] args) throws Exception {
        var sink =
                ClickHouseAsyncSink.<PageView>builder()
                        .setClickHouseClientConfig(
                                new ClickHouseClientConfig(
                                        args[0], "default", null, args[1], "page_views"))
                        .setOption("password-env", "CLICKHOUSE_PASSWORD")
                        .setElementConverter(new ClickHouseConvertor<>(PageView.class))
                        .build();

        var env = StreamExecutionEnvironment.getExecutionEnvironment();
        // Without this, Flink copies each record between chained operators.
        env.getConfig().enableObjectReuse();
        env.fromSequence(1, Long.parseLong(args[2])).map(WriteObjects::createPageView).sinkTo(sink);
        env.execute("Objects to ClickHouse");
    }

    private static PageView createPageView(long id) {
        return new PageView(
                id,
                Instant.ofEpochMilli(1_767_225_600_000L + id),
                (int) (id % 99_991),
                COUNTRIES[(int) (id % COUNTRIES.length)],
                "/products/" + id % 1000,
                BigDecimal.valueOf(id % 500, 2));
    }
}
