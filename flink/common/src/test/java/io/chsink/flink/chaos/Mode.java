package io.chsink.flink.chaos;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;

/** The servers, jobs and faults of a run. */
enum Mode {
    /** A {@link NumberedJob} for each guarantee, on one server. */
    SINGLE(Fault.PAUSE_SERVER),
    /** The same jobs, on two replicas. */
    REPLICATED(Fault.HIDE_COMMIT_STATUS),
    /** A {@link TopNJob}, on one server. */
    CHANGELOG(Fault.PAUSE_SERVER),
    /** The job of {@link ScanRunner}, on one server. */
    SCAN(
            List.of(
                    Fault.FAIL_TASK,
                    Fault.KILL_TASK_MANAGER,
                    Fault.KILL_SERVER,
                    Fault.TRUNCATE_RESPONSE,
                    Fault.MERGE_PARTS,
                    Fault.RESCALE));

    private final List<Fault> faults;

    Mode(Fault lastFault) {
        this(List.copyOf(EnumSet.range(Fault.FAIL_TASK, lastFault)));
    }

    Mode(List<Fault> faults) {
        this.faults = faults;
    }

    int countFaultKinds() {
        return faults.size();
    }

    /** Each kind of fault equally often, in random order. */
    List<Fault> createSchedule(int faultCount, Random random) {
        List<Fault> schedule = new ArrayList<>();
        for (int i = 0; i < faultCount; i++) {
            schedule.add(faults.get(i % faults.size()));
        }
        Collections.shuffle(schedule, random);
        return schedule;
    }
}
