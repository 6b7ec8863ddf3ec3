package io.chsink.flink.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.internal.compat.MetricVariables;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.Overwrites;
import java.io.IOException;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The table that one attempt of a writer fills for an overwrite. Its name is the writer's only
 * committable, so the rows of a failed attempt never reach {@link OverwriteCommitOperator}.
 */
final class StagingTable {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);

    private final SinkSpec<?> spec;
    private final String name;
    private boolean isPrepared;

    /** Creates the table, for the streams of {@code engine}. */
    StagingTable(Engine engine, SinkSpec<?> spec, TaskContext task) throws IOException {
        this.spec = spec;
        name = Overwrites.begin(engine, MetricVariables.getSinkInstanceId(spec.id, task.metrics));
    }

    /** Without checkpoints, Flink calls this once, after the flush at the end of the input. */
    List<byte[]> prepareCommit() {
        isPrepared = true;
        return List.of(name.getBytes(UTF_8));
    }

    void dropUnlessPrepared() {
        if (!isPrepared) {
            dropOrWarn(spec, List.of(name));
        }
    }

    /** Does not delay a failover for long, since a later overwrite drops what is left. */
    static void dropOrWarn(SinkSpec<?> spec, List<String> names) {
        try (Engine engine = spec.withOption("sink.retry-timeout", "2s").openEngine()) {
            Overwrites.dropStagingTables(engine, names);
        } catch (IOException e) {
            LOG.warn("Cannot drop the staging tables {}. {}", names, e.getMessage());
        }
    }
}
