package io.chsink.flink.internal.vector;

import java.io.IOException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.UUID;

/** The fields of the current row. A field that is not put gets its column's DEFAULT. */
public interface Fields {
    /** Puts the fields of each record. */
    interface Writer<T> {
        void write(T record) throws IOException;

        /** Whether a record for which no field is put is skipped, not stored as DEFAULTs. */
        default boolean skipsEmptyRows() {
            return false;
        }
    }

    /** Creates the writer of one chunk. */
    interface WriterFactory<T> extends Serializable {
        Writer<T> open(Fields fields);
    }

    /** Declares a field, so that {@code name} is validated before the first row. */
    void declare(String name);

    void putBoolean(String name, boolean value);

    void putLong(String name, long value);

    void putFloat(String name, float value);

    void putDouble(String name, double value);

    void putText(String name, CharSequence value);

    void putJson(String name, CharSequence document);

    void putDecimal(String name, BigDecimal value);

    void putInstant(String name, Instant value);

    void putUuid(String name, UUID value);

    /** Puts null, or a value of any supported class. The methods above are faster. */
    void put(String name, Object value);

    /** Puts a positional field. In each row, {@code index} must count up from 0 without gaps. */
    void put(int index, Object value);

    /** Like {@link #put(int, Object)}, for a field that gets its column's DEFAULT. */
    void putDefault(int index);

    /** Throws an exception that rejects the current record as a bad row. */
    void rejectRow(String reason);
}
