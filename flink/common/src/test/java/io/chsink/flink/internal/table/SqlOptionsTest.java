package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.AnyFlink;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@AnyFlink
class SqlOptionsTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "http://a:1/path                    | http://a:1/path               |",
                "clickhouse://a:8124                | http://a:8124                 |",
                "jdbc:ch://a,b:2/sales              | http://a:8123,http://b:2      | sales",
                "jdbc:clickhouse://[::1]/a%20b+c    | http://[::1]:8123             | a b+c",
                "jdbc:ch:https://a/                 | https://a:8443                |",
                "jdbc:ch://a:9?ssl=true&database=d  | https://a:9                   | d"
            })
    void communityUrlsBecomeEndpoints(String url, String endpoints, String database) {
        Map<String, String> options = SqlOptions.ofCatalog(Map.of("url", url));
        assertThat(options.get("url")).isEqualTo(endpoints);
        assertThat(options.get("database")).isEqualTo(database);
    }

    @ParameterizedTest
    @CsvSource({
        "jdbc:ch://me:hunter2@a, must not contain credentials",
        "jdbc:ch://me:1/hunter2@a, must not contain credentials",
        "jdbc:ch://a?password=hunter2, takes only the parameters",
        "jdbc:ch:grpc://a, must use the HTTP interface"
    })
    void rejectsUnsupportedUrlsWithoutEchoingThem(String url, String reason) {
        assertThatThrownBy(() -> SqlOptions.ofCatalog(Map.of("url", url)))
                .hasMessageContaining(reason)
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void databaseOptionOverridesTheUrl() {
        assertThat(SqlOptions.ofCatalog(Map.of("url", "jdbc:ch://a/one", "database-name", "two")))
                .containsEntry("database", "two");
    }

    @Test
    void reportsEveryUnsupportedOptionInOneMessage() {
        Map<String, String> tableOptions =
                Map.of(
                        "use-local",
                        "true",
                        "sink.partition-strategy",
                        "hash",
                        "sink.update-strategy",
                        "update",
                        "properties.socket_timeout",
                        "1",
                        "table",
                        "a",
                        "table-name",
                        "b");
        assertThatThrownBy(() -> SqlOptions.ofTable(Map.of(), tableOptions))
                .hasMessageContainingAll(
                        "'sink.partition-strategy': remove it and 'sink.partition-key'",
                        "'sink.update-strategy': remove it. With a PRIMARY KEY",
                        "'properties.socket_timeout': use 'clickhouse.server.<name>'",
                        "'table-name': it means the same as 'table'");
    }

    @Test
    void hintOverridesCatalogOptionsAndAliasesButNotTheUrl() {
        var catalog = SqlOptions.ofCatalog(Map.of("url", "http://a", "sink.batch-size", "1"));
        assertThat(
                        SqlOptions.ofTable(
                                catalog, Map.of("table", "t", "sink.buffer-flush.max-rows", "2")))
                .containsEntry("sink.buffer-flush.max-rows", "2");
        assertThatThrownBy(
                        () -> SqlOptions.ofTable(catalog, Map.of("table", "t", "url", "http://b")))
                .hasMessageContaining("A hint cannot change 'url'");
        assertThatThrownBy(
                        () ->
                                SqlOptions.ofTable(
                                        catalog,
                                        Map.of("table", "t", "sink.shard-urls", "http://b")))
                .hasMessageContaining("'sink.shard-urls'");
    }

    @Test
    void localTableOptionsSelectTheShardRouting() {
        assertThat(
                        SqlOptions.ofCatalog(
                                Map.of(
                                        "url",
                                        "http://a",
                                        "use-local",
                                        "true",
                                        "sink.partition-strategy",
                                        "hash",
                                        "sink.partition-key",
                                        "id",
                                        "sink.sharding.use-table-definition",
                                        "true")))
                .isEqualTo(Map.of("url", "http://a", "sink.shard-routing", "client"));
        assertThat(
                        SqlOptions.ofCatalog(
                                Map.of(
                                        "url",
                                        "http://a",
                                        "sink.write-local",
                                        "false",
                                        "sink.partition-strategy",
                                        "hash")))
                .isEqualTo(Map.of("url", "http://a", "sink.shard-routing", "server"));
        assertThatThrownBy(
                        () ->
                                SqlOptions.ofCatalog(
                                        Map.of(
                                                "url",
                                                "http://a",
                                                "use-local",
                                                "true",
                                                "sink.shard-routing",
                                                "server")))
                .hasMessageContaining("'use-local': it contradicts");
    }
}
