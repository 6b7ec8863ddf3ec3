package io.chsink.flink.internal.jni;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingConsumer;

/** The Java form of chsink_layout_callback, which chsink.h documents. */
@Internal
public interface LayoutResolver {
    /**
     * Passes the layout to use to {@code receiver}; returns whether another deployment saved it.
     */
    boolean resolveLayout(
            String table, String proposed, ThrowingConsumer<String, IOException> receiver)
            throws IOException;
}
