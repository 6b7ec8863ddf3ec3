package io.chsink.flink.internal.compat;

import java.lang.reflect.Field;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.TaskStateManager;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * Delivers a task's checkpoint notifications to a sink writer, which Flink does not notify.
 *
 * <p>The public alternative is a further operator. That changes the generated ids of operators in
 * all branches of the job, so savepoints of jobs without uids would not restore. Instead, this
 * decorates the task's TaskStateManager, which Flink notifies on the task thread right after the
 * operators. TaskAssumptionsTest asserts that.
 */
@Internal
public final class CheckpointNotifications {
    private CheckpointNotifications() {}

    /** The subscription ends with the task's attempt. An exception in the listener fails it. */
    public static void subscribe(StreamingRuntimeContext context, CheckpointListener listener) {
        try {
            Object environment =
                    FlinkInternals.getField(StreamingRuntimeContext.class, "taskEnvironment")
                            .get(context);
            Field field = FlinkInternals.getField(environment.getClass(), "taskStateManager");
            field.set(environment, decorate((TaskStateManager) field.get(environment), listener));
        } catch (ReflectiveOperationException | RuntimeException e) {
            throw new SuppressRestartsException(
                    new IllegalStateException(
                            "sink.delivery-guarantee=after-checkpoint does not support this Flink"
                                    + " runtime. Set exactly-once or at-least-once.",
                            e));
        }
    }

    /** A dynamic proxy, since the interface differs between Flink releases. */
    private static Object decorate(TaskStateManager manager, CheckpointListener listener) {
        return FlinkInternals.decorate(
                TaskStateManager.class,
                manager,
                (methodName, arguments, result) -> {
                    if (methodName.equals("notifyCheckpointComplete")) {
                        listener.notifyCheckpointComplete((Long) arguments[0]);
                    }
                    return result;
                });
    }
}
