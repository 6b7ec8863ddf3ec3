package io.chsink.flink.internal.table;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.util.CollectionUtil;

/** Collects the results of Flink queries. */
final class Results {
    private Results() {}

    /** Returns each row's fields, separated by ", ". The query must only insert. */
    static List<String> queryRows(SqlSession sql, String query) {
        return collectRows(sql.tables.executeSql(query));
    }

    static List<String> collectRows(TableResult result) {
        return CollectionUtil.iteratorToList(result.collect()).stream()
                .map(row -> row.toString().replaceAll("^\\+I\\[|]$", ""))
                .collect(Collectors.toList());
    }
}
