package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.DataWriter;
import io.chsink.flink.POJOConvertor;
import io.chsink.flink.engine.DeadLetter;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.Database;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.tuple.Tuple1;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Writes records through the sink into the table t, and reads them back. */
abstract class EncoderTestBase {
    /** A record that writes its own columns, so that a test can give its rows as lambdas. */
    interface RowWriter {
        void writeTo(DataWriter writer) throws IOException;
    }

    private static final class RowWriterConvertor extends POJOConvertor<RowWriter> {
        private static final long serialVersionUID = 1L;

        @Override
        public void instrument(DataWriter writer, RowWriter row) throws IOException {
            row.writeTo(writer);
        }
    }

    static final ClickHouseConvertor<RowWriter> ROW_WRITER_CONVERTOR =
            new ClickHouseConvertor<>(RowWriter.class, new RowWriterConvertor());
    static final ClickHouseConvertor<Object> OBJECT_CONVERTOR =
            new ClickHouseConvertor<>(Object.class);

    @RegisterExtension final Database db = new Database();

    /** The dead letters of the last write. */
    final List<DeadLetter> deadLetters = Collections.synchronizedList(new ArrayList<>());

    /** Set when the table omits a column whose type the server's release lacks. */
    boolean ignoresUnknownColumns;

    /**
     * Creates the table t, which keeps insertion order. Skips the test if the server lacks a type.
     */
    final void createTable(String columns) {
        assumeTrue(db.supportsType(columns), "The ClickHouse release lacks a type in " + columns);
        db.executeSql("CREATE OR REPLACE TABLE t (" + columns + ") ENGINE = Memory");
    }

    /** Replaces the table's rows with {@code records}, and returns the stored rows as TSV. */
    final <T> List<String> writeRecords(ClickHouseConvertor<T> convertor, List<? extends T> records)
            throws Exception {
        db.executeSql("TRUNCATE TABLE t");
        deadLetters.clear();
        WriterDriver.writeAll(
                db.createSinkBuilder(
                                InstantiationUtil.clone(
                                        convertor, Thread.currentThread().getContextClassLoader()),
                                "t")
                        .setOption("sink.on-error", "dead-letter")
                        .setOption("sink.max-bad-row-share", "1")
                        .setOption("sink.ignore-unknown-columns", "" + ignoresUnknownColumns)
                        .setMaxInFlightRequests(1)
                        .setDeadLetterHandler(deadLetters::addAll)
                        .build(),
                records);
        return db.queryRows("SELECT * FROM t SETTINGS max_threads = 1");
    }

    /** Writes {@code records} with the automatic mapping of the first one's class. */
    @SuppressWarnings("unchecked")
    final List<String> writeObjects(Object... records) throws Exception {
        return writeRecords(
                new ClickHouseConvertor<>((Class<Object>) records[0].getClass()),
                Arrays.asList(records));
    }

    final List<String> writeWithDataWriter(RowWriter... rows) throws Exception {
        return writeRecords(ROW_WRITER_CONVERTOR, Arrays.asList(rows));
    }

    /**
     * Writes {@code values} to a one-column table, once as {@code declaredType} and once by runtime
     * class, and asserts that the results match.
     */
    final List<String> writeColumn(
            String columnType, TypeInformation<?> declaredType, Object... values) throws Exception {
        createTable("v " + columnType);
        List<Tuple> tuples = Stream.of(values).map(Tuple1::of).collect(Collectors.toList());
        List<String> typedRows =
                writeRecords(new ClickHouseConvertor<>(Types.<Tuple>TUPLE(declaredType)), tuples);
        int deadLetterCount = deadLetters.size();
        assertThat(writeRecords(OBJECT_CONVERTOR, tuples)).isEqualTo(typedRows);
        assertThat(deadLetters).hasSize(deadLetterCount);
        return typedRows;
    }

    final List<String> getErrorMessages() {
        return deadLetters.stream().map(DeadLetter::getErrorMessage).collect(Collectors.toList());
    }

    final List<String> getRejectedRecords() {
        return deadLetters.stream().map(DeadLetter::getRecordAsString).collect(Collectors.toList());
    }

    /** Returns an insertion-ordered map of alternating keys and values, which may be null. */
    static Map<Object, Object> createMap(Object... keysAndValues) {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            map.put(keysAndValues[i], keysAndValues[i + 1]);
        }
        return map;
    }

    static <T> T runInTimeZone(String zone, Callable<T> action) throws Exception {
        TimeZone originalZone = TimeZone.getDefault();
        Locale originalLocale = Locale.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone(zone));
        Locale.setDefault(Locale.forLanguageTag("th-TH-u-ca-buddhist-nu-thai"));
        try {
            return action.call();
        } finally {
            TimeZone.setDefault(originalZone);
            Locale.setDefault(originalLocale);
        }
    }
}
