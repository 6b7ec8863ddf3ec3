package io.chsink.flink.internal.table;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Changelogs of (id, status), written as "+I 5 a, -D 5". */
final class Changelogs {
    static final TypeInformation<Row> ROW_TYPE =
            Types.ROW_NAMED(new String[] {"id", "status"}, Types.LONG, Types.STRING);

    /** The columns and engine of a CREATE TABLE_DEFINITION. The caller appends the sorting key. */
    static final String TABLE_DEFINITION =
            " (id Int64, status String, ver UInt64, deleted UInt8)"
                    + " ENGINE = ReplacingMergeTree(ver, deleted) ORDER BY ";

    /** An updating query with no source table, whose result is (1, 'b'). */
    static final String UPDATING_INSERT =
            "INSERT INTO t SELECT id, MAX(TRIM(s)) FROM (VALUES (1, 'a'), (1, 'b'))"
                    + " AS v(id, s) GROUP BY id";

    private Changelogs() {}

    static List<Row> parse(String changes) {
        return Arrays.stream(changes.split(", "))
                .map(Changelogs::parseRow)
                .collect(Collectors.toList());
    }

    static DataStream<Row> createStream(StreamExecutionEnvironment env, String changes) {
        List<Row> rows = parse(changes);
        return env.fromSequence(0, rows.size() - 1)
                .setParallelism(1)
                .map(i -> rows.get(i.intValue()), ROW_TYPE)
                .setParallelism(1);
    }

    private static Row parseRow(String change) {
        String[] fields = change.split(" ");
        RowKind kind =
                Arrays.stream(RowKind.values())
                        .filter(candidate -> candidate.shortString().equals(fields[0]))
                        .findAny()
                        .orElseThrow();
        return Row.ofKind(kind, Long.valueOf(fields[1]), fields.length > 2 ? fields[2] : null);
    }
}
