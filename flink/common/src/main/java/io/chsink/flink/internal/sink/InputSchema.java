package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.jni.Ddl;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.vector.ArrowExport;
import java.io.IOException;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** Passes the records' schema to an engine, for sink.create-table and sink.add-columns. */
@Internal
public final class InputSchema {
    public static final String CREATE_TABLE = "sink.create-table";
    private static final String ADD_COLUMNS = "sink.add-columns";

    private InputSchema() {}

    /** Reads a boolean option as the engine does. */
    public static boolean isEnabled(Map<String, String> options, String key) {
        return options.getOrDefault(key, "").trim().matches("(?i)true|1");
    }

    static void declare(SinkSpec<?> spec, Engine engine) throws IOException {
        if (isEnabled(spec.options, CREATE_TABLE) || isEnabled(spec.options, ADD_COLUMNS)) {
            try (ArrowExport exporter = new ArrowExport()) {
                engine.setInputSchema(spec.mapping.describeFields(exporter).exportSchema());
            }
        }
    }

    /** Applies sink.create-table before a stream opens. A null {@code table} is the default one. */
    static void createMissingTable(SinkSpec<?> spec, Engine engine, String table)
            throws IOException {
        if (isEnabled(spec.options, CREATE_TABLE)) {
            declare(spec, engine);
            engine.runDdl(Ddl.CREATE_TABLE, table);
        }
    }
}
