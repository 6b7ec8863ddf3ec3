package io.chsink.flink;

import io.chsink.flink.internal.vector.Fields;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Runs a {@link DataMapper} for one chunk. */
final class DataMapperWriter<T> implements Fields.Writer<T> {
    private final DataMapper<T> mapper;
    private final Fields fields;
    private final ColumnBinding[] bindings;
    private final List<UnaryOperator<Object>> bindingConversions = new ArrayList<>();
    private final Map<String, Object> values = new HashMap<>();

    DataMapperWriter(DataMapper<T> mapper, Fields fields, OfficialConversions conversions) {
        this.mapper = mapper;
        this.fields = fields;
        bindings = mapper.bindings().toArray(new ColumnBinding[0]);
        for (ColumnBinding binding : bindings) {
            fields.declare(binding.columnName);
            bindingConversions.add(conversions.forColumn(binding.column.getOriginalTypeName()));
        }
    }

    @Override
    public void write(T record) {
        try {
            mapper.toMap(record, values);
            for (int i = 0; i < bindings.length; i++) {
                Object value = values.get(bindings[i].mapKey);
                fields.put(bindings[i].columnName, bindingConversions.get(i).apply(value));
            }
        } finally {
            values.clear();
        }
    }
}
