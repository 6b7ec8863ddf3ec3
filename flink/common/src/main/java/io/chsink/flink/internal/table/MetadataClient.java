package io.chsink.flink.internal.table;

import io.chsink.flink.internal.jni.Ddl;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.sink.SinkSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.util.function.FunctionWithException;

/** Validates options and queries the server's metadata while a statement is planned. */
final class MetadataClient {
    private final Map<String, String> options;

    /** Checks the options, and opens no connection. */
    MetadataClient(Map<String, String> options) {
        this.options = ReadOptions.removeFlinkOptions(options);
        try {
            Engine.validateOptions(this.options);
        } catch (IOException e) {
            throw new ValidationException(e.getMessage(), e);
        }
        // The staging directory is not known yet, and planning is interactive.
        this.options.remove(SinkSpec.GUARANTEE);
        this.options.put("sink.retry-timeout", "10s");
        // Opening checks the options together.
        withEngine(engine -> null);
    }

    List<ServerColumn> getColumns(String database, String table) {
        return withEngine(engine -> engine.describeTable(database, table));
    }

    List<String> queryFirstColumn(String sql, String... parameters) {
        return withEngine(engine -> engine.query(sql, parameters)).stream()
                .map(row -> row.get(0))
                .collect(Collectors.toList());
    }

    /** {@code schemaAddress} points to the ArrowSchema of the statement's columns. */
    void runDdl(Ddl kind, long schemaAddress) {
        withEngine(
                engine -> {
                    engine.setInputSchema(schemaAddress);
                    engine.runDdl(kind, null);
                    return null;
                });
    }

    private <T> T withEngine(FunctionWithException<Engine, T, IOException> action) {
        try (Engine engine = Engine.open(options)) {
            return action.apply(engine);
        } catch (IOException e) {
            throw new ValidationException(e.getMessage(), e);
        }
    }
}
