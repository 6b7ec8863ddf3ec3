package io.chsink.flink;

import java.io.Serializable;
import java.util.function.Function;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Selects each record's table.
 *
 * @param <T> the record type
 */
@FunctionalInterface
@PublicEvolving
public interface TableSelector<T> extends Function<T, String>, Serializable {

    /**
     * Returns the unquoted name of a table in the config's database, or null for the config's
     * table.
     */
    @Override
    String apply(T record);
}
