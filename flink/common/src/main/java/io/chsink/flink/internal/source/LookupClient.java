package io.chsink.flink.internal.source;

import io.chsink.flink.internal.decode.RowBatch;
import io.chsink.flink.internal.encode.BadRowException;
import io.chsink.flink.internal.encode.Chunk;
import io.chsink.flink.internal.encode.Mapping;
import io.chsink.flink.internal.jni.NativeSource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Finds the rows of many keys with one call of the engine. Not thread-safe. */
final class LookupClient implements AutoCloseable {
    private final int fieldCount;
    private final long[] keyFieldIndexes;
    private final Chunk<RowData> keyChunk;
    private final NativeSource source;

    LookupClient(ReadSpec spec, int[] keyFieldIndexes) throws IOException {
        fieldCount = spec.rowType.getFieldCount();
        this.keyFieldIndexes = IntStream.of(keyFieldIndexes).asLongStream().toArray();
        RowType keyType =
                new RowType(
                        IntStream.of(keyFieldIndexes)
                                .mapToObj(spec.rowType.getFields()::get)
                                .map(
                                        field ->
                                                new RowType.RowField(
                                                        field.getName(),
                                                        field.getType().copy(true)))
                                .collect(Collectors.toList()));
        keyChunk = Mapping.ofRowData(keyType, null).newChunk();
        source = spec.openSource();
    }

    /** Returns the rows of each key, in the order of {@code keys}. */
    List<List<RowData>> lookUpKeys(Collection<RowData> keys) throws IOException {
        List<List<RowData>> results = new ArrayList<>(keys.size());
        for (RowData key : keys) {
            try {
                keyChunk.add(key);
            } catch (BadRowException e) {
                // No stored value equals a string with an unpaired surrogate. NULLs match nothing.
                keyChunk.add(new GenericRowData(keyFieldIndexes.length));
            }
            results.add(new ArrayList<>(1));
        }
        keyChunk.writeTo(
                new Chunk.Target() {
                    @Override
                    public void writeArrow(long schemaAddress, long keysAddress, long unused)
                            throws IOException {
                        byte[][] rows =
                                source.lookUpKeys(keyFieldIndexes, schemaAddress, keysAddress);
                        distributeRows(new RowBatch(rows, fieldCount), results);
                    }

                    @Override
                    public void writeRaw(long dataAddress, long offsetsAddress, int recordCount) {
                        throw new IllegalStateException("Keys are typed rows.");
                    }
                });
        return results;
    }

    private static void distributeRows(RowBatch rows, List<List<RowData>> results) {
        while (rows.hasNext()) {
            // Without the copy, one cached row would retain its whole batch.
            results.get(rows.getNextKeyIndex()).add(rows.next().copy());
        }
    }

    @Override
    public void close() throws IOException {
        keyChunk.close();
        source.close();
    }
}
