package io.chsink.flink.internal.encode.reflect;

import static io.chsink.flink.internal.encode.reflect.Unrolling.findVirtualMethod;
import static io.chsink.flink.internal.encode.reflect.Unrolling.toUnchecked;
import static java.lang.invoke.MethodType.methodType;

import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.RowLayout;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.UnionVector;
import io.chsink.flink.internal.vector.Vector;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Writes all fields of a record through the composed method handles of {@link Unrolling}. */
public final class UnrolledWriter {
    /** The type of a step, which puts one field of the record into the struct. */
    private static final MethodType STEP_TYPE =
            methodType(void.class, StructVector.class, Object.class);

    private static final MethodHandle WRITE =
            findVirtualMethod(
                    Encoder.Writer.class, "write", STEP_TYPE.changeParameterType(0, Vector.class));
    private static final MethodHandle SELECT_CHILD =
            findVirtualMethod(
                    StructVector.class, "selectChild", methodType(Vector.class, int.class));
    private static final MethodHandle SELECT_DYNAMIC_FIELD =
            findVirtualMethod(
                    StructVector.class,
                    "selectDynamicField",
                    methodType(Vector.class, String.class));
    private static final MethodHandle STAGE_TEXT =
            findVirtualMethod(
                    StructVector.class,
                    "stageText",
                    methodType(void.class, int.class, int.class, String.class));
    private static final MethodHandle ADD_NULL =
            MethodHandles.dropArguments(
                    findVirtualMethod(Vector.class, "addNull", methodType(void.class)),
                    1,
                    Object.class);
    private static final MethodHandle IS_NULL =
            MethodHandles.dropArguments(
                    findVirtualMethod(
                                    Predicate.class,
                                    "test",
                                    methodType(boolean.class, Object.class))
                            .bindTo((Predicate<Object>) Objects::isNull),
                    0,
                    Vector.class);

    private final MethodHandle[] groups;

    public UnrolledWriter(List<MethodHandle> steps) {
        groups = Unrolling.groupSteps(steps);
    }

    /** Returns a writer that calls each of {@code writers} in order. */
    public static <T> Encoder.Writer<StructVector, T> combineWriters(
            List<Encoder.Writer<StructVector, T>> writers) {
        List<BiConsumer<StructVector, T>> steps = new ArrayList<>();
        writers.forEach(writer -> steps.add(writer::write));
        return Unrolling.combineConsumers(steps)::accept;
    }

    /**
     * Writes each getter's result with its encoder, and assigns the fields' slots in {@code
     * layout}.
     */
    public static UnrolledWriter fromGetters(
            List<MethodHandle> getters, List<Encoder> encoders, RowLayout layout) {
        List<MethodHandle> steps = new ArrayList<>();
        List<MethodHandle> textSteps = new ArrayList<>();
        for (int i = 0; i < getters.size(); i++) {
            Encoder encoder = encoders.get(i);
            if (getters.get(i).type().returnType().isPrimitive()) {
                layout.markNonNull(i);
            }
            (encoder == ScalarEncoders.TEXT ? textSteps : steps)
                    .add(createFixedFieldStep(getters.get(i), encoder, i, layout));
        }
        // Each string causes a cache miss, and only adjacent misses overlap.
        steps.addAll(textSteps);
        return new UnrolledWriter(steps);
    }

    /** Returns a step that adds the result of {@code getter} to the dynamic field {@code name}. */
    public static MethodHandle createDynamicFieldStep(
            String name, MethodHandle getter, Encoder.Writer<UnionVector, Object> writer) {
        MethodHandle write = MethodHandles.guardWithTest(IS_NULL, ADD_NULL, WRITE.bindTo(writer));
        // The field is selected first, so that an error in the getter names it.
        return MethodHandles.filterArguments(
                MethodHandles.filterArguments(
                        write, 1, getter.asType(methodType(Object.class, Object.class))),
                0,
                MethodHandles.insertArguments(SELECT_DYNAMIC_FIELD, 1, name));
    }

    /** Returns a step that writes the result of {@code getter} without boxing. */
    private static MethodHandle createFixedFieldStep(
            MethodHandle getter, Encoder encoder, int fieldIndex, RowLayout layout) {
        Class<?> type = getter.type().returnType();
        MethodHandle addValue;
        if (type.isPrimitive() && type != char.class) {
            MethodHandle stage =
                    findVirtualMethod(
                            StructVector.class, "stage", methodType(void.class, int.class, type));
            addValue = MethodHandles.insertArguments(stage, 1, layout.addPrimitiveSlot(fieldIndex));
        } else if (encoder == ScalarEncoders.TEXT) {
            type = String.class;
            addValue =
                    MethodHandles.insertArguments(
                            STAGE_TEXT, 1, fieldIndex, layout.addTextSlot(fieldIndex));
        } else {
            type = Object.class;
            MethodHandle write =
                    MethodHandles.guardWithTest(IS_NULL, ADD_NULL, WRITE.bindTo(encoder.writer));
            addValue =
                    MethodHandles.filterArguments(
                            write, 0, MethodHandles.insertArguments(SELECT_CHILD, 1, fieldIndex));
        }
        return MethodHandles.filterArguments(
                addValue, 1, getter.asType(methodType(type, Object.class)));
    }

    public void write(StructVector struct, Object record) {
        try {
            for (MethodHandle group : groups) {
                group.invokeExact(struct, record);
            }
        } catch (Throwable e) {
            throw toUnchecked(e);
        }
    }

    /** Wraps a one-parameter {@code handle} as a function that boxes its result. */
    public static UnaryOperator<Object> toFunction(MethodHandle handle) {
        MethodHandle boxingHandle = handle.asType(methodType(Object.class, Object.class));
        return value -> {
            try {
                return boxingHandle.invokeExact(value);
            } catch (Throwable e) {
                throw toUnchecked(e);
            }
        };
    }
}
