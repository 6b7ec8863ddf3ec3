package io.chsink.flink.chaos;

import io.chsink.flink.testing.Await;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.PrivateServer;
import java.nio.file.Path;
import java.util.Random;
import java.util.StringJoiner;

/** Two replicas on ZooKeeper. They never fetch parts, so a table is the union of both. */
final class ReplicaGroup extends ServerGroup {
    private static final String DELAY_BEFORE_COMMIT = "rmt_delay_commit_part";
    private static final int COMMIT_DELAY_MS = 5000;
    private static final String LOSE_COMMIT_RESPONSE =
            "replicated_merge_tree_commit_zk_fail_after_op";
    private static final String FAIL_COMMIT_RECOVERY =
            "replicated_merge_tree_commit_zk_fail_when_recovering_from_hw_fault";

    private final StringJoiner nativeAddresses = new StringJoiner(",");
    private ZooKeeperProcess zooKeeper;

    ReplicaGroup(Random random) {
        super(random);
    }

    @Override
    void start(Path directory) throws Exception {
        zooKeeper = new ZooKeeperProcess(directory.resolve("zookeeper"));
        zooKeeper.start();
        for (int i = 0; i < 2; i++) {
            int tcpPort = PrivateServer.findFreePort();
            nativeAddresses.add("127.0.0.1:" + tcpPort);
            servers.add(
                    PrivateServer.startReplica(
                            directory.resolve("replica-" + i), tcpPort, zooKeeper.port));
        }
        db = Database.createOn(servers.get(0));
        servers.get(1).executeSql("CREATE DATABASE " + db.getName());
    }

    @Override
    void createDeduplicatingTable(String table, String columns) {
        // These replicas do not merge, so a long run would reach the default limits on parts.
        String statement =
                String.format(
                        "CREATE TABLE %s.%s (%s) ENGINE ReplicatedMergeTree('/%2$s', '{replica}')"
                                + " ORDER BY n SETTINGS parts_to_delay_insert = 100000,"
                                + " parts_to_throw_insert = 100000",
                        db.getName(), table, columns);
        servers.forEach(replica -> replica.executeSql(statement));
    }

    @Override
    String getSource(String table) {
        return String.format("remote('%s', %s.%s)", nativeAddresses, db.getName(), table);
    }

    @Override
    boolean canLoseCommitInCrash() {
        return false;
    }

    @Override
    void awaitRecovery() throws Exception {
        for (PrivateServer replica : servers) {
            awaitWritable(replica);
            awaitCondition(replica, "countIf(query_kind = 'Insert') = 0 FROM system.processes");
        }
    }

    @Override
    void inject(Fault fault, PrivateServer replica, Runnable releaseInserts) throws Exception {
        switch (fault) {
            case KILL_ZOOKEEPER:
                releaseInserts.run();
                zooKeeper.kill();
                zooKeeper.start();
                break;
            case KILL_ZOOKEEPER_DURING_COMMIT:
                awaitWritable(replica);
                replica.executeSql("SYSTEM ENABLE FAILPOINT " + DELAY_BEFORE_COMMIT);
                releaseInserts.run();
                Thread.sleep(300);
                zooKeeper.kill();
                replica.executeSql("SYSTEM DISABLE FAILPOINT " + DELAY_BEFORE_COMMIT);
                Thread.sleep(COMMIT_DELAY_MS);
                zooKeeper.start();
                break;
            case EXPIRE_SESSION:
                PrivateServer other = servers.get(1 - servers.indexOf(replica));
                awaitWritable(replica);
                awaitWritable(other);
                releaseInserts.run();
                replica.pause();
                awaitCondition(other, "max(active_replicas) = 1 FROM system.replicas");
                replica.resume();
                break;
            case LOSE_COMMIT_RESPONSE:
                replica.executeSql("SYSTEM ENABLE FAILPOINT " + LOSE_COMMIT_RESPONSE);
                releaseInserts.run();
                break;
            case HIDE_COMMIT_STATUS:
                replica.executeSql("SYSTEM ENABLE FAILPOINT " + FAIL_COMMIT_RECOVERY);
                inject(Fault.LOSE_COMMIT_RESPONSE, replica, releaseInserts);
                Thread.sleep(random.nextInt(3000));
                replica.executeSql("SYSTEM DISABLE FAILPOINT " + FAIL_COMMIT_RECOVERY);
                break;
            default:
                super.inject(fault, replica, releaseInserts);
        }
    }

    @Override
    public void close() {
        super.close();
        if (zooKeeper != null) {
            zooKeeper.kill();
        }
    }

    private static void awaitWritable(PrivateServer replica) throws Exception {
        awaitCondition(replica, "NOT max(is_readonly OR is_session_expired) FROM system.replicas");
    }

    private static void awaitCondition(PrivateServer replica, String condition) throws Exception {
        Await.until(condition, () -> replica.executeSql("SELECT " + condition).equals("1"));
    }
}
