package io.chsink.flink.internal.jni;

import java.util.List;
import org.apache.flink.annotation.Internal;

/** A column of a ClickHouse table: one row of chsink_describe's result. */
@Internal
public final class ServerColumn {
    public final String name;
    public final String type;

    /** The Flink SQL type that holds its values; empty if there is none. */
    public final String sqlType;

    public final String comment;
    public final boolean isWritable;

    /** Whether positional records have a value for it. */
    public final boolean isStored;

    /** Whether the column decides which stored row a new one replaces. */
    public final boolean isKey;

    public final boolean isVersion;
    public final boolean isDeleted;
    public final boolean isSign;
    public final boolean isInPrimaryKey;

    /** Whether it is a plain column of a sorting key whose expressions read other columns. */
    public final boolean isInInferredKey;

    /** Whether it is the first sorting or sharding key column outside the primary key. */
    public final boolean canMoveRows;

    /** Whether no partition holds two of its values. */
    public final boolean isPartitionColumn;

    /** Empty if the column has none. */
    public final String defaultExpression;

    final TableEngine tableEngine;

    ServerColumn(List<String> cells) {
        name = cells.get(0);
        type = cells.get(1);
        sqlType = cells.get(4);
        comment = cells.get(5);
        isWritable = !sqlType.isEmpty() && !cells.get(2).matches("MATERIALIZED|ALIAS");
        isStored = cells.get(2).matches("|DEFAULT");
        isKey = cells.get(3).equals("key");
        isVersion = cells.get(3).equals("version");
        isDeleted = cells.get(3).equals("deleted");
        isSign = cells.get(3).equals("sign");
        isInPrimaryKey = cells.get(6).equals("primary");
        isInInferredKey = cells.get(6).equals("inferred");
        canMoveRows = cells.get(7).equals("moving");
        defaultExpression = cells.get(8);
        tableEngine = TableEngine.parse(cells.get(9));
        isPartitionColumn = cells.get(10).equals("partition");
    }
}
