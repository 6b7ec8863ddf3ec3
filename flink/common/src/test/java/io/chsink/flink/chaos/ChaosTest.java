package io.chsink.flink.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.AnyFlink;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** A short seeded run of each mode, with each kind of fault. */
@AnyFlink
@Timeout(value = 15, unit = TimeUnit.MINUTES) // Restarts are slow on a loaded machine.
class ChaosTest {
    @TempDir Path directory;

    @Test
    void bothGuaranteesHoldOnOneServer() throws Exception {
        assertThat(runWithEachFault(Mode.SINGLE))
                .hasSize(2)
                .allMatch(VerificationResult::isCorrect);
    }

    @Test
    @EnabledIfSystemProperty(named = "os.arch", matches = "amd64")
    void bothGuaranteesHoldOnReplicas() throws Exception {
        assertThat(runWithEachFault(Mode.REPLICATED))
                .hasSize(2)
                .allMatch(VerificationResult::isCorrect);
    }

    @Test
    void changelogTableMatchesQueryResult() throws Exception {
        assertThat(runWithEachFault(Mode.CHANGELOG))
                .hasSize(1)
                .allMatch(VerificationResult::isCorrect);
    }

    /** Without a TaskManager to kill, the job runs on the MiniCluster. */
    @Test
    void scanEmitsEachRowOnce() throws Exception {
        List<Fault> schedule = List.of(Fault.MERGE_PARTS, Fault.KILL_SERVER, Fault.RESCALE);
        assertThat(ScanRunner.run(directory, schedule, new Random(1), false))
                .matches(VerificationResult::isCorrect);
    }

    private List<VerificationResult> runWithEachFault(Mode mode) throws Exception {
        Random random = new Random(1);
        List<Fault> schedule = mode.createSchedule(mode.countFaultKinds(), random);
        return ChaosRunner.run(mode, directory, schedule, random, false);
    }
}
