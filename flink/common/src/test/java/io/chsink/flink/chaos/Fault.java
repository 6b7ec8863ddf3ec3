package io.chsink.flink.chaos;

/** The faults that a run injects. Each occurs while the jobs are inserting or scanning. */
enum Fault {
    FAIL_TASK,
    KILL_TASK_MANAGER,
    TRUNCATE_REQUEST,
    DROP_RESPONSE,
    HTTP_503,
    KILL_SERVER,
    PAUSE_SERVER,

    // The following faults require replicas.
    KILL_ZOOKEEPER,
    /** ZooKeeper is down between a part's rename and its commit, and for some seconds after. */
    KILL_ZOOKEEPER_DURING_COMMIT,
    EXPIRE_SESSION,
    /** ZooKeeper applies a commit, and the replica gets an error instead of the response. */
    LOSE_COMMIT_RESPONSE,
    /** The same, and the replica temporarily cannot determine whether the commit was applied. */
    HIDE_COMMIT_STATUS,

    // The following faults apply only to a scan.
    TRUNCATE_RESPONSE,
    /** The table's parts change, and then a task fails. */
    MERGE_PARTS,
    /** The job stops with a savepoint, and resumes with another parallelism. */
    RESCALE
}
