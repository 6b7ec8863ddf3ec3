package io.chsink.flink.internal.compat;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphGenerator;
import org.apache.flink.streaming.api.graph.TransformationTranslator;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Gives a sink its job's complete stream graph, which the Sink API does not expose. It relies on
 * two statements in Flink; OperatorIdsTest asserts them.
 *
 * <ol>
 *   <li>After a sink's addPreWriteTopology, SinkTransformationTranslator calls {@code
 *       env.getTransformations().subList(...).forEach(context::transform)}. That lambda references
 *       the generator.
 *   <li>The generator calls {@code alreadyTransformed.clear()} once the graph is complete.
 * </ol>
 */
@Internal
public final class StreamGraphHook {
    private StreamGraphHook() {}

    /** Call it in addPreWriteTopology. {@code action} runs once, before Flink uses the graph. */
    public static void runAfterGeneration(
            StreamExecutionEnvironment env, Consumer<StreamGraph> action) {
        try {
            Field transformed =
                    FlinkInternals.getField(StreamGraphGenerator.class, "alreadyTransformed");
            interceptTranslation(env, context -> interceptCompletion(context, transformed, action));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(
                    "The sink cannot key its input and keep the job's operator ids in this Flink"
                            + " version. Call keyBy on the stream before sinkTo.",
                    e);
        }
    }

    private static void interceptTranslation(
            StreamExecutionEnvironment env,
            ThrowingConsumer<TransformationTranslator.Context, Exception> action)
            throws ReflectiveOperationException {
        Field field = FlinkInternals.getField(StreamExecutionEnvironment.class, "transformations");
        Object transformations = field.get(env);
        FlinkInternals.Interceptor onSubListCall =
                (methodName, arguments, result) -> {
                    if (methodName.equals("forEach")) {
                        field.set(env, transformations);
                        action.accept(
                                FlinkInternals.findField(
                                        arguments[0], TransformationTranslator.Context.class, 0));
                    }
                    return result;
                };
        FlinkInternals.Interceptor onListCall =
                (methodName, arguments, result) ->
                        methodName.equals("subList")
                                ? FlinkInternals.decorate(List.class, result, onSubListCall)
                                : result;
        field.set(env, FlinkInternals.decorate(List.class, transformations, onListCall));
    }

    private static void interceptCompletion(
            TransformationTranslator.Context context,
            Field transformed,
            Consumer<StreamGraph> action)
            throws IllegalAccessException {
        var generator = FlinkInternals.findField(context, StreamGraphGenerator.class, 0);
        FlinkInternals.Interceptor onMapCall =
                (methodName, arguments, result) -> {
                    if (methodName.equals("clear")) {
                        action.accept(context.getStreamGraph());
                    }
                    return result;
                };
        transformed.set(
                generator,
                FlinkInternals.decorate(Map.class, transformed.get(generator), onMapCall));
    }
}
