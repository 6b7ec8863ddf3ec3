package io.chsink.flink.chaos;

import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.PrivateServer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * The ClickHouse servers of a run, and the faults injected into them. This class has one server.
 */
class ServerGroup implements AutoCloseable {
    final List<PrivateServer> servers = new ArrayList<>();
    final Random random;

    /** On the first server. */
    Database db;

    ServerGroup(Random random) {
        this.random = random;
    }

    void start(Path directory) throws Exception {
        servers.add(new PrivateServer(directory.resolve("server")));
        db = Database.createOn(servers.get(0));
    }

    final String[] getUrls() {
        return servers.stream().map(PrivateServer::getUrl).toArray(String[]::new);
    }

    /** Creates a table that is ordered by its column {@code n}. */
    void createDeduplicatingTable(String table, String columns) {
        db.executeSql(
                String.format(
                        "CREATE TABLE %s (%s) ENGINE MergeTree ORDER BY n"
                                + " SETTINGS non_replicated_deduplication_window = 1000",
                        table, columns));
    }

    /** The FROM expression for all rows of a table. */
    String getSource(String table) {
        return table;
    }

    /**
     * Whether a crash can keep a token and lose its part, so that the sink must risk duplicates.
     */
    boolean canLoseCommitInCrash() {
        return true;
    }

    /** Waits until the servers accept inserts and have finished all earlier ones. */
    void awaitRecovery() throws Exception {}

    /** Injects a fault around {@code releaseInserts}, which lets inserts reach {@code server}. */
    void inject(Fault fault, PrivateServer server, Runnable releaseInserts) throws Exception {
        releaseInserts.run();
        switch (fault) {
            case KILL_SERVER:
                server.kill();
                server.start();
                break;
            case PAUSE_SERVER:
                server.pause();
                // Sometimes longer than the sink's timeout, which libcurl checks about once a
                // second.
                Thread.sleep(random.nextInt(5000));
                server.resume();
                break;
            default:
                throw new IllegalArgumentException(
                        fault + " is not supported by this server group.");
        }
    }

    @Override
    public void close() {
        servers.forEach(PrivateServer::close);
    }
}
