package io.chsink.flink.chaos;

import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * A job that appends numbered rows under one guarantee.
 *
 * <p>It also writes identical rows to a second table. Without tokens the server deduplicates
 * batches by their content, which is correct for numbered rows but drops identical ones.
 */
final class NumberedJob extends ChaosJob {
    private static final int IDENTICAL_ROW_INTERVAL = 1000;

    private final DeliveryGuarantee guarantee;
    private final NumberSource numbers;
    private final String numberedTable;
    private final String identicalTable;

    NumberedJob(DeliveryGuarantee guarantee, ServerGroup servers, Path directory)
            throws IOException {
        super(servers);
        this.guarantee = guarantee;
        numbers = new NumberSource(directory);
        numberedTable = guarantee.name();
        identicalTable = numberedTable + "_IDENTICAL";
        for (String table : List.of(numberedTable, identicalTable)) {
            servers.createDeduplicatingTable(
                    table,
                    "n Int64, text String, stored DateTime64(3) DEFAULT now64(),"
                            + " token String DEFAULT splitByChar('-', queryID())[2]");
        }
    }

    @Override
    JobClient submit(StreamExecutionEnvironment env) throws Exception {
        String secondTable = identicalTable;
        numbers.createStream(env)
                .flatMap(NumberedJob::createRows, TypeInformation.of(NumberedRow.class))
                .sinkTo(
                        servers.db
                                .createSinkBuilder(NumberedRow.class, numberedTable)
                                .setDeliveryGuarantee(guarantee)
                                .setTableSelector(row -> row.n < 0 ? secondTable : null)
                                .setMaxBatchSize(400)
                                .setMaxTimeInBufferMS(100)
                                .setOption("url", proxy.getUrl())
                                .setOption("clickhouse.client.socket_timeout", "3s")
                                .build());
        return env.executeAsync(numberedTable);
    }

    @Override
    void emitUpTo(long rowCount) throws IOException {
        numbers.emitUpTo(rowCount);
    }

    @Override
    void endInputAt(long rowCount) throws IOException {
        numbers.finishAt(rowCount);
    }

    @Override
    void failTask() throws Exception {
        numbers.fail();
    }

    @Override
    VerificationResult verify(long rowCount, Path taskManagerLog) throws IOException {
        Database db = servers.db;
        String numberedSource = servers.getSource(numberedTable);
        String identicalSource = servers.getSource(identicalTable);
        long identicalCount = (rowCount + IDENTICAL_ROW_INTERVAL - 1) / IDENTICAL_ROW_INTERVAL;
        long identicalSurplus =
                db.queryLong("SELECT count() FROM " + identicalSource) - identicalCount;
        long lostCount =
                NumberedRow.countLost(db, numberedSource, rowCount)
                        + Math.max(0, -identicalSurplus);
        long duplicateCount =
                NumberedRow.countDuplicates(db, numberedSource) + Math.max(0, identicalSurplus);
        long allowedCount = 0;
        if (guarantee == DeliveryGuarantee.AT_LEAST_ONCE) {
            allowedCount = duplicateCount;
        } else if (servers.canLoseCommitInCrash()) {
            allowedCount =
                    duplicateCount - countUnreportedDuplicates(taskManagerLog, identicalCount);
        }
        return new VerificationResult(
                guarantee.toString(),
                rowCount + identicalCount,
                lostCount,
                duplicateCount,
                allowedCount,
                proxy.countResentInserts());
    }

    /** Counts duplicates, excluding the inserts that the sink reported after a server crash. */
    private long countUnreportedDuplicates(Path log, long identicalCount) throws IOException {
        String copiesQuery =
                "SELECT countIf(NOT has(" + readReportedTokens(log) + ", token)) AS copies";
        return Math.max(
                        0,
                        servers.db.queryLong(copiesQuery + " FROM " + identicalTable)
                                - identicalCount)
                + servers.db.queryLong(
                        String.format(
                                "SELECT sum(greatest(copies - 1, 0)) FROM (%s FROM %s GROUP BY n)",
                                copiesQuery, numberedTable));
    }

    private static void createRows(Long n, Collector<NumberedRow> out) {
        out.collect(NumberedRow.of(n));
        if (n % IDENTICAL_ROW_INTERVAL == 0) {
            out.collect(NumberedRow.of(-1));
        }
    }

    /** The tokens that the sink replaced after a server restart, as an SQL array. */
    private static String readReportedTokens(Path log) throws IOException {
        return Pattern.compile("chsink-(\\w+)-\\* .* possible duplicate: the server restarted")
                .matcher(Files.readString(log, StandardCharsets.ISO_8859_1))
                .results()
                .map(warning -> "'" + warning.group(1) + "'")
                .collect(Collectors.joining(",", "[", "]"));
    }
}
