package io.chsink.flink.internal.encode;

/** Maps the fields of a record to the columns of a key. Key index -1 means not in the key. */
public interface KeyFields {
    int getColumnCount();

    int findKeyIndex(String fieldName);

    /** For a record with {@code fieldCount} fields that have no names. */
    int findKeyIndex(int fieldIndex, int fieldCount);
}
