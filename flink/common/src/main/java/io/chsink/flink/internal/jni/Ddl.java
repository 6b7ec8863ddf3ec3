package io.chsink.flink.internal.jni;

import org.apache.flink.annotation.Internal;

/** The constants of chsink_ddl, in the same order. */
@Internal
public enum Ddl {
    CREATE_DATABASE,
    CREATE_TABLE,
    ADD_COLUMNS,
    DROP_COLUMNS,
    TRUNCATE_TABLE,
    DROP_TABLE,
    DROP_DATABASE
}
