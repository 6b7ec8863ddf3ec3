package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.Function;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class KeyReadersTest {
    /** The key is the named fields a and b, or the last and the first positional field. */
    private static final KeyFields KEY =
            new KeyFields() {
                @Override
                public int getColumnCount() {
                    return 2;
                }

                @Override
                public int findKeyIndex(String fieldName) {
                    return List.of("a", "b").indexOf(fieldName);
                }

                @Override
                public int findKeyIndex(int fieldIndex, int fieldCount) {
                    return List.of(fieldCount - 1, 0).indexOf(fieldIndex);
                }
            };

    @Test
    void readsRowsOfAnyArityByDeclaredNames() {
        Function<Object, Object[]> reader =
                KeyReaders.forRecords(KEY, new String[] {"b", "other", "a"});
        assertThat(reader.apply(Row.of(1, 2, 3))).containsExactly(3, 1);
        assertThat(reader.apply(Row.of(4))).containsExactly(null, 4);
        assertThat(reader.apply(Row.of(5, 6, 7, 8))).containsExactly(7, 5);
    }

    @Test
    void readsRowsOfAnyArityByPosition() {
        Function<Object, Object[]> reader = KeyReaders.forRecords(KEY, null);
        assertThat(reader.apply(Row.of(1, 2, 3))).containsExactly(3, 1);
        assertThat(reader.apply(Row.of(4, 5, 6))).containsExactly(6, 4);
        assertThat(reader.apply(Row.of(7, 8))).containsExactly(8, 7);
    }
}
