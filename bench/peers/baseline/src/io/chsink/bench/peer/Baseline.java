package io.chsink.bench.peer;

import com.clickhouse.client.api.Client;
import com.clickhouse.client.api.data_formats.RowBinaryFormatSerializer;
import com.clickhouse.client.api.data_formats.internal.SerializerUtils;
import com.clickhouse.client.api.insert.InsertResponse;
import com.clickhouse.client.api.insert.InsertSettings;
import com.clickhouse.data.ClickHouseColumn;
import com.clickhouse.data.ClickHouseFormat;
import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.job.ClickHouseServer;
import io.chsink.bench.job.PeerConnector;
import io.chsink.bench.plan.Case;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;

/** A plain sink on ClickHouse's Java client, which fills one batch while it sends another. */
public final class Baseline implements PeerConnector {
    private interface Encoder<T> {
        void write(T row, OutputStream out) throws IOException;
    }

    @Override
    public String getName() {
        return "a plain RowBinary sink on client-v2 0.9.5";
    }

    @Override
    public Sink<String> createRawSink(Case benchmarkCase, String url, String table) {
        ClickHouseFormat format =
                ClickHouseFormat.valueOf(benchmarkCase.workload().getTextFormat().clickHouseName);
        return context ->
                new Writer<>(
                        benchmarkCase,
                        url,
                        table,
                        format,
                        (line, out) -> {
                            out.write(line.getBytes(StandardCharsets.UTF_8));
                            out.write('\n');
                        });
    }

    @Override
    public <T> Sink<T> createTypedSink(
            Case benchmarkCase, String url, String table, RowAdapter<T> adapter) {
        return context -> {
            List<ClickHouseColumn> columns =
                    benchmarkCase.workload().columns.stream()
                            .map(
                                    column ->
                                            ClickHouseColumn.of(
                                                    column.name(), column.type().clickHouseType()))
                            .toList();
            Object[] values = new Object[columns.size()];
            return new Writer<>(
                    benchmarkCase,
                    url,
                    table,
                    ClickHouseFormat.RowBinary,
                    (row, out) -> {
                        adapter.toArray(row, values);
                        for (int i = 0; i < values.length; i++) {
                            if (RowBinaryFormatSerializer.writeValuePreamble(
                                    out, false, columns.get(i), values[i])) {
                                SerializerUtils.serializeData(out, values[i], columns.get(i));
                            }
                        }
                    });
        };
    }

    private static final class Writer<T> implements SinkWriter<T> {
        private final Client client;
        private final String table;
        private final ClickHouseFormat format;
        private final Encoder<T> encoder;
        private final int maxRows;
        private final int maxBytes;
        private ByteArrayOutputStream activeBuffer = new ByteArrayOutputStream();
        private ByteArrayOutputStream inFlightBuffer = new ByteArrayOutputStream();
        private CompletableFuture<InsertResponse> response;
        private int rowCount;

        Writer(
                Case benchmarkCase,
                String url,
                String table,
                ClickHouseFormat format,
                Encoder<T> encoder) {
            client =
                    new Client.Builder()
                            .addEndpoint(url)
                            .setUsername("default")
                            .setPassword("")
                            .setDefaultDatabase(ClickHouseServer.DATABASE)
                            .useAsyncRequests(true)
                            .serverSetting("async_insert", "0")
                            .serverSetting("input_format_binary_read_json_as_string", "1")
                            .build();
            this.table = table;
            this.format = format;
            this.encoder = encoder;
            boolean hasFixedBatchSize = benchmarkCase.workload().getBatchRowCount() > 0;
            maxRows = hasFixedBatchSize ? benchmarkCase.workload().getBatchRowCount() : 100_000;
            maxBytes = hasFixedBatchSize ? Integer.MAX_VALUE : 16 << 20;
        }

        @Override
        public void write(T row, Context context) throws IOException {
            encoder.write(row, activeBuffer);
            if (++rowCount == maxRows || activeBuffer.size() >= maxBytes) {
                sendBatch();
            }
        }

        @Override
        public void flush(boolean endOfInput) {
            if (rowCount > 0) {
                sendBatch();
            }
            awaitResponse();
        }

        @Override
        public void close() {
            client.close();
        }

        private void sendBatch() {
            awaitResponse();
            ByteArrayOutputStream fullBuffer = activeBuffer;
            activeBuffer = inFlightBuffer;
            inFlightBuffer = fullBuffer;
            activeBuffer.reset();
            rowCount = 0;
            response = client.insert(table, fullBuffer::writeTo, format, new InsertSettings());
        }

        private void awaitResponse() {
            if (response != null) {
                response.join().close();
                response = null;
            }
        }
    }
}
