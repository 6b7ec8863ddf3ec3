package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/**
 * The fields of a struct that are added at run time, as records name them. A record may omit any of
 * them; a field is padded with DEFAULT markers when it is next accessed.
 */
public final class DynamicFields implements Fields {
    /**
     * Up to this many fields are retained across chunks, because the engine batches rows by field
     * set.
     */
    private static final int MAX_RETAINED_FIELDS = 4096;

    private static final int BEFORE_CHUNK = -1;

    private static final class Field extends UnionVector {
        final String name;
        final int index;
        final boolean isPositional;

        /** The row of the current chunk that added this field, or BEFORE_CHUNK. */
        int firstRowIndex;

        Field(
                VectorContext context,
                Encoder declaredEncoder,
                String name,
                int index,
                boolean isPositional) {
            super(context, declaredEncoder);
            this.name = name;
            this.index = index;
            this.isPositional = isPositional;
        }
    }

    private final VectorContext context;
    private final StructVector struct;
    private final Map<String, Field> fieldsByName = new HashMap<>();
    private Field[] fields = new Field[1]; // null-terminated
    private int fieldCount;
    private int declaredCount;

    /** Records usually name their fields in the same order, so this field is tried first. */
    private int nextFieldIndex;

    /** Never read. Storing it keeps the JIT compiler from removing the loads of a prefetch. */
    public int prefetchChecksum;

    DynamicFields(VectorContext context, StructVector struct) {
        this.context = context;
        this.struct = struct;
    }

    @Override
    public void declare(String name) {
        if (fieldsByName.containsKey(name)) {
            throw new IllegalArgumentException("The column " + name + " is bound twice.");
        }
        declare(name, null, false);
    }

    public void declare(String name, Encoder encoderOrNull, boolean isPositional) {
        addField(name, encoderOrNull, isPositional).firstRowIndex = BEFORE_CHUNK;
        declaredCount = fieldCount;
    }

    @Override
    public void putBoolean(String name, boolean value) {
        selectField(name).addBoolean(value);
    }

    @Override
    public void putLong(String name, long value) {
        selectField(name).addLong(value);
    }

    @Override
    public void putFloat(String name, float value) {
        UnionVector field = selectField(name);
        ((FixedVector) field.selectChild(ScalarEncoders.FLOAT)).add(value);
        field.length++;
    }

    @Override
    public void putDouble(String name, double value) {
        selectField(name).addDouble(value);
    }

    @Override
    public void putText(String name, CharSequence value) {
        putText(name, ScalarEncoders.TEXT, value);
    }

    @Override
    public void putJson(String name, CharSequence document) {
        putText(name, ScalarEncoders.JSON, document);
    }

    @Override
    public void putDecimal(String name, BigDecimal value) {
        UnionVector field = selectField(name);
        BytesVector child = (BytesVector) field.selectChild(ScalarEncoders.DECIMAL);
        if (value == null) {
            child.addNull();
        } else {
            child.addDecimal(value);
        }
        field.length++;
    }

    @Override
    public void putInstant(String name, Instant value) {
        UnionVector field = selectField(name);
        ScalarEncoders.addInstant((FixedVector) field.selectChild(ScalarEncoders.INSTANT), value);
        field.length++;
    }

    @Override
    public void putUuid(String name, UUID value) {
        UnionVector field = selectField(name);
        FixedVector child = (FixedVector) field.selectChild(ScalarEncoders.UUID_BYTES);
        if (value == null) {
            child.addNull();
        } else {
            ScalarEncoders.addUuid(child, value);
        }
        field.length++;
    }

    @Override
    public void rejectRow(String reason) {
        throw createRowError(reason);
    }

    private void putText(String name, Encoder encoder, CharSequence value) {
        UnionVector field = selectField(name);
        BytesVector child = (BytesVector) field.selectChild(encoder);
        if (value == null) {
            child.addNull();
        } else {
            child.addText(value.toString());
        }
        field.length++;
    }

    @Override
    public void put(String name, Object value) {
        putAtomically(selectField(name), value);
    }

    private void putAtomically(UnionVector field, Object value) {
        try {
            field.put(value);
        } catch (RuntimeException e) {
            // The user's convertor may catch the exception and continue with the row.
            field.truncate(struct.length);
            throw e;
        }
    }

    /** Puts the field that was declared at {@code index}, or else a positional field. */
    @Override
    public void put(int index, Object value) {
        putAtomically(enterFieldAt(index), value);
    }

    @Override
    public void putDefault(int index) {
        enterFieldAt(index).addPlaceholder();
    }

    /** Whether no field of the current row has been put. */
    public boolean isRowEmpty() {
        return nextFieldIndex == 0;
    }

    private Field enterFieldAt(int index) {
        boolean exists = index < declaredCount || index < fieldCount && fields[index].isPositional;
        return enterField(exists ? fields[index] : addField("f" + index, null, true));
    }

    public void putAll(Map<?, ?> values) {
        for (Map.Entry<?, ?> entry : values.entrySet()) {
            Object key = entry.getKey();
            if (!(key instanceof String || key instanceof CharSequence)) {
                throw createRowError(
                        "the map's keys are column names and must be strings, but one is "
                                + (key == null ? "null" : "a " + key.getClass().getName()));
            }
            put(key.toString(), entry.getValue());
        }
    }

    /** Returns the vector to which the caller must add one value for the current row. */
    public UnionVector selectField(String name) {
        // Compares by identity: most names are constants, and an inlined String.equals would
        // bloat every caller.
        Field expected = fields[nextFieldIndex];
        if (expected != null && expected.name == name && expected.length == struct.length) {
            nextFieldIndex++;
            return expected;
        }
        return enterField(findOrAddField(name, expected));
    }

    private Field findOrAddField(String name, Field expected) {
        if (expected != null && expected.name.equals(name)) {
            return expected;
        }
        Field field = fieldsByName.get(name);
        return field != null ? field : addField(name, null, false);
    }

    private Field enterField(Field field) {
        nextFieldIndex = field.index + 1;
        if (field.length != struct.length) {
            padWithDefaults(field);
        }
        return field;
    }

    private void padWithDefaults(Field field) {
        if (field.length > struct.length) {
            throw new UnsupportedValueException("the field is written twice in one row");
        }
        while (field.length < struct.length) {
            field.addPlaceholder();
        }
    }

    private Field addField(String name, Encoder encoder, boolean isPositional) {
        if (name == null || !ArrowExport.isValidFieldName(name)) {
            throw createRowError(
                    "a column's name is null or empty, or has a NUL or half a surrogate pair");
        }
        if (!struct.acceptsField(isPositional)
                || fieldCount > 0 && fields[0].isPositional != isPositional) {
            throw createRowError("records with field names are mixed with records without them");
        }
        if (fieldCount + 1 == fields.length) {
            fields = Arrays.copyOf(fields, 2 * fields.length);
        }
        Field field = new Field(context, encoder, name, fieldCount, isPositional);
        field.firstRowIndex = struct.length;
        fields[fieldCount++] = field;
        fieldsByName.put(name, field);
        return field;
    }

    /** Returns an error for the whole row, whose message will name no field. */
    public UnsupportedValueException createRowError(String reason) {
        nextFieldIndex = 0;
        return new UnsupportedValueException(reason);
    }

    /** Returns the number of fields. */
    int endRow() {
        nextFieldIndex = 0;
        return fieldCount;
    }

    String getCurrentFieldName() {
        return nextFieldIndex == 0 ? null : fields[nextFieldIndex - 1].name;
    }

    void truncate(int newLength) {
        while (fieldCount > 0 && fields[fieldCount - 1].firstRowIndex >= newLength) {
            removeLastField();
        }
        for (int i = 0; i < fieldCount; i++) {
            fields[i].truncate(newLength);
        }
        nextFieldIndex = 0;
    }

    void clear(boolean shouldFree) {
        if (fieldCount > MAX_RETAINED_FIELDS) {
            while (fieldCount > declaredCount) {
                removeLastField();
            }
        }
        for (int i = 0; i < fieldCount; i++) {
            fields[i].clear(shouldFree);
            fields[i].firstRowIndex = BEFORE_CHUNK;
        }
    }

    private void removeLastField() {
        Field field = fields[--fieldCount];
        fields[fieldCount] = null;
        fieldsByName.remove(field.name);
        field.clear(true);
    }

    void export(ArrowExport exporter, ArrowExport.Node parent) {
        for (int i = 0; i < fieldCount; i++) {
            padWithDefaults(fields[i]);
            parent.addChild(
                    fields[i].isPositional ? "" : fields[i].name, fields[i].export(exporter));
        }
    }
}
