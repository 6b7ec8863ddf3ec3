package io.chsink.flink;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Writes a record's columns explicitly, where matching fields to columns by name is not enough.
 *
 * <pre>{@code
 * public void instrument(DataWriter writer, Order order) {
 *     writer.writeInt64("id", order.getId());
 *     writer.writeString("city", order.getAddress().getCity());
 * }
 * }</pre>
 *
 * @param <T> the record type
 */
@PublicEvolving
public abstract class POJOConvertor<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    final boolean schemaHasDefaults;
    final boolean skipsEmptyRows;

    /** A record for which {@link #instrument} writes nothing becomes a row of DEFAULTs. */
    public POJOConvertor() {
        schemaHasDefaults = true;
        skipsEmptyRows = false;
    }

    /**
     * The official connector's constructor. As there, a record for which {@link #instrument} writes
     * nothing is skipped.
     *
     * @param schemaHasDefaults whether the {@code hasDefault} arguments of {@link
     *     PositionalDataWriter} apply
     */
    public POJOConvertor(boolean schemaHasDefaults) {
        this.schemaHasDefaults = schemaHasDefaults;
        skipsEmptyRows = true;
    }

    /**
     * Writes one row. An exception from this method fails the job, regardless of {@code
     * sink.on-error}.
     */
    public abstract void instrument(DataWriter dataWriter, T input) throws IOException;
}
