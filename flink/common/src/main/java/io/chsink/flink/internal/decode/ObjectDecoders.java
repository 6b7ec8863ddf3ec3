package io.chsink.flink.internal.decode;

import static java.lang.invoke.MethodType.methodType;

import io.chsink.flink.internal.encode.reflect.Property;
import io.chsink.flink.internal.encode.reflect.Reflection;
import io.chsink.flink.internal.encode.reflect.Unrolling;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ListTypeInfo;
import org.apache.flink.api.java.typeutils.MapTypeInfo;
import org.apache.flink.api.java.typeutils.ObjectArrayTypeInfo;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.RowUtils;

/** Creates the decoders of POJOs, records, Rows and containers. */
final class ObjectDecoders {
    /** The classes whose fields are being resolved, to detect recursion. */
    private final Set<Class<?>> enclosingClasses = new HashSet<>();

    Decoder createDecoder(TypeInformation<?> type) {
        if (type instanceof RowTypeInfo) {
            return createRowDecoder((RowTypeInfo) type);
        } else if (type instanceof ListTypeInfo) {
            return createListDecoder(createDecoder(((ListTypeInfo<?>) type).getElementTypeInfo()));
        } else if (type instanceof MapTypeInfo) {
            MapTypeInfo<?, ?> map = (MapTypeInfo<?, ?>) type;
            return createMapDecoder(
                    createDecoder(map.getKeyTypeInfo()), createDecoder(map.getValueTypeInfo()));
        } else if (type instanceof ObjectArrayTypeInfo) {
            TypeInformation<?> element = ((ObjectArrayTypeInfo<?, ?>) type).getComponentInfo();
            return createArrayDecoder(element.getTypeClass(), createDecoder(element));
        }
        return createDecoder(type.getTypeClass());
    }

    Decoder createDecoder(Type type) {
        if (type instanceof ParameterizedType) {
            return createContainerDecoder((ParameterizedType) type);
        }
        if (!(type instanceof Class)) {
            throw createUnsupportedError(type, "declare a concrete type");
        }
        Class<?> rawType = (Class<?>) type;
        Decoder scalar = ScalarDecoders.findDecoder(rawType);
        if (scalar != null) {
            return scalar;
        }
        Class<?> elementType = rawType.getComponentType();
        return elementType != null
                ? createArrayDecoder(elementType, createDecoder(elementType))
                : createClassDecoder(rawType);
    }

    private Decoder createContainerDecoder(ParameterizedType type) {
        Class<?> rawType = (Class<?>) type.getRawType();
        Type[] arguments = type.getActualTypeArguments();
        if (rawType == Optional.class) {
            return createDecoder(arguments[0]).wrap(Optional::ofNullable);
        } else if (rawType.isAssignableFrom(ArrayList.class)) {
            return createListDecoder(createDecoder(arguments[0]));
        } else if (rawType.isAssignableFrom(LinkedHashSet.class)) {
            return createCollectionDecoder(
                    createDecoder(arguments[0]), size -> new LinkedHashSet<>());
        } else if (rawType.isAssignableFrom(LinkedHashMap.class)) {
            return createMapDecoder(createDecoder(arguments[0]), createDecoder(arguments[1]));
        }
        throw createUnsupportedError(type, "the generic types are List, Set, Map and Optional");
    }

    private static Decoder createListDecoder(Decoder element) {
        return createCollectionDecoder(element, ArrayList::new);
    }

    private static Decoder createArrayDecoder(Class<?> elementClass, Decoder element) {
        // Array.set is a slow native method.
        MethodHandle setter =
                MethodHandles.arrayElementSetter(Array.newInstance(elementClass, 0).getClass())
                        .asType(methodType(void.class, Object.class, int.class, Object.class));
        Decoder.ElementReader reader = element.createElementReader();
        return new Decoder(
                new ArrayType(element.type),
                ArrayData.class,
                data -> {
                    Object array = Array.newInstance(elementClass, data.size());
                    try {
                        for (int i = 0; i < data.size(); i++) {
                            setter.invokeExact(array, i, reader.readElement(data, i));
                        }
                    } catch (Throwable e) {
                        throw Unrolling.toUnchecked(e);
                    }
                    return array;
                });
    }

    /** {@code factory} receives the number of elements. */
    private static Decoder createCollectionDecoder(
            Decoder element, IntFunction<Collection<Object>> factory) {
        Decoder.ElementReader reader = element.createElementReader();
        return new Decoder(
                new ArrayType(element.type),
                ArrayData.class,
                data -> {
                    Collection<Object> items = factory.apply(data.size());
                    for (int i = 0; i < data.size(); i++) {
                        items.add(reader.readElement(data, i));
                    }
                    return items;
                });
    }

    private static Decoder createMapDecoder(Decoder key, Decoder value) {
        Decoder.ElementReader keyReader = key.createElementReader();
        Decoder.ElementReader valueReader = value.createElementReader();
        return new Decoder(
                new MapType(key.type, value.type),
                MapData.class,
                data -> {
                    ArrayData keys = data.keyArray();
                    ArrayData values = data.valueArray();
                    Map<Object, Object> map = new LinkedHashMap<>();
                    for (int i = 0; i < keys.size(); i++) {
                        Object keyValue = keyReader.readElement(keys, i);
                        // ClickHouse allows a repeated key, and its m[key] returns the first value.
                        if (!map.containsKey(keyValue)) {
                            map.put(keyValue, valueReader.readElement(values, i));
                        }
                    }
                    return map;
                });
    }

    private Decoder createRowDecoder(RowTypeInfo type) {
        LinkedHashMap<String, Integer> indexes = new LinkedHashMap<>();
        List<Decoder> fields = new ArrayList<>();
        for (String name : type.getFieldNames()) {
            indexes.put(name, fields.size());
            fields.add(createDecoder(type.getTypeAt(fields.size())));
        }
        return new StructDecoders(type.getFieldNames(), fields)
                .createWithFactory(
                        values ->
                                RowUtils.createRowWithNamedPositions(
                                        RowKind.INSERT, values, indexes));
    }

    private Decoder createClassDecoder(Class<?> type) {
        if (Property.isJdkClass(type) || Modifier.isAbstract(type.getModifiers())) {
            throw createUnsupportedError(type, "declare a supported, concrete type");
        }
        if (type == Row.class) {
            throw createUnsupportedError(type, "use ClickHouseSource.forRows with a RowTypeInfo");
        }
        if (!enclosingClasses.add(type)) {
            throw createUnsupportedError(type, "it contains itself");
        }
        try {
            List<Property> properties = Property.listProperties(type);
            if (properties.isEmpty()) {
                throw createUnsupportedError(type, "it has no fields");
            }
            return createPropertiesDecoder(type, properties);
        } catch (UnsupportedValueException e) {
            throw createUnsupportedError(type, "its fields are not accessible");
        } catch (ReflectiveOperationException e) {
            throw createUnsupportedError(
                    type, "make it a record, or give it a constructor without parameters");
        } finally {
            enclosingClasses.remove(type);
        }
    }

    private Decoder createPropertiesDecoder(Class<?> type, List<Property> properties)
            throws ReflectiveOperationException {
        StructDecoders struct =
                new StructDecoders(
                        properties.stream().map(property -> property.name).toArray(String[]::new),
                        properties.stream()
                                .map(property -> createDecoder(property.type))
                                .collect(Collectors.toList()));
        Field[] fields = new Field[properties.size()];
        Arrays.setAll(fields, i -> findField(type, properties.get(i).name));
        // Only these classes guarantee that a constructor takes the fields in their order.
        if (Reflection.findAncestor(
                        type, other -> other.getName().matches("java.lang.Record|scala.Product"))
                != null) {
            Constructor<?> constructor =
                    type.getDeclaredConstructor(
                            Arrays.stream(fields).map(Field::getType).toArray(Class<?>[]::new));
            constructor.setAccessible(true);
            return struct.createWithFactory(constructor::newInstance);
        }
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        Field.setAccessible(fields, true);
        return struct.createWithSetters(constructor, fields);
    }

    private static Field findField(Class<?> type, String name) {
        return Arrays.stream(type.getDeclaredFields())
                .filter(field -> field.getName().equals(name))
                .findAny()
                .orElseGet(() -> findField(type.getSuperclass(), name));
    }

    private static IllegalArgumentException createUnsupportedError(Type type, String reason) {
        return new IllegalArgumentException(
                type.getTypeName() + " cannot be read; " + reason + ".");
    }
}
