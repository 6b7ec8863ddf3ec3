package io.chsink.flink.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.compat.TaskRuntime;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.Overwrites;
import java.io.IOException;
import java.util.ArrayList;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Collects the staging table of each writer, and commits the overwrite at the end of the input. It
 * has one subtask, and emits nothing.
 */
@Internal
public final class OverwriteCommitOperator
        extends AbstractStreamOperator<CommittableMessage<byte[]>>
        implements OneInputStreamOperator<CommittableMessage<byte[]>, CommittableMessage<byte[]>>,
                BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final SinkSpec<?> spec;
    private final ArrayList<String> stagingTables = new ArrayList<>();
    private int writerCount;

    private OverwriteCommitOperator(SinkSpec<?> spec) {
        this.spec = spec;
    }

    public static DataStream<CommittableMessage<byte[]>> addTo(
            DataStream<CommittableMessage<byte[]>> committables, SinkSpec<?> spec) {
        if (!CommitTopology.isBatchMode(committables.getExecutionEnvironment())) {
            throw new IllegalStateException(
                    "An overwrite replaces the rows at the end of a batch job. Set"
                            + " execution.runtime-mode=BATCH.");
        }
        if (spec.tableSelector != null) {
            throw new IllegalStateException(
                    "sink.overwrite applies to one table. Remove the table selector, and use one"
                            + " sink for each table.");
        }
        return committables
                .global()
                .transform("Overwrite", committables.getType(), new OverwriteCommitOperator(spec))
                .setParallelism(1)
                .setMaxParallelism(1);
    }

    @Override
    public void processElement(StreamRecord<CommittableMessage<byte[]>> record) {
        CommittableMessage<byte[]> message = record.getValue();
        if (message instanceof CommittableSummary) {
            writerCount = ((CommittableSummary<byte[]>) message).getNumberOfSubtasks();
        } else if (message instanceof CommittableWithLineage) {
            byte[] name = ((CommittableWithLineage<byte[]>) message).getCommittable();
            stagingTables.add(new String(name, UTF_8));
        }
    }

    @Override
    public void endInput() throws IOException {
        if (stagingTables.size() != writerCount) {
            throw new IllegalStateException(
                    String.format(
                            "Received %d staging tables from %d writers.",
                            stagingTables.size(), writerCount));
        }
        // The JobManager remembers the commit, because a retry may find the tables dropped.
        TaskRuntime runtime = new TaskRuntime(getRuntimeContext());
        if (!runtime.updateOperatorAggregate("chsink-overwritten", new LogicalOr(false))) {
            commitOverwrite();
            runtime.updateOperatorAggregate("chsink-overwritten", new LogicalOr(true));
        }
        StagingTable.dropOrWarn(spec, stagingTables);
    }

    private void commitOverwrite() throws IOException {
        try (Engine engine = spec.openEngine()) {
            Overwrites.commit(engine, stagingTables);
        } catch (SinkException e) {
            if (e.getKind() != SinkException.Kind.SCHEMA
                    && e.getKind() != SinkException.Kind.BAD_ROW) {
                throw e;
            }
            // A restart would commit the same tables, with the same result.
            StagingTable.dropOrWarn(spec, stagingTables);
            throw new SuppressRestartsException(e);
        }
    }
}
