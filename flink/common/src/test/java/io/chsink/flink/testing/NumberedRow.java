package io.chsink.flink.testing;

/** A row of {@link #createTable}, whose number shows whether it was lost or duplicated. */
public final class NumberedRow {
    public long n;
    public String text;

    public static NumberedRow of(long n) {
        NumberedRow row = new NumberedRow();
        row.n = n;
        row.text = "row " + n;
        return row;
    }

    public static String formatCsv(long n) {
        return n + ",row " + n;
    }

    /** Creates a table whose deduplication window holds {@code windowSize} tokens. */
    public static void createTable(Database db, String table, int windowSize) {
        db.executeSql(
                "CREATE TABLE "
                        + table
                        + " (n Int64, text String) ENGINE MergeTree ORDER BY n"
                        + " SETTINGS non_replicated_deduplication_window = "
                        + windowSize);
    }

    /** Counts the rows with n below {@code rowCount} that are missing or corrupt. */
    public static long countLost(Database db, String table, long rowCount) {
        return rowCount
                - db.queryLong(
                        "SELECT uniqExact(n) FROM "
                                + table
                                + " WHERE text = concat('row ', toString(n)) AND n < "
                                + rowCount);
    }

    public static long countDuplicates(Database db, String table) {
        return db.queryLong("SELECT count() - uniqExact(n) FROM " + table);
    }
}
