package io.chsink.flink;

import io.chsink.flink.internal.vector.Fields;
import java.io.IOException;

/** Runs a {@link POJOConvertor} for one chunk. */
final class POJOConvertorWriter<T> implements Fields.Writer<T> {
    private final POJOConvertor<T> convertor;
    private final DataWriter writer;

    POJOConvertorWriter(
            POJOConvertor<T> convertor, Fields fields, OfficialConversions conversions) {
        this.convertor = convertor;
        writer = new DataWriter(fields, conversions, convertor.schemaHasDefaults);
    }

    @Override
    public void write(T record) throws IOException {
        writer.beginRow();
        convertor.instrument(writer, record);
        writer.checkValueCount();
    }

    @Override
    public boolean skipsEmptyRows() {
        return convertor.skipsEmptyRows;
    }
}
