package io.chsink.flink.internal.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@AnyFlink
class RawFormatsTest {
    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTable() {
        NumberedRow.createTable(db, "t", 0);
    }

    private static String buildQuery(int firstNumber, int rowCount, Object format) {
        return String.format(
                "SELECT toInt64(number) AS n, concat('row ', toString(n)) AS text"
                        + " FROM numbers(%s, %s) FORMAT %s",
                firstNumber, rowCount, format);
    }

    private void assertStored(int rowCount) {
        assertThat(NumberedRow.countLost(db, "t", rowCount)).isZero();
        assertThat(db.queryLong("SELECT count() FROM t")).isEqualTo(rowCount);
    }

    @ParameterizedTest
    @EnumSource(names = {"CSV", "TSV", "JSONEachRow", "JSONCompactEachRow", "TSKV", "CSVWithNames"})
    void writesLineBasedTextFormats(ClickHouseFormat format) throws Exception {
        var sink =
                db.createSinkBuilder(String.class, "t")
                        .setClickHouseFormat(format)
                        .setMaxBatchSize(1000);
        WriterDriver.writeAll(sink.build(), db.queryRows(buildQuery(0, 2500, format)));
        assertStored(2500);
    }

    @ParameterizedTest
    @EnumSource(names = {"Parquet", "ORC", "Avro", "Arrow", "Native"})
    void eachDocumentIsOneRequest(ClickHouseFormat format) throws Exception {
        assumeFalse(
                format == ClickHouseFormat.ORC && !db.isBefore(25, 8) && db.isBefore(25, 9),
                "the embedded 25.8 aborts in its ORC reader");
        var sink = db.createSinkBuilder(byte[].class, "t").setClickHouseFormat(format).build();
        try (var writer = new WriterDriver<>(sink)) {
            writer.write(db.queryBytes(buildQuery(0, 100, format)));
            writer.write(db.queryBytes(buildQuery(100, 50, format)));
            writer.flush();
            assertThat(writer.getMetric("numRequestSubmitted")).isEqualTo(2);
        }
        assertStored(150);
    }

    @Test
    void skipsUnknownFieldsOfAHeader() throws Exception {
        var sink =
                db.createSinkBuilder(String.class, "t")
                        .setClickHouseFormat(ClickHouseFormat.CSVWithNames)
                        .setOption("sink.ignore-unknown-columns", "true");
        WriterDriver.writeAll(sink.build(), List.of("N,extra,Text\n0,x,row 0\n1,y,row 1"));
        sink.setOption("sink.columns", "``,n,text");
        WriterDriver.writeAll(sink.build(), List.of(",n,text", "0,2,row 2", "1,3,row 3"));
        assertStored(4);
    }

    @Test
    void rejectsValuesThatTheServerWouldAlter() throws Exception {
        db.executeSql("CREATE TABLE sales (n UInt8, day Date) ENGINE = Memory");
        var sink =
                db.createSinkBuilder(String.class, "sales")
                        .setClickHouseFormat(ClickHouseFormat.CSV)
                        .setOption("sink.on-error", "skip")
                        .setOption("sink.date-format", "MM/dd/yyyy");
        WriterDriver.writeAll(
                sink.build(),
                List.of("300,2024-01-01", "1,2024-02-30", "2,01/12/2024", "3,01/13/2024"));
        assertThat(db.queryRows("SELECT * FROM sales ORDER BY n"))
                .containsExactly("2\t2024-01-12", "3\t2024-01-13");
    }

    @Test
    void matchesParquetFieldsToColumns() throws Exception {
        var sink =
                db.createSinkBuilder(byte[].class, "t")
                        .setClickHouseFormat(ClickHouseFormat.Parquet);
        String query = "SELECT number AS N, concat('row ', toString(N)) AS TEXT FROM numbers(3)";
        WriterDriver.writeAll(sink.build(), List.of(db.queryBytes(query + " FORMAT Parquet")));
        assertStored(3);
    }

    @Test
    void byteArraysDefaultToRowBinary() throws Exception {
        List<byte[]> records = new ArrayList<>();
        for (int n = 0; n < 3; n++) {
            records.add(db.queryBytes(buildQuery(n, 1, "RowBinary")));
        }
        WriterDriver.writeAll(db.createSinkBuilder(byte[].class, "t").build(), records);
        assertStored(3);
    }

    @Test
    void supportDefaultSelectsRowBinaryWithDefaults() throws Exception {
        db.executeSql("ALTER TABLE t MODIFY COLUMN text String DEFAULT 'row 0'");
        var config = db.createConfig("t");
        config.setSupportDefault(true);
        byte[] zeroThenDefault = {0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
        WriterDriver.writeAll(
                db.createSinkBuilder(byte[].class, "t").setClickHouseClientConfig(config).build(),
                List.of(zeroThenDefault));
        assertStored(1);
    }

    @Test
    void stringsAreEncodedAsStandardUtf8() throws Exception {
        var sink =
                db.createSinkBuilder(String.class, "t")
                        .setClickHouseFormat(ClickHouseFormat.TSV)
                        .build();
        WriterDriver.writeAll(sink, List.of("1\té\0😀"));
        assertThat(db.executeSql("SELECT hex(text) FROM t")).isEqualTo("C3A900F09F9880");
    }
}
