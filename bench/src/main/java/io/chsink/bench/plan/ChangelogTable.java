package io.chsink.bench.plan;

import java.util.Map;

/** The table and the sink options of a changelog variant. */
public record ChangelogTable(String engineColumns, String engine, Map<String, String> options) {
    private static final Map<String, String> FLAGGED = Map.of("sink.delete-column", "is_deleted");

    /** The guarantee of the other changelog cases, which run without checkpoints. */
    private static final Map<String, String> ADDITIVE =
            Map.of(
                    "sink.delivery-guarantee", "at-least-once",
                    "sink.immutable-key-columns", "true");

    /** Returns null if {@code variant} only appends. */
    public static ChangelogTable of(Variant variant) {
        return switch (variant) {
            case CHANGELOG ->
                    new ChangelogTable(
                            ", version UInt64, is_deleted UInt8",
                            "ReplacingMergeTree(version, is_deleted)",
                            Map.of());
            case UNVERSIONED ->
                    new ChangelogTable(", is_deleted UInt8", "ReplacingMergeTree", FLAGGED);
            case CLOCK_VERSION ->
                    new ChangelogTable(
                            ", version DateTime DEFAULT now(), is_deleted UInt8",
                            "ReplacingMergeTree(version)",
                            FLAGGED);
            case COALESCING ->
                    new ChangelogTable(", is_deleted UInt8", "CoalescingMergeTree", FLAGGED);
            case COLLAPSING ->
                    new ChangelogTable(", sign Int8", "CollapsingMergeTree(sign)", ADDITIVE);
            case VERSIONED_COLLAPSING ->
                    new ChangelogTable(
                            ", sign Int8, version UInt64",
                            "VersionedCollapsingMergeTree(sign, version)",
                            ADDITIVE);
            case SUMMING ->
                    new ChangelogTable("", "SummingMergeTree((user_id, amount, score))", ADDITIVE);
            default -> null;
        };
    }

    /** Whether the table needs each row retracted before its key is written again. */
    public boolean needsRetractions() {
        return options.equals(ADDITIVE);
    }
}
