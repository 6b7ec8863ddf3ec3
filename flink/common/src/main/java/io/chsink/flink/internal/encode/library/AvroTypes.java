package io.chsink.flink.internal.encode.library;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ScalarEncoders;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The adapter of Avro: generic and specific records, and the other values that carry a schema. */
final class AvroTypes {
    /** The constants of Avro's Schema.Type. */
    private enum Kind {
        RECORD,
        ENUM,
        ARRAY,
        MAP,
        UNION,
        FIXED,
        STRING,
        BYTES,
        INT,
        LONG,
        FLOAT,
        DOUBLE,
        BOOLEAN,
        NULL
    }

    private final Class<?> containerClass;
    private final UnaryOperator<Object> schemaGetter;
    private final MethodHandle fieldGetter;
    private final UnaryOperator<Object> fixedBytesGetter;
    private final ValueType stringType;
    private final SchemaCache schemas = new SchemaCache(this::createType);

    /** {@code containerClass} is GenericContainer. */
    AvroTypes(Class<?> containerClass) {
        this.containerClass = containerClass;
        schemaGetter = Getters.createGetter(containerClass, "getSchema");
        Class<?> recordClass = Reflection.loadSibling(containerClass, "IndexedRecord");
        fieldGetter = createFieldGetter(recordClass);
        fixedBytesGetter =
                Getters.createGetter(
                        Reflection.loadSibling(containerClass, "GenericFixed"), "bytes");
        Class<?> schemaClass = Reflection.findMethod(containerClass, "getSchema").getReturnType();
        stringType = AvroScalars.createStringType(Reflection.loadSibling(schemaClass, "util.Utf8"));
    }

    /**
     * A call in a method handle has no type profile, so the JIT compiler would not inline {@code
     * IndexedRecord.get}. The handle therefore tests for the usual implementation.
     */
    private static MethodHandle createFieldGetter(Class<?> recordInterface) {
        Class<?> genericClass = Reflection.loadSibling(recordInterface, "GenericData$Record");
        MethodType type = MethodType.methodType(Object.class, Object.class, int.class);
        return MethodHandles.guardWithTest(
                Reflection.getHandle(Class.class, "isInstance", Object.class).bindTo(genericClass),
                Reflection.getHandle(genericClass, "get", int.class).asType(type),
                Reflection.getHandle(recordInterface, "get", int.class).asType(type));
    }

    /** A generated class has one schema, which is known before its first record. */
    Adapter createAdapter(Class<?> type) {
        if (Reflection.findMethod(type, "getClassSchema") != null) {
            return schemas.getType(Reflection.invokeStatic(type, "getClassSchema"));
        }
        // HotSpot caches one successful interface cast for each class. The field getters need that
        // entry, so the schema is read through the class and not through GenericContainer.
        UnaryOperator<Object> getter = Getters.createGetter(type, "getSchema");
        return value -> {
            Object schema = getter.apply(value);
            if (schema == null) {
                throw new UnsupportedValueException(
                        "the " + type.getName() + " has no Avro schema");
            }
            return schemas.getType(schema);
        };
    }

    private static Kind getKind(Object schema) {
        return Kind.valueOf(Reflection.<Enum<?>>invoke(schema, "getType").name());
    }

    private ValueType getFieldType(Object schema) {
        if (getKind(schema) != Kind.RECORD) {
            return createType(schema);
        }
        Class<?> container = containerClass;
        UnaryOperator<Object> getter = schemaGetter;
        return schemas.getNestedType(
                schema, value -> container.isInstance(value) && getter.apply(value) == schema);
    }

    private ValueType createType(Object schema) {
        switch (getKind(schema)) {
            case RECORD:
                return createRecordType(schema);
            case ENUM:
                return createEnumType(Reflection.invoke(schema, "getEnumSymbols"));
            case ARRAY:
                return ValueType.ofList(getFieldType(Reflection.invoke(schema, "getElementType")));
            case MAP:
                return ValueType.ofMap(
                        getStringType(schema, "java-key-class"),
                        getFieldType(Reflection.invoke(schema, "getValueType")));
            case UNION:
                return createUnionType(Reflection.invoke(schema, "getTypes"));
            case FIXED:
                return AvroLogicalTypes.resolveFixed(schema, containerClass, fixedBytesGetter);
            case STRING:
                return AvroLogicalTypes.resolveString(schema, getStringType(schema, "java-class"));
            case BYTES:
                return AvroLogicalTypes.resolveBytes(schema);
            case INT:
                return AvroLogicalTypes.resolveInteger(schema, AvroScalars.INT);
            case LONG:
                return AvroLogicalTypes.resolveInteger(schema, AvroScalars.LONG);
            case FLOAT:
                return AvroScalars.FLOAT;
            case DOUBLE:
                return AvroScalars.DOUBLE;
            case BOOLEAN:
                return AvroScalars.BOOLEAN;
            default:
                return ValueType.BY_CLASS;
        }
    }

    /**
     * If {@code classProperty} is set, values are of that class, and toString returns the string.
     */
    private ValueType getStringType(Object schema, String classProperty) {
        return Reflection.invoke(schema, "getProp", classProperty) == null
                ? stringType
                : AvroScalars.STRINGABLE;
    }

    private ValueType createRecordType(Object schema) {
        RecordFields fields = new RecordFields();
        for (Object field : Reflection.<List<?>>invoke(schema, "getFields")) {
            int index = Reflection.<Integer>invoke(field, "pos");
            fields.add(
                    Reflection.invoke(field, "name"),
                    MethodHandles.insertArguments(fieldGetter, 1, index),
                    getFieldType(Reflection.invoke(field, "schema")));
        }
        return fields.createType();
    }

    /** Avro appends '$' to the name of a generated constant whose symbol is a Java keyword. */
    private static ValueType createEnumType(List<String> symbols) {
        return ValueType.ofConverted(
                ScalarEncoders.TEXT,
                value -> {
                    String name = value.toString();
                    return value instanceof Enum && name.endsWith("$")
                            ? symbols.get(((Enum<?>) value).ordinal())
                            : name;
                });
    }

    private ValueType createUnionType(List<?> allBranches) {
        List<?> branches =
                allBranches.stream()
                        .filter(branch -> getKind(branch) != Kind.NULL)
                        .collect(Collectors.toList());
        if (branches.size() == 1) {
            return getFieldType(branches.get(0));
        }
        Map<Kind, ValueType> types = new EnumMap<>(Kind.class);
        for (Object branch : branches) {
            types.put(getKind(branch), getFieldType(branch));
        }
        return ValueType.ofUnion(
                null,
                (union, value) -> selectBranch(types, value).unionWriter.write(union, value),
                value -> selectBranch(types, value).toJava(value));
    }

    /**
     * A union has at most one branch of each kind below. Records, enums and fixed values carry
     * their own schema, and the class of a converted value shows its logical type.
     */
    private static ValueType selectBranch(Map<Kind, ValueType> types, Object value) {
        Kind kind = null;
        if (value instanceof Integer) {
            kind = types.containsKey(Kind.INT) ? Kind.INT : Kind.LONG;
        } else if (value instanceof Long) {
            kind = Kind.LONG;
        } else if (value instanceof CharSequence) {
            kind = Kind.STRING;
        } else if (value instanceof ByteBuffer) {
            kind = Kind.BYTES;
        } else if (value instanceof Collection) {
            kind = Kind.ARRAY;
        } else if (value instanceof Map) {
            kind = Kind.MAP;
        }
        return types.getOrDefault(kind, ValueType.BY_CLASS);
    }
}
