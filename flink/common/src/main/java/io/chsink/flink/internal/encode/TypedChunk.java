package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.Fields;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.IOException;
import java.util.function.Function;

/** A chunk of typed records, as the rows of an Arrow record batch. */
final class TypedChunk<T> extends VectorChunk<T, StructVector> {
    private final Fields.Writer<T> writer;
    private final Mapping.RowKindExtractor<? super T> rowKindExtractor;
    private final Function<T, Object> javaValueConverter;
    private final EncoderRegistry registry;
    private final FixedVector rowKinds;

    /** Set by {@link #addBadRow} if the next export is a description instead of rows; else null. */
    private Object descriptionTree;

    /**
     * {@code writer} must end each row. {@code javaValueConverter} prepares a bad row for its
     * description.
     */
    TypedChunk(
            VectorContext context,
            StructVector root,
            Fields.Writer<T> writer,
            Mapping.RowKindExtractor<? super T> rowKindExtractorOrNull,
            Function<T, Object> javaValueConverter,
            EncoderRegistry registry) {
        super(context, root);
        this.writer = writer;
        this.javaValueConverter = javaValueConverter;
        this.registry = registry;
        rowKindExtractor = rowKindExtractorOrNull;
        rowKinds = (FixedVector) ScalarEncoders.BYTE.newVector(context);
    }

    @Override
    void appendRecord(T record) throws IOException {
        if (rowKindExtractor != null) {
            rowKinds.add(rowKindExtractor.extractRowKind(record).toByteValue());
        }
        writer.write(record);
    }

    @Override
    void exportRows(Target target) throws IOException {
        if (descriptionTree != null) {
            RecordDescription.writeTree(descriptionTree, registry, target);
            return;
        }
        try (ArrowExport exporter = new ArrowExport()) {
            ArrowExport.Node batch = root.export(exporter);
            target.writeArrow(
                    batch.exportSchema(),
                    batch.exportArray(),
                    rowKindExtractor == null ? 0 : rowKinds.slots.getAddress());
        }
    }

    @Override
    BadRowException createBadRowException(T record, UnsupportedValueException error) {
        String fieldName = root.getCurrentFieldName();
        String reason = (fieldName == null ? error : error.withFieldName(fieldName)).getMessage();
        return new BadRowException(reason, "null");
    }

    @Override
    public boolean addBadRow(T record) {
        context.chunkState.allowsUnpairedSurrogates = true;
        try {
            add(record);
            return true;
        } catch (BadRowException e) {
            descriptionTree =
                    record == null
                            ? null
                            : RecordDescription.createTree(
                                    javaValueConverter.apply(record), registry);
            return descriptionTree != null;
        } finally {
            context.chunkState.allowsUnpairedSurrogates = false;
        }
    }

    @Override
    void rollBack(int rowCount) {
        rowKinds.truncate(Math.min(rowCount, rowKinds.length));
        super.rollBack(rowCount);
    }

    @Override
    void clear(boolean shouldFree) {
        descriptionTree = null;
        rowKinds.clear(shouldFree);
        super.clear(shouldFree);
    }
}
