package io.chsink.bench.plan;

import static io.chsink.bench.data.Workload.CSV;
import static io.chsink.bench.data.Workload.EVENTS;
import static io.chsink.bench.data.Workload.JSON;
import static io.chsink.bench.data.Workload.WIDE;
import static io.chsink.bench.plan.Result.Metric.CLIENT_NANOS_PER_ROW;
import static io.chsink.bench.plan.Result.Metric.HEAP_BYTES_PER_ROW;
import static io.chsink.bench.plan.Result.Metric.IDLE_CPU_PERCENT;
import static io.chsink.bench.plan.Result.Metric.NATIVE_MIB;
import static io.chsink.bench.plan.Result.Metric.ROWS_PER_SECOND;
import static io.chsink.bench.plan.Result.Metric.SERVER_NANOS_PER_ROW;
import static io.chsink.bench.plan.Result.Metric.VISIBILITY_DELAY_MILLIS;
import static io.chsink.bench.plan.Variant.BAD_ROWS;
import static io.chsink.bench.plan.Variant.CHSINK;
import static io.chsink.bench.plan.Variant.DATA_WRITER;
import static io.chsink.bench.plan.Variant.EXACTLY_ONCE;
import static io.chsink.bench.plan.Variant.PEER;
import static io.chsink.bench.plan.Variant.SQL;

import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case.Engine;
import io.chsink.bench.plan.Result.Metric;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;

/** Defines the benchmark cases and their targets. */
public final class Targets {
    private final List<Target> targets = new ArrayList<>();
    private String currentSetName;

    private Targets() {}

    public static List<Target> createAll() {
        Targets builder = new Targets();
        builder.addHeadline();
        builder.addShards();
        builder.addTables();
        builder.addLibraryRecords();
        builder.addEngines();
        builder.addScans();
        builder.addLookups();
        builder.addShapes();
        builder.addTrickle();
        builder.addPrograms();
        return builder.targets;
    }

    private void addHeadline() {
        currentSetName = "headline";
        Case partitioned = createMergeTreeCase(Workload.PARTITIONED, CHSINK);
        addPeerComparison("partitioned table", partitioned, 4);
        addTarget(
                "partitioned table, rows per server CPU second",
                partitioned,
                createMergeTreeCase(Workload.PARTITIONED, PEER),
                SERVER_NANOS_PER_ROW,
                3);
        addPeerComparison(
                "JSON into a partitioned table",
                createMergeTreeCase(Workload.PARTITIONED_JSON, CHSINK),
                Double.NaN);
        addPeerComparison("events into Null", createNullCase(EVENTS, CHSINK), 8);
        addTarget(
                "events into Null, rows per client CPU second",
                createNullCase(EVENTS, CHSINK),
                createNullCase(EVENTS, PEER),
                CLIENT_NANOS_PER_ROW,
                6);
        addPeerComparison("events into MergeTree", createMergeTreeCase(EVENTS, CHSINK), 3.5);
        addPeerComparison("100 columns into Null", createNullCase(WIDE, CHSINK), 8);
        addPeerComparison("100 columns into MergeTree", createMergeTreeCase(WIDE, CHSINK), 3);
        addPeerComparison("CSV into Null", createNullCase(CSV, CHSINK), 4);
        addPeerComparison("CSV into MergeTree", createMergeTreeCase(CSV, CHSINK), 3);
        addPeerComparison("JSON into Null", createNullCase(JSON, CHSINK), 3);
        addPeerComparison("JSON into MergeTree", createMergeTreeCase(JSON, CHSINK), 2);
        addComparison(
                "SQL on binary rows, relative to automatic mapping",
                createNullCase(EVENTS, SQL),
                createNullCase(EVENTS, CHSINK),
                0.8);
        addComparison(
                "SQL on generic rows, relative to automatic mapping",
                createNullCase(EVENTS, Variant.SQL_GENERIC),
                createNullCase(EVENTS, CHSINK),
                0.8);
        addComparison(
                "only reading generic rows, relative to automatic mapping",
                createNullCase(EVENTS, Variant.READ_GENERIC),
                createNullCase(EVENTS, CHSINK),
                Double.NaN);
        addComparison(
                "100 columns into Null, relative to only reading them",
                createNullCase(WIDE, CHSINK),
                createNullCase(WIDE, Variant.READ),
                Double.NaN);
        addComparison(
                "DataWriter, relative to automatic mapping",
                createNullCase(EVENTS, DATA_WRITER),
                createNullCase(EVENTS, CHSINK),
                0.8);
        // Six checkpoints, since the first interval has nothing to commit.
        addComparison(
                "exactly-once, relative to at-least-once",
                createMergeTreeCase(EVENTS, EXACTLY_ONCE).scaleDuration(2.5),
                createMergeTreeCase(EVENTS, Variant.CHECKPOINTED).scaleDuration(2.5),
                0.8);
        addComparison(
                "100 bad objects in a million, relative to none",
                createMergeTreeCase(EVENTS, BAD_ROWS),
                createMergeTreeCase(EVENTS, CHSINK),
                0.5);
        addComparison(
                "100 bad CSV lines in a million, relative to none",
                createMergeTreeCase(CSV, BAD_ROWS),
                createMergeTreeCase(CSV, CHSINK),
                0.5);
        addTarget(
                "heap bytes per events row",
                createNullCase(EVENTS, CHSINK),
                null,
                HEAP_BYTES_PER_ROW,
                64);
        Case defaultOptionsCase = createMergeTreeCase(EVENTS, CHSINK);
        addTarget("native MiB per writer", defaultOptionsCase, null, NATIVE_MIB, 64);
        addMemoryGrowthLimit("native memory, ten times as long", defaultOptionsCase);
    }

    private void addShards() {
        currentSetName = "shards";
        Case routed = createMergeTreeCase(Workload.SHARDED, Variant.CLIENT_ROUTING);
        addPeerComparison("two shards, client routing", routed, Double.NaN);
        addTarget(
                "two shards, rows per server CPU second",
                routed,
                createMergeTreeCase(Workload.SHARDED, PEER),
                SERVER_NANOS_PER_ROW,
                4);
        addTarget(
                "the same, relative to the Distributed table",
                routed,
                createMergeTreeCase(Workload.SHARDED, CHSINK),
                SERVER_NANOS_PER_ROW,
                1.3);
    }

    private void addTables() {
        currentSetName = "tables";
        for (Case coldStart :
                List.of(
                        createMergeTreeCase(Workload.TABLES, CHSINK),
                        createNullCase(Workload.TABLES, CHSINK))) {
            addTarget(
                    coldStart + ", CPU seconds for the first million rows",
                    coldStart,
                    null,
                    Metric.TOTAL_CPU_SECONDS,
                    10);
        }
    }

    private void addLibraryRecords() {
        currentSetName = "records";
        addPeerComparison("orders into Null", createNullCase(Workload.ORDERS, CHSINK), 8);
        addPeerComparison("Avro into Null", createNullCase(Workload.AVRO, CHSINK), 4);
        addPeerComparison("Protobuf into Null", createNullCase(Workload.PROTOBUF, CHSINK), 4);
        addPeerComparison("Jackson into Null", createNullCase(Workload.JACKSON, CHSINK), 4);
        addPeerComparison("Gson into Null", createNullCase(Workload.GSON, CHSINK), 4);
    }

    private void addEngines() {
        currentSetName = "engines";
        for (Variant variant : EnumSet.range(Variant.UNVERSIONED, Variant.SUMMING)) {
            addComparison(
                    ChangelogTable.of(variant).engine() + ", relative to the sink's versions",
                    createMergeTreeCase(EVENTS, variant),
                    createMergeTreeCase(EVENTS, Variant.CHANGELOG),
                    0.8);
        }
    }

    private void addScans() {
        currentSetName = "scan";
        Case jdbc = createReadCase(EVENTS, Variant.SCAN_JDBC);
        addComparison("scan of events", createReadCase(EVENTS, Variant.SCAN), jdbc, 6);
        addComparison(
                "scan of events, without compression",
                createReadCase(EVENTS, Variant.SCAN_UNCOMPRESSED),
                jdbc,
                Double.NaN);
        addComparison(
                "scan of events, as objects",
                createReadCase(EVENTS, Variant.SCAN_OBJECTS),
                jdbc,
                Double.NaN);
        // The JDBC driver fails on this table's arrays of maps.
        Case nested = createReadCase(Workload.NESTED, Variant.SCAN);
        addTarget(nested + ", rows/s", nested, null, ROWS_PER_SECOND, Double.NaN);
        for (Workload workload : List.of(WIDE, Workload.UNICODE, Workload.LONG_STRINGS)) {
            Case scan = createReadCase(workload, Variant.SCAN);
            addComparison(
                    scan.toString(), scan, createReadCase(workload, Variant.SCAN_JDBC), Double.NaN);
        }
    }

    private void addLookups() {
        currentSetName = "lookup";
        Case jdbc = createReadCase(EVENTS, Variant.LOOKUP_JDBC);
        addComparison("lookup join", createReadCase(EVENTS, Variant.LOOKUP), jdbc, 8);
        addComparison(
                "lookup join, with a larger buffer",
                createReadCase(EVENTS, Variant.LOOKUP_BUFFERED),
                jdbc,
                50);
        addTarget(
                "keys a second from the full cache",
                createReadCase(EVENTS, Variant.LOOKUP_FULL_CACHE),
                null,
                ROWS_PER_SECOND,
                1e6);
    }

    private static Case createReadCase(Workload workload, Variant variant) {
        return new Case(workload, variant, Engine.MERGETREE, 2);
    }

    private void addShapes() {
        currentSetName = "shapes";
        for (Workload workload : Workload.values()) {
            if (!createNullCase(workload, CHSINK).isShape()) {
                continue;
            }
            double durationFactor = workload == Workload.BATCH_MILLION ? 1 : 0.4;
            for (Case unscaledCase :
                    List.of(
                            createNullCase(workload, CHSINK),
                            createNullCase(workload, DATA_WRITER),
                            createNullCase(workload, Variant.ROW),
                            createNullCase(workload, SQL),
                            new Case(workload, Variant.CHANGELOG, Engine.MERGETREE, 1),
                            new Case(workload, EXACTLY_ONCE, Engine.MERGETREE, 1))) {
                Case shape = unscaledCase.scaleDuration(durationFactor);
                if (workload == Workload.MORE_TYPES) {
                    addTarget(shape + ", rows/s", shape, null, ROWS_PER_SECOND, Double.NaN);
                } else {
                    addPeerComparison(shape.toString(), shape, 1);
                }
            }
        }
    }

    private void addTrickle() {
        currentSetName = "trickle";
        Case trickle = createMergeTreeCase(EVENTS, Variant.TRICKLE);
        addTarget(
                "ms from the flush interval's end to a visible row",
                trickle,
                null,
                VISIBILITY_DELAY_MILLIS,
                100);
        addTarget("% of a core while idle", trickle, null, IDLE_CPU_PERCENT, 0.1);
    }

    private void addPrograms() {
        currentSetName = "c";
        addPeerComparison("C, row by row", createNullCase(EVENTS, Variant.C_ROWS), 1);
        addPeerComparison("C, Arrow", createNullCase(EVENTS, Variant.C_ARROW), 1);
        addPeerComparison("C, raw CSV", createNullCase(CSV, Variant.C_RAW), 1);
        addMemoryGrowthLimit(
                "C, resident memory, ten times as long",
                createMergeTreeCase(EVENTS, Variant.C_ARROW));
        currentSetName = "command";
        addComparison(
                "chsink insert, 1 GB of CSV, relative to curl",
                createMergeTreeCase(CSV, Variant.COMMAND),
                createMergeTreeCase(CSV, Variant.CURL),
                2);
        addComparison(
                "chsink insert, 1 GB of JSON, relative to curl",
                createMergeTreeCase(JSON, Variant.COMMAND),
                createMergeTreeCase(JSON, Variant.CURL),
                2);
    }

    private void addPeerComparison(String title, Case subject, double bound) {
        addComparison(
                title,
                subject,
                new Case(subject.workload(), PEER, subject.engine(), subject.durationFactor()),
                bound);
    }

    private void addComparison(String title, Case subject, Case reference, double bound) {
        addTarget(title, subject, reference, ROWS_PER_SECOND, bound);
    }

    /**
     * Bounds the growth of native memory between a run of one tenth the duration and a full run.
     */
    private void addMemoryGrowthLimit(String title, Case subject) {
        addTarget(title, subject, subject.scaleDuration(0.1), NATIVE_MIB, 1.25);
    }

    private void addTarget(
            String title, Case subject, Case reference, Metric metric, double bound) {
        targets.add(new Target(currentSetName, title, subject, reference, metric, bound));
    }

    private static Case createNullCase(Workload workload, Variant variant) {
        return new Case(workload, variant, Engine.NULL, 1);
    }

    /**
     * Runs six times as long, so that the measurement includes the merges that the inserts cause.
     */
    private static Case createMergeTreeCase(Workload workload, Variant variant) {
        return new Case(workload, variant, Engine.MERGETREE, 6);
    }
}
