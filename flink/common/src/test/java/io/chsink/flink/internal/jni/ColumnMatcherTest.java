package io.chsink.flink.internal.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Database;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@AnyFlink
class ColumnMatcherTest {
    @RegisterExtension final Database db = new Database();

    @Test
    void fieldsMatchByTheEnginesRule() throws Exception {
        db.executeSql("CREATE TABLE t (user_id Int8, a_b Int8, aB Int8, `é` Int8) ENGINE = Memory");
        List<ServerColumn> columns;
        try (Engine engine = Engine.open(Map.of("url", db.getUrl()))) {
            columns = engine.describeTable(db.getName(), "t");
        }
        ColumnMatcher matcher = new ColumnMatcher(columns);
        assertThat(matcher.findColumn("User Id").name).isEqualTo("user_id");
        assertThat(matcher.findColumn("aB").name).isEqualTo("aB");
        assertThat(matcher.findColumn("ab")).as("an ambiguous name").isNull();
        assertThat(matcher.findColumn("É")).as("a non-ASCII letter in another case").isNull();
        assertThat(matcher.findColumn("user_id\0x")).isNull();
        assertThat(matcher.matchFields(List.of("other", "aB", "userId")))
                .isEqualTo(Map.of(columns.get(2), 1, columns.get(0), 2));
    }

    @Test
    void nameListsAreParsedAsInOptions() throws Exception {
        assertThat(Engine.parseNames("")).isEmpty();
        assertThat(Engine.parseNames(" id, `a,\\`b`")).containsExactly("id", "a,`b");
        assertThatThrownBy(() -> Engine.parseNames("`id")).hasMessageContaining("`id");
    }
}
