package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

/** A job that configures no checkpoint directory, on a TaskManager outside a MiniCluster. */
class StagingDirectoryTest {
    @Test
    void clusterCheckpointDirectoryIsUsed() {
        var taskManager = Configuration.fromMap(Map.of("state.checkpoints.dir", "s3://bucket/a"));
        assertThat(StagingDirectory.findForTaskManager(taskManager, "t"))
                .isEqualTo("s3://bucket/a/chsink-staging");
    }

    @Test
    void missingDirectoryErrorNamesTheOptionsToSet() {
        var taskManager = Configuration.fromMap(Map.of("taskmanager.cpu.cores", "4"));
        assertThatThrownBy(() -> StagingDirectory.findForTaskManager(taskManager, "t"))
                .rootCause()
                .hasMessageContainingAll("sink.staging-dir", "state.checkpoints.dir");
    }
}
