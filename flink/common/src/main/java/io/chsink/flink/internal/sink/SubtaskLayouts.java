package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.MetricVariables;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.LayoutResolver;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.util.function.ThrowingConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One subtask's record layouts. Any subtask may write to any table, but rescaling assigns each
 * state element to only one, so they exchange their layouts through a {@link LayoutRegistry}.
 */
@SuppressWarnings("serial") // javac warns of serializable lambdas in internal packages.
final class SubtaskLayouts implements LayoutResolver {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);
    private static final long POLL_INTERVAL_MS = 50;
    private static final String[] NO_RESPONSE = {};

    /** Keeps a request well below Flink's RPC frame size. */
    private static final int MAX_REQUEST_CHARS = 1 << 20;

    private final SinkSpec<?> spec;
    private final TaskContext task;

    /** By target id. They are part of this subtask's checkpoints. */
    private final Map<String, RecordLayout> layouts = new HashMap<>();

    private final Set<String> resolvedTargetIds = new HashSet<>();

    /** Replaces the JobManager's registry if there is no runtime context. */
    private final LayoutRegistry localRegistry = new LayoutRegistry();

    SubtaskLayouts(SinkSpec<?> spec, TaskContext task, Collection<SinkState> states)
            throws IOException {
        this.spec = spec;
        this.task = task;
        states.forEach(state -> layouts.putAll(state.layouts));
        publishRestored();
    }

    @Override
    public boolean resolveLayout(
            String table, String proposedText, ThrowingConsumer<String, IOException> receiver)
            throws IOException {
        if (task.runtime == null && task.parallelism > 1) {
            LOG.warn(
                    "The subtasks cannot share the column order of {}, because the sink's init context"
                            + " is not Flink's. Set sink.columns before you alter the table.",
                    table);
        }
        String targetId = spec.getTargetId(table);
        RecordLayout proposed = new RecordLayout(proposedText, spec.id);
        boolean waitsForSubtasks = task.runtime != null && task.restoredCheckpointId.isPresent();
        LayoutRegistry.Request request =
                registry -> {
                    RecordLayout layout = registry.resolve(targetId, proposed, waitsForSubtasks);
                    return layout == null
                            ? NO_RESPONSE
                            : new String[] {layout.text, layout.deploymentId};
                };
        String[] response = send(request);
        while (response.length == 0) {
            sleepUntilNextPoll();
            response = send(request);
        }
        // An evicted table keeps its key readers, so only its first stream needs the check.
        if (resolvedTargetIds.add(targetId) && !response[0].equals(proposedText)) {
            KeyColumns.checkLayout(spec, table, response[0]);
        }
        receiver.accept(response[0]);
        return !response[1].equals(spec.id);
    }

    /** Records the layout that a stream uses; {@code text} is empty if it uses none. */
    void update(String table, String text) throws IOException {
        String targetId = spec.getTargetId(table);
        RecordLayout existing = layouts.get(targetId);
        if (text.isEmpty()
                || existing != null
                        && existing.text.equals(text)
                        && existing.deploymentId.equals(spec.id)) {
            return;
        }
        RecordLayout layout = new RecordLayout(text, spec.id);
        layouts.put(targetId, layout);
        send(
                registry -> {
                    registry.put(targetId, layout);
                    return NO_RESPONSE;
                });
    }

    Map<String, RecordLayout> snapshot() {
        return Map.copyOf(layouts);
    }

    private void publishRestored() throws IOException {
        Map<String, RecordLayout> page = new HashMap<>();
        int pageChars = 0;
        for (Map.Entry<String, RecordLayout> entry : layouts.entrySet()) {
            if (pageChars > MAX_REQUEST_CHARS) {
                publishPage(page, false);
                page.clear();
                pageChars = 0;
            }
            page.put(entry.getKey(), entry.getValue());
            pageChars += entry.getKey().length() + entry.getValue().text.length();
        }
        publishPage(page, true);
    }

    private void publishPage(Map<String, RecordLayout> page, boolean isLast) throws IOException {
        String deploymentId = spec.id;
        int parallelism = task.parallelism;
        int subtaskIndex = MetricVariables.getSubtaskIndex(task.metrics);
        send(
                registry -> {
                    registry.addRestored(page, deploymentId);
                    if (isLast) {
                        registry.markStarted(subtaskIndex, parallelism);
                    }
                    return NO_RESPONSE;
                });
    }

    private String[] send(LayoutRegistry.Request request) throws IOException {
        return task.runtime == null
                ? request.apply(localRegistry)
                : task.runtime.updateOperatorAggregate(
                        "chsink-layouts", new LayoutRegistry.RequestFunction(request));
    }

    private static void sleepUntilNextPoll() throws InterruptedIOException {
        try {
            Thread.sleep(POLL_INTERVAL_MS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while the other subtasks restore.");
        }
    }
}
