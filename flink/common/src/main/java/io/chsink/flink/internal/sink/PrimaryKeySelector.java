package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.encode.KeyValues;
import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hashes a record's primary key. It reads the table's columns at its first record for that table,
 * because the client that builds the job may not reach the server.
 */
final class PrimaryKeySelector<T> implements KeySelector<T, Integer> {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);

    /** Whether the writer would have a forward input edge without keying. */
    final boolean replacesForwardEdge;

    private final SinkSpec<T> spec;

    private final RowFieldNames<T> rowFieldNames;

    private transient Map<String, Function<T, Object[]>> readersByTable;

    PrimaryKeySelector(SinkSpec<T> spec, TypeInformation<T> type, boolean replacesForwardEdge) {
        this.spec = spec;
        this.replacesForwardEdge = replacesForwardEdge;
        rowFieldNames = new RowFieldNames<>(type);
    }

    @Override
    public Integer getKey(T record) throws IOException {
        if (readersByTable == null) {
            readersByTable = new HashMap<>();
        }
        String table = spec.selectTable(record);
        Function<T, Object[]> reader = readersByTable.get(table);
        if (reader == null) {
            reader = createReader(table);
            readersByTable.put(table, reader);
        }
        return 31 * Objects.hashCode(table)
                + KeyValues.hash(reader.apply(rowFieldNames.addTo(record)));
    }

    private Function<T, Object[]> createReader(String table) throws IOException {
        KeyColumns key = KeyColumns.ofPrimaryKey(spec, spec.describeTable(table));
        if (key.getColumnCount() == 0) {
            LOG.warn(
                    "The ORDER BY of {} gives no primary key, so one subtask writes all its"
                            + " rows. Call setPrimaryKey to distribute them.",
                    table);
        }
        return spec.mapping.newKeyReader(key);
    }

    /**
     * Its presence stops Flink's ClosureCleaner, which would need --add-opens for the spec's
     * fields.
     */
    private void writeObject(ObjectOutputStream output) throws IOException {
        output.defaultWriteObject();
    }
}
