package io.chsink.flink.internal.table;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.RowDataConvertor;
import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.compat.PlannedInput;
import io.chsink.flink.internal.compat.TargetColumns;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import io.chsink.flink.internal.sink.SinkSpec;
import io.chsink.flink.internal.sink.TombstonedStream;
import io.chsink.flink.internal.table.PolymorphicColumns.SinkInput;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Plans one INSERT INTO: which changelog mode to request from Flink, and how they reach the sink.
 */
@Internal
public final class ClickHouseTableSink
        implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
    /** The value of the options "connector" and, for a catalog, "type". */
    public static final String IDENTIFIER = "chsink";

    private final Map<String, String> catalogOptions;
    private final ResolvedCatalogTable table;
    private final ResolvedSchema schema;
    private final RowType rowType;
    private final Duration stateTtl;
    private PartitionSpec partitionSpec;

    /** Null until {@link #initialize}. */
    private Map<String, String> options;

    /** Null without a primary key, unless the query updates an additive table. */
    private KeyLayout layout;

    /**
     * The kinds that the query can produce. Null in a compiled plan, where Flink does not report
     * them.
     */
    private Set<RowKind> queryKinds;

    public ClickHouseTableSink(
            Map<String, String> catalogOptions, ResolvedCatalogTable table, Duration stateTtl) {
        this.catalogOptions = catalogOptions;
        this.table = table;
        this.stateTtl = stateTtl;
        schema = table.getResolvedSchema();
        rowType = (RowType) schema.toPhysicalRowDataType().getLogicalType();
        partitionSpec = new PartitionSpec(table.getPartitionKeys());
    }

    @Override
    public void applyOverwrite(boolean isOverwrite) {
        partitionSpec = partitionSpec.withOverwrite(isOverwrite);
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        partitionSpec = partitionSpec.withStaticValues(values);
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        initialize();
        // Flink 2.x also calls this with every kind, to determine what the sink accepts.
        queryKinds =
                requested.getContainedKinds().stream()
                        .filter(kind -> queryKinds == null || queryKinds.contains(kind))
                        .collect(Collectors.toSet());
        if (isInsertOnly()) {
            return ChangelogMode.insertOnly();
        }
        if (layout == null) {
            layout = findKeylessLayout();
        }
        if (layout == null) {
            throw new ValidationException(
                    "The query updates or deletes rows, but "
                            + options.get("table")
                            + " has no primary key. Declare PRIMARY KEY (...) NOT ENFORCED in"
                            + " Flink, over a ClickHouse table with ENGINE ="
                            + " ReplacingMergeTree(version, is_deleted) and those columns as its"
                            + " ORDER BY.");
        }
        return layout.getChangelogMode();
    }

    /** Returns null unless the table takes retractions without a declared primary key. */
    private KeyLayout findKeylessLayout() {
        List<ServerColumn> columns;
        try {
            columns = new MetadataClient(options).getColumns(null, null);
        } catch (ValidationException e) {
            if (e.getCause() instanceof SinkException
                    && ((SinkException) e.getCause()).getKind() == SinkException.Kind.SCHEMA) {
                // The table does not exist yet.
                return null;
            }
            throw e;
        }
        KeyLayout found = new KeyLayout(rowType, null, columns, options);
        return found.engine.isCommutative()
                        || (found.engine.isAdditive() && found.needsTombstones())
                ? found
                : null;
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        initialize();
        ClickHouseAsyncSink<RowData> sink = createSink(context, rowType);
        boolean needsPlannedKinds = queryKinds == null && layout != null && layout.appendsInserts();
        List<String> polymorphicColumns =
                rowType.getFieldNames().stream()
                        .filter(ServerTableOptions.getPolymorphicColumnTypes(table)::containsKey)
                        .collect(Collectors.toList());
        // Without a primary key, Flink would reject a sink.parallelism for a changelog.
        if (!needsPlannedKinds
                && polymorphicColumns.isEmpty()
                && !keysInput()
                && !isKeylessChangelog()) {
            // With a primary key, the sink keys its input itself.
            return SinkV2Provider.of(sink, getParallelism());
        }
        return new TopologyProvider(
                sink,
                (providerContext, rows) -> {
                    if (needsPlannedKinds) {
                        queryKinds = PlannedInput.getRowKinds(providerContext);
                    }
                    SinkInput input =
                            PolymorphicColumns.preserveTypes(
                                    new SinkInput(rows, rowType),
                                    polymorphicColumns,
                                    providerContext);
                    return write(
                            input.rows,
                            createSink(context, input.rowType),
                            getParallelism() != null ? getParallelism() : rows.getParallelism(),
                            providerContext);
                });
    }

    /** {@code encodedType} is {@link #rowType}, except that it may mark serialized values. */
    @SuppressWarnings("serial") // javac warns of serializable lambdas in internal packages.
    private ClickHouseAsyncSink<RowData> createSink(Context context, RowType encodedType) {
        var builder =
                ClickHouseAsyncSink.<RowData>builder()
                        .setOptions(
                                partitionSpec.resolveOptions(options, !catalogOptions.isEmpty()))
                        .setElementConverter(
                                new RowDataConvertor(
                                        encodedType,
                                        partitionSpec.addStaticFields(
                                                TargetColumns.getFieldIndexes(
                                                        context, schema, rowType),
                                                rowType)))
                        .setExpectedRowKinds(getExpectedKinds());
        if (usesPrimaryKey()) {
            builder.setPrimaryKey(layout.getPrimaryKeyNames());
        } else if (isKeylessChangelog()) {
            // The engine rejects an UPDATE_AFTER without its old row, which a filter can remove.
            builder.setRowKindExtractor(ClickHouseTableSink::getKindWithoutUpdates);
        }
        if (isInsertOnly() && !needsTombstones() && !options.containsKey(SinkSpec.GUARANTEE)) {
            // The writer cannot know that the input has no deletes, and would wait for checkpoints.
            builder.setOption(SinkSpec.GUARANTEE, SinkSpec.AT_LEAST_ONCE);
        }
        ClickHouseAsyncSink<RowData> sink = builder.build();
        sink.setInputValidator(this::validateInput);
        return sink;
    }

    private void validateInput(DataStream<RowData> input) {
        if (!TargetColumns.isSupported()) {
            PaddedColumns.check(input.getTransformation(), rowType, options);
        }
    }

    private static RowKind getKindWithoutUpdates(RowData row) {
        RowKind kind = row.getRowKind();
        return kind == RowKind.INSERT || kind == RowKind.UPDATE_AFTER
                ? RowKind.INSERT
                : RowKind.DELETE;
    }

    private DataStreamSink<?> write(
            DataStream<RowData> rows,
            ClickHouseAsyncSink<RowData> sink,
            int parallelism,
            ProviderContext providerContext) {
        DataStream<RowData> changes =
                keysInput() ? keyChanges(rows, parallelism, providerContext) : rows;
        if (isKeylessChangelog()) {
            // It retracts each old row, in any order, so the sink need not key it.
            changes = new TombstonedStream<>(rows);
        }
        DataStreamSink<RowData> streamSink =
                changes.sinkTo(sink).name(options.get("table")).setParallelism(parallelism);
        providerContext.generateUid("sink").ifPresent(streamSink::uid);
        return streamSink;
    }

    /** Only a subtask orders its own changes, so all of a key's must go to the same one. */
    private DataStream<RowData> keyChanges(
            DataStream<RowData> rows, int parallelism, ProviderContext providerContext) {
        if (layout.isInferred && !hasImmutableKeyColumns()) {
            checkInferredKey(PlannedInput.getUpsertKey(providerContext));
        }
        RowProjection key = new RowProjection(rowType, layout.primaryKey);
        DataStream<RowData> changes = rows.keyBy(key, key.getTypeInfo());
        if (!needsTombstones()) {
            return changes;
        }
        boolean hasRetractions =
                !isInsertOnly()
                        && !PlannedInput.isMaterialized(rows.getTransformation())
                        && !PlannedInput.isUpsertStream(providerContext, layout.primaryKey);
        var tombstones =
                changes.flatMap(
                                new TombstoneFunction(
                                        layout,
                                        hasRetractions,
                                        stateTtl.toMillis(),
                                        hasImmutableKeyColumns()),
                                rows.getType())
                        .name("Tombstones")
                        .setParallelism(parallelism);
        providerContext.generateUid("tombstones").ifPresent(tombstones::uid);
        return new TombstonedStream<>(tombstones.forward());
    }

    /** With one row for each day and id, each day's row would replace that of the day before. */
    private void checkInferredKey(int[] upsertKey) {
        Optional<String> field = layout.findMovingField(upsertKey);
        if (field.isPresent()) {
            throw new ValidationException(
                    String.format(
                            "The catalog infers the primary key %s of %s, but the query can have a"
                                    + " row for each value of %s, and those would replace each"
                                    + " other. If a key has only one such value, set %s=true.",
                            List.of(layout.getPrimaryKeyNames()),
                            options.get("table"),
                            field.get(),
                            SinkSpec.IMMUTABLE_KEY_COLUMNS));
        }
    }

    /** A table that replaces no rows needs no keyed input for inserts. */
    private boolean usesPrimaryKey() {
        if (layout == null || layout.primaryKey.length == 0) {
            return false;
        }
        return (queryKinds != null && !isInsertOnly())
                || (layout.engine.replacesRows() && !layout.isInferred);
    }

    private boolean isKeylessChangelog() {
        return layout != null && layout.primaryKey.length == 0 && !isInsertOnly();
    }

    private boolean needsTombstones() {
        return usesPrimaryKey() && layout.needsTombstones();
    }

    private boolean keysInput() {
        return usesPrimaryKey()
                && (layout.hasVersions() || layout.isInferred || layout.needsTombstones());
    }

    private boolean hasImmutableKeyColumns() {
        return Boolean.parseBoolean(options.get(SinkSpec.IMMUTABLE_KEY_COLUMNS));
    }

    private boolean isInsertOnly() {
        return Set.of(RowKind.INSERT).equals(queryKinds);
    }

    private Set<RowKind> getExpectedKinds() {
        if (layout == null || (isInsertOnly() && layout.engine == TableEngine.OTHER)) {
            return Set.of();
        }
        if (needsTombstones()) {
            return EnumSet.of(RowKind.INSERT, RowKind.DELETE);
        }
        Set<RowKind> kinds =
                queryKinds == null ? EnumSet.of(RowKind.INSERT) : EnumSet.copyOf(queryKinds);
        if (kinds.contains(RowKind.UPDATE_AFTER)) {
            kinds.add(RowKind.UPDATE_BEFORE);
        }
        kinds.retainAll(layout.getChangelogMode().getContainedKinds());
        return kinds;
    }

    /** Null unless the option is set. */
    private Integer getParallelism() {
        String value = options.get("sink.parallelism");
        return value == null ? null : Integer.valueOf(value.trim());
    }

    /**
     * Validates the options and reads the table's keys. The constructor cannot, because the factory
     * must not throw.
     */
    private void initialize() {
        if (options != null) {
            return;
        }
        Map<String, String> resolvedOptions =
                SqlOptions.ofTable(catalogOptions, table.getOptions());
        MetadataClient metadata = new MetadataClient(resolvedOptions);
        TableDdl.applyCreateTableOption(resolvedOptions, table);
        if (schema.getPrimaryKey().isPresent()) {
            layout =
                    new KeyLayout(
                            rowType,
                            schema.getPrimaryKey().get(),
                            metadata.getColumns(null, null),
                            resolvedOptions);
        }
        options = resolvedOptions;
    }

    @Override
    public DynamicTableSink copy() {
        ClickHouseTableSink copy = new ClickHouseTableSink(catalogOptions, table, stateTtl);
        copy.options = options;
        copy.partitionSpec = partitionSpec;
        copy.layout = layout;
        copy.queryKinds = queryKinds;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return IDENTIFIER;
    }
}
