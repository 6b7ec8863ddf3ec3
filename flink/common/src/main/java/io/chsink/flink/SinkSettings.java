package io.chsink.flink;

import io.chsink.flink.internal.encode.Mapping;
import io.chsink.flink.internal.sink.SinkSpec;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.types.RowKind;

/** The builder's values. The config and the format may change until the job starts. */
final class SinkSettings<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    final Map<String, String> options = new LinkedHashMap<>();
    ClickHouseClientConfig config;
    Mapping<T> mapping;
    ClickHouseFormat format;

    /** The bit set of expected row kinds. Null means INSERT, for records that carry a RowKind. */
    Integer changes;

    boolean hasRowKindExtractor;

    TableSelector<? super T> tableSelector;
    DeadLetterHandler deadLetterHandler;

    SinkSettings<T> copy() {
        SinkSettings<T> copy = new SinkSettings<>();
        copy.options.putAll(options);
        copy.config = config;
        copy.mapping = mapping;
        copy.format = format;
        copy.changes = changes;
        copy.hasRowKindExtractor = hasRowKindExtractor;
        copy.tableSelector = tableSelector;
        copy.deadLetterHandler = deadLetterHandler;
        return copy;
    }

    /** The builder's options override the config's. A handler implies sink.on-error=dead-letter. */
    Map<String, String> mergeOptions() {
        Map<String, String> merged = config == null ? new LinkedHashMap<>() : config.toOptions();
        if (deadLetterHandler != null) {
            merged.put("sink.on-error", "dead-letter");
        }
        merged.putAll(options);
        return merged;
    }

    SinkSpec<T> toSpec(String id, Map<String, String> mergedOptions) {
        int insertBit = 1 << RowKind.INSERT.toByteValue();
        int defaultChanges = mapping.carriesRowKind() ? insertBit : 0;
        boolean isDeclaredChangelog =
                hasRowKindExtractor
                        || mergedOptions.containsKey(SinkSpec.PRIMARY_KEY)
                        || (changes != null && (changes & ~insertBit) != 0);
        return new SinkSpec<>(
                id,
                mergedOptions,
                mapping,
                getFormatName(),
                changes != null ? changes : defaultChanges,
                isDeclaredChangelog,
                tableSelector,
                deadLetterHandler);
    }

    /** Null for typed rows. */
    String getFormatName() {
        if (mapping.getKind() == Mapping.Kind.TYPED) {
            return null;
        }
        if (format != null) {
            return format.name();
        }
        if (mapping.getKind() == Mapping.Kind.RAW_TEXT) {
            throw new IllegalStateException(
                    "String records need a format: call setClickHouseFormat, for example with"
                            + " ClickHouseFormat.CSV or ClickHouseFormat.JSONEachRow.");
        }
        boolean supportsDefault = Boolean.parseBoolean(mergeOptions().get("sink.support-default"));
        return (supportsDefault
                        ? ClickHouseFormat.RowBinaryWithDefaults
                        : ClickHouseFormat.RowBinary)
                .name();
    }
}
