package io.chsink.flink.rows;

import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.types.RowKind;

/**
 * Encloses {@link RowKindExtractor}. Compiled jobs link against that interface's binary name, so
 * this type cannot move.
 */
@PublicEvolving
public interface Mapping {
    /**
     * Gives the change that a record represents. It is the parameter type of {@code
     * ClickHouseAsyncSinkBuilder.setRowKindExtractor}.
     *
     * @param <T> the record type
     */
    @FunctionalInterface
    interface RowKindExtractor<T> extends Serializable {
        /** Returns the record's kind, never null. It may be called several times for one record. */
        RowKind rowKind(T record);
    }
}
