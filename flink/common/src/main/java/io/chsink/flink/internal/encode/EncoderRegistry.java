package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.library.Adapter;
import io.chsink.flink.internal.encode.library.Adapters;
import io.chsink.flink.internal.encode.library.ValueType;
import io.chsink.flink.internal.encode.reflect.ApplicationClasses;
import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.encode.reflect.Wrappers;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ContainerEncoders;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.EncoderResolver;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.UnionVector;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ListTypeInfo;
import org.apache.flink.api.java.typeutils.MapTypeInfo;
import org.apache.flink.api.java.typeutils.ObjectArrayTypeInfo;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.api.java.typeutils.TupleTypeInfo;
import org.apache.flink.types.Row;

/**
 * Resolves the encoder of a declared type or of a value. Thread-safe. Each mapping has its own
 * instance, because a static cache would prevent the classes of finished jobs from unloading.
 */
final class EncoderRegistry implements EncoderResolver {
    /** For a declared type that does not determine the class of its values. */
    private static final Encoder ANY =
            new Encoder(context -> new UnionVector(context, null), UnionVector::put);

    private static final Encoder ANY_COLLECTION = ContainerEncoders.forCollection(ANY);
    private static final Encoder ANY_MAP = ContainerEncoders.forMap(ANY, ANY);

    /**
     * A name-based Row has no field order, so as a struct it could fill an unnamed tuple wrongly.
     */
    private static final Encoder NAME_BASED_ROW = ANY_MAP.compose(StructEncoders::toMap);

    /** Keyed by class, or for a Row by its arity or field names. */
    private final Map<Object, Encoder> runtimeEncoders = new ConcurrentHashMap<>();

    private final Map<Class<?>, Optional<UnaryOperator<Object>>> converters =
            new ConcurrentHashMap<>();

    private final Adapters adapters = new Adapters();
    private final ApplicationClasses applicationClasses;

    EncoderRegistry(ApplicationClasses applicationClasses) {
        this.applicationClasses = applicationClasses;
    }

    /** Returns the encoder of top-level records, whose vector is a StructVector. */
    Encoder getRecordEncoder(Class<?> type) {
        UnaryOperator<Object> converter = findConverter(type);
        if (converter instanceof ValueType && ((ValueType) converter).isStruct) {
            return ((ValueType) converter).encoder;
        }
        if (converter instanceof ValueType
                ? ((ValueType) converter).recordWriter != null
                : converter instanceof Adapter) {
            return StructEncoders.forAnyRecord(this);
        }
        if (type == Row.class) {
            return StructEncoders.forUntypedRow();
        }
        if (Map.class.isAssignableFrom(type) || type == Object.class) {
            return StructEncoders.forAnyRecord(this);
        }
        if (ScalarEncoders.findEncoder(type) != null
                || type.isArray()
                || Collection.class.isAssignableFrom(type)
                || converter != null) {
            throw new UnsupportedValueException(
                    "it has no fields to match with columns; wrap it in a Tuple1, or write it with a POJOConvertor");
        }
        return createObjectEncoder(type, new HashSet<>());
    }

    Encoder getRecordEncoder(TypeInformation<?> typeInfo) {
        boolean hasFieldTypes =
                typeInfo instanceof RowTypeInfo || typeInfo instanceof TupleTypeInfo;
        return hasFieldTypes
                ? resolveTypeInformation(typeInfo)
                : getRecordEncoder(typeInfo.getTypeClass());
    }

    @Override
    public boolean tryPutByValue(UnionVector union, Object value) {
        UnaryOperator<Object> converter = findConverter(value.getClass());
        if (converter instanceof Adapter) {
            ((Adapter) converter).getType(value).unionWriter.write(union, value);
        } else if (converter != null) {
            union.putByClass(converter.apply(value));
        } else if (value instanceof Row) {
            Encoder encoder = getRowEncoder((Row) value);
            encoder.writer.write(union.selectChild(encoder), value);
            union.length++;
        } else {
            return false;
        }
        return true;
    }

    @Override
    public Encoder getClassEncoder(Class<?> type) {
        Encoder cached = runtimeEncoders.get(type);
        return cached != null
                ? cached
                : runtimeEncoders.computeIfAbsent(
                        type, unused -> resolveClass(type, new HashSet<>()));
    }

    private Encoder getRowEncoder(Row row) {
        if (row.getFieldNames(false) != null) {
            return NAME_BASED_ROW;
        }
        Set<String> names = StructEncoders.getFieldNames(row);
        Object shape = names == null ? row.getArity() : new ArrayList<>(names);
        return runtimeEncoders.computeIfAbsent(shape, unused -> StructEncoders.forUntypedRow());
    }

    /**
     * Returns the {@link Adapter} of {@code type}, or else {@link Wrappers#findUnwrapper}'s result.
     */
    UnaryOperator<Object> findConverter(Class<?> type) {
        Optional<UnaryOperator<Object>> cached = converters.get(type);
        return (cached != null ? cached : converters.computeIfAbsent(type, this::createConverter))
                .orElse(null);
    }

    private Optional<UnaryOperator<Object>> createConverter(Class<?> type) {
        Adapter adapter = adapters.findAdapter(type);
        return Optional.ofNullable(adapter != null ? adapter : Wrappers.findUnwrapper(type));
    }

    /** Returns the fields of {@code type}. Throws if they are a library's internals. */
    List<Property> getProperties(Class<?> type) {
        List<Property> properties = Property.listProperties(type);
        applicationClasses.checkReadable(type, properties);
        return properties;
    }

    private Encoder resolveTypeInformation(TypeInformation<?> typeInfo) {
        if (typeInfo instanceof RowTypeInfo) {
            RowTypeInfo row = (RowTypeInfo) typeInfo;
            List<Encoder> fields = new ArrayList<>();
            for (TypeInformation<?> type : row.getFieldTypes()) {
                Encoder field = resolveTypeInformation(type);
                fields.add(field == ANY ? null : field);
            }
            return StructEncoders.forTypedRow(row.getFieldNames(), fields);
        } else if (typeInfo instanceof TupleTypeInfo) {
            TupleTypeInfo<?> tuple = (TupleTypeInfo<?>) typeInfo;
            return StructEncoders.forObject(
                    this,
                    tuple.getTypeClass(),
                    Property.listProperties(tuple.getTypeClass()),
                    field ->
                            tuple.hasField(field.name)
                                    ? resolveTypeInformation(tuple.getTypeAt(field.name))
                                    : ANY);
        } else if (typeInfo instanceof ListTypeInfo) {
            return ContainerEncoders.forCollection(
                    resolveTypeInformation(((ListTypeInfo<?>) typeInfo).getElementTypeInfo()));
        } else if (typeInfo instanceof ObjectArrayTypeInfo) {
            return ContainerEncoders.forObjectArray(
                    resolveTypeInformation(
                            ((ObjectArrayTypeInfo<?, ?>) typeInfo).getComponentInfo()));
        } else if (typeInfo instanceof MapTypeInfo) {
            MapTypeInfo<?, ?> map = (MapTypeInfo<?, ?>) typeInfo;
            return ContainerEncoders.forMap(
                    resolveTypeInformation(map.getKeyTypeInfo()),
                    resolveTypeInformation(map.getValueTypeInfo()));
        }
        return resolveDeclaredType(typeInfo.getTypeClass(), new HashSet<>());
    }

    /** {@code enclosingClasses} holds the classes that are being resolved, to detect recursion. */
    private Encoder resolveDeclaredType(Type type, Set<Class<?>> enclosingClasses) {
        if (type instanceof WildcardType) {
            return resolveDeclaredType(((WildcardType) type).getUpperBounds()[0], enclosingClasses);
        } else if (type instanceof GenericArrayType) {
            return ContainerEncoders.forObjectArray(
                    resolveDeclaredType(
                            ((GenericArrayType) type).getGenericComponentType(), enclosingClasses));
        } else if (type instanceof ParameterizedType) {
            return resolveParameterizedType((ParameterizedType) type, enclosingClasses);
        }
        boolean isDetermined =
                type instanceof Class
                        && !enclosingClasses.contains(type)
                        && determinesEncoder((Class<?>) type);
        return isDetermined ? resolveClass((Class<?>) type, enclosingClasses) : ANY;
    }

    private Encoder resolveParameterizedType(
            ParameterizedType type, Set<Class<?>> enclosingClasses) {
        Class<?> rawClass = (Class<?>) type.getRawType();
        Type[] arguments = type.getActualTypeArguments();
        // Outside java.util, the type arguments need not be the item types.
        if (rawClass.getName().startsWith("java.util.")) {
            if (rawClass == Optional.class) {
                Encoder contentEncoder = resolveDeclaredType(arguments[0], enclosingClasses);
                return contentEncoder == ANY
                        ? ANY
                        : contentEncoder.compose(findConverter(rawClass));
            } else if (Collection.class.isAssignableFrom(rawClass) && arguments.length == 1) {
                return ContainerEncoders.forCollection(
                        resolveDeclaredType(arguments[0], enclosingClasses));
            } else if (Map.class.isAssignableFrom(rawClass)) {
                return ContainerEncoders.forMap(
                        resolveDeclaredType(arguments[0], enclosingClasses),
                        resolveDeclaredType(arguments[1], enclosingClasses));
            }
        }
        return resolveDeclaredType(rawClass, enclosingClasses);
    }

    /** Whether one encoder can write every value that a field declared as {@code type} can hold. */
    private boolean determinesEncoder(Class<?> type) {
        if (findConverter(type) instanceof ValueType) {
            return true;
        }
        // A java.util.Date may be a date, a time of day or an instant, depending on its subclass.
        if (type == Object.class
                || type == Date.class
                || type == Row.class
                || findConverter(type) != null) {
            return false;
        }
        return !Modifier.isAbstract(type.getModifiers())
                || type.isArray()
                || ScalarEncoders.findEncoder(type) != null
                || Collection.class.isAssignableFrom(type)
                || Map.class.isAssignableFrom(type);
    }

    private Encoder resolveClass(Class<?> type, Set<Class<?>> enclosingClasses) {
        Encoder scalarEncoder = ScalarEncoders.findEncoder(type);
        if (findConverter(type) instanceof ValueType) {
            return ((ValueType) findConverter(type)).encoder;
        } else if (scalarEncoder != null) {
            return scalarEncoder;
        } else if (type.isArray()) {
            Class<?> itemClass = type.getComponentType();
            return itemClass.isPrimitive()
                    ? ContainerEncoders.forPrimitiveArray(type)
                    : ContainerEncoders.forObjectArray(
                            resolveDeclaredType(itemClass, enclosingClasses));
        } else if (Collection.class.isAssignableFrom(type)) {
            return ANY_COLLECTION;
        } else if (Map.class.isAssignableFrom(type)) {
            return ANY_MAP;
        }
        return createObjectEncoder(type, enclosingClasses);
    }

    private Encoder createObjectEncoder(Class<?> type, Set<Class<?>> enclosingClasses) {
        enclosingClasses.add(type);
        Encoder encoder =
                StructEncoders.forObject(
                        this,
                        type,
                        getProperties(type),
                        field -> resolveDeclaredType(field.type, enclosingClasses));
        enclosingClasses.remove(type);
        return encoder;
    }
}
