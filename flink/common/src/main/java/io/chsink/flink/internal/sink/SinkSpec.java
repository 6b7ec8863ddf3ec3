package io.chsink.flink.internal.sink;

import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.internal.encode.Mapping;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.EngineListener;
import io.chsink.flink.internal.jni.ServerColumn;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingConsumer;

/** A sink's resolved configuration, as its tasks need it. */
@Internal
public final class SinkSpec<T> implements Serializable {
    public static final String GUARANTEE = "sink.delivery-guarantee";
    public static final String EXACTLY_ONCE = "exactly-once";
    public static final String AT_LEAST_ONCE = "at-least-once";
    public static final String AFTER_CHECKPOINT = "after-checkpoint";
    public static final String STAGING_DIR = "sink.staging-dir";
    public static final String PRIMARY_KEY = "sink.primary-key";
    public static final String COLUMNS = "sink.columns";
    public static final String OVERWRITE = "sink.overwrite";
    public static final String IMMUTABLE_KEY_COLUMNS = "sink.immutable-key-columns";
    public static final String IGNORE_DELETE = "sink.ignore-delete";

    private static final long serialVersionUID = 1L;

    /** Distinguishes the sinks of one task. Each submission of a job has a new one. */
    final String id;

    final Map<String, String> options;
    final Mapping<T> mapping;

    /** Null for typed rows. */
    final String format;

    /** The bit set of expected row kinds, as in chsink_stream_options. */
    final int changes;

    /** Whether the builder got a primary key, a RowKind extractor or kinds other than INSERT. */
    final boolean isDeclaredChangelog;

    /** Null if all records go to the default table, which is the option "table". */
    final Function<? super T, String> tableSelector;

    /** May be null. */
    final ThrowingConsumer<List<DeadLetter>, Exception> deadLetterHandler;

    /** Whether the result depends on {@link KeyColumns} finding the right fields. */
    boolean readsPrimaryKey;

    public SinkSpec(
            String id,
            Map<String, String> options,
            Mapping<T> mapping,
            String format,
            int changes,
            boolean isDeclaredChangelog,
            Function<? super T, String> tableSelector,
            ThrowingConsumer<List<DeadLetter>, Exception> deadLetterHandler) {
        this.id = id;
        this.options = new LinkedHashMap<>(options);
        this.mapping = mapping;
        this.format = format;
        this.changes = changes;
        this.isDeclaredChangelog = isDeclaredChangelog;
        this.tableSelector = tableSelector;
        this.deadLetterHandler = deadLetterHandler;
    }

    /**
     * Identifies the format, database and table, so that state is not applied to another target. It
     * is stored in checkpoints.
     */
    String getTargetId(String table) {
        return format
                + "\0"
                + options.get("database")
                + "\0"
                + (table != null ? table : options.get("table"));
    }

    String selectTable(T record) {
        String selected = tableSelector == null ? null : tableSelector.apply(record);
        return selected != null ? selected : options.get("table");
    }

    /** Whether a table's keys may include columns that change for a primary key. */
    boolean allowsMovedRows() {
        return acceptsChanges()
                && !ignoresDeletes()
                && !Boolean.parseBoolean(options.get(IMMUTABLE_KEY_COLUMNS));
    }

    boolean ignoresDeletes() {
        return Boolean.parseBoolean(options.get(IGNORE_DELETE));
    }

    boolean isExactlyOnce() {
        return EXACTLY_ONCE.equals(options.get(GUARANTEE));
    }

    boolean isAfterCheckpoint() {
        return AFTER_CHECKPOINT.equals(options.get(GUARANTEE));
    }

    public static boolean isOverwrite(Map<String, String> options) {
        return !options.getOrDefault(OVERWRITE, "none").equalsIgnoreCase("none");
    }

    /** Whether batches are staged in files, and inserted by a commit. */
    boolean isStaged() {
        return isAfterCheckpoint() || isExactlyOnce();
    }

    /** Whether a record can be anything but an insert. */
    boolean acceptsChanges() {
        return changes != 0 && mapping.carriesRowKind();
    }

    /** The names in a list option; none if it is unset. */
    List<String> getNameList(String key) {
        try {
            return Engine.parseNames(options.getOrDefault(key, ""));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The inverse of {@link #getNameList}. */
    public static String formatNameList(List<String> names) {
        return names.stream()
                .map(name -> "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`")
                .collect(Collectors.joining(","));
    }

    /** Queries the server. A null {@code table} is the default table. */
    List<ServerColumn> describeTable(String table) throws IOException {
        try (Engine engine = openEngine()) {
            InputSchema.createMissingTable(this, engine, table);
            return engine.describeTable(null, table);
        }
    }

    /** Opens an engine that writes no rows. */
    Engine openEngine() throws IOException {
        Map<String, String> queryOptions = new LinkedHashMap<>(options);
        queryOptions.remove(GUARANTEE);
        return Engine.open(queryOptions, EngineListener.NONE, deadLetterHandler);
    }

    SinkSpec<T> withOption(String key, String value) {
        SinkSpec<T> copy = withMapping(mapping);
        copy.options.put(key, value);
        return copy;
    }

    SinkSpec<T> withMapping(Mapping<T> newMapping) {
        SinkSpec<T> copy =
                new SinkSpec<>(
                        id,
                        options,
                        newMapping,
                        format,
                        changes,
                        isDeclaredChangelog,
                        tableSelector,
                        deadLetterHandler);
        copy.readsPrimaryKey = readsPrimaryKey;
        return copy;
    }
}
