package io.chsink.flink;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Maps a record through a map of its values, as in the official connector's 0.2.0 release. New code
 * is faster with the automatic mapping or a {@link POJOConvertor}.
 *
 * @param <T> the record type
 */
@PublicEvolving
public abstract class DataMapper<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Fills an empty map. A bound key that it omits is NULL. */
    public abstract void toMap(T input, Map<String, Object> map);

    /** Returns the binding of each map key to its column. */
    public abstract List<ColumnBinding> bindings();
}
