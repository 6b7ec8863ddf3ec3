package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Restores savepoints that release 0.1.0 wrote. A fixture also contains the job's tables, as TSV,
 * and its staging directory at the time of the savepoint.
 */
class UpgradeTest {
    private static final Path FIXTURES =
            Path.of(
                    System.getProperty("chsink.root"),
                    "flink/common/src/test/resources/changelog-savepoints-0.1.0");

    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    @AfterEach
    void dropStagedDatabase() {
        db.executeSql("DROP DATABASE IF EXISTS " + UpgradeJob.STAGED_DATABASE + " SYNC");
    }

    @ParameterizedTest
    @EnumSource
    void savepointRestoresAllState(UpgradeJob job) throws Exception {
        assertRestores(job, 2, UpgradeJob::getDefinition);
    }

    /** The writer is no longer chained to an operator with state, and has none of its own. */
    @Test
    void restoreIsNotRejectedAsANewChangelog() throws Exception {
        assertRestores(
                UpgradeJob.SQL_INSERTS,
                3,
                table ->
                        " (id Int64, status String, region UInt8 DEFAULT 0)"
                                + " ENGINE = ReplacingMergeTree ORDER BY (region, id)");
    }

    private void assertRestores(
            UpgradeJob job, int parallelism, UnaryOperator<String> getDefinition) throws Exception {
        String flinkVersion = SqlSession.isFlink("1.") ? "1.17" : "2.0";
        assumeTrue(
                SqlSession.isFlink(flinkVersion) || !job.name().startsWith("SQL"),
                "Flink SQL savepoints are specific to a Flink minor version");
        Path fixture = FIXTURES.resolve("flink-" + flinkVersion).resolve(job.name());
        String database = db.getName();
        if (Files.exists(fixture.resolve("staging"))) {
            database = UpgradeJob.STAGED_DATABASE;
            db.executeSql("CREATE DATABASE " + database);
            copyStagingDirectory(fixture.resolve("staging"));
        }
        for (String table : job.tables) {
            String name = database + "." + table;
            db.executeSql("CREATE TABLE " + name + getDefinition.apply(table));
            db.insertData(
                    "INSERT INTO "
                            + name
                            + " SETTINGS input_format_tsv_allow_variable_number_of_columns = 1 FORMAT TSV",
                    Files.readAllBytes(fixture.resolve(table + ".tsv")));
        }

        // Keys 0 to 4 continue from Flink's state. Keys 5 to 9 are only in the table or staged.
        int rowCount = UpgradeJob.SAVEPOINT_ROW_COUNT + 5;
        NumberSource numbers = new NumberSource(directory);
        numbers.finishAt(rowCount);
        SqlSession sql =
                new SqlSession(
                        db,
                        Cluster.getCheckpointOptions(directory, 100),
                        Map.of("parallelism.default", Integer.toString(parallelism)),
                        Cluster.getRestoreOptions(fixture.toUri().toString()));
        Jobs.awaitEnd(job.start(sql, db, numbers));

        String expectedRowsQuery =
                "SELECT number % 10 AS id, sum(number) FROM numbers("
                        + rowCount
                        + ") GROUP BY id ORDER BY id";
        for (String table : job.tables) {
            String name = database + "." + table;
            assertThat(db.queryRows("SELECT id, status FROM " + name + " FINAL ORDER BY id"))
                    .as(table)
                    .isEqualTo(db.queryRows(expectedRowsQuery));
        }
    }

    private static void copyStagingDirectory(Path source) throws Exception {
        Path target = Path.of(UpgradeJob.STAGING_DIRECTORY);
        FileUtils.deleteDirectory(target.toFile());
        FileUtils.copy(
                new org.apache.flink.core.fs.Path(source.toUri()),
                new org.apache.flink.core.fs.Path(target.toUri()),
                false);
    }
}
