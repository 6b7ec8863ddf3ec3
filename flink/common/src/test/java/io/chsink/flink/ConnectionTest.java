package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.sink.WriterDriver;
import io.chsink.flink.testing.AnyFlink;
import io.chsink.flink.testing.Certificates;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.PrivateServer;
import io.chsink.flink.testing.Proxy;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@AnyFlink
class ConnectionTest {
    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private static void writeOneRow(ClickHouseClientConfig config) throws IOException {
        config.setNumberOfRetries(0);
        var sink =
                ClickHouseAsyncSink.<NumberedRow>builder()
                        .setClickHouseClientConfig(config)
                        .setElementConverter(new ClickHouseConvertor<>(NumberedRow.class));
        WriterDriver.writeAll(sink.build(), List.of(NumberedRow.of(0)));
    }

    @Test
    void connectsOverTlsWithPrivateCaAndClientCertificate() throws Exception {
        NumberedRow.createTable(db, "t", 0);
        Certificates certificates = new Certificates(directory);
        try (Proxy proxy = Proxy.withTls(db.getUrl(), certificates.createServerContext(), true)) {
            var config =
                    new ClickHouseClientConfig(proxy.getUrl(), "default", "", db.getName(), "t");
            assertThatThrownBy(() -> writeOneRow(config)).hasMessageContaining("certificate");

            config.setOptions(
                    Map.of(
                            ClientConfigProperties.CA_CERTIFICATE.getKey(),
                            certificates.getPath("ca.pem")));
            assertThatThrownBy(() -> writeOneRow(config)).isInstanceOf(SinkException.class);
            assertThat(db.queryLong("SELECT count() FROM t")).isZero();

            config.setOptions(
                    Map.of(
                            ClientConfigProperties.SSL_CERTIFICATE.getKey(),
                            certificates.getPath("client.pem"),
                            ClientConfigProperties.SSL_KEY.getKey(),
                            certificates.getPath("client.key")));
            writeOneRow(config);
        }
        assertThat(NumberedRow.countLost(db, "t", 1)).isZero();
    }

    @Test
    void escapesIdentifiersAndOmitsPasswordsFromErrors() throws Exception {
        String password = " p@ss:wörd&=%20'\"\\\n😀 ";
        byte[] hash =
                MessageDigest.getInstance("SHA-256")
                        .digest(password.getBytes(StandardCharsets.UTF_8));
        Files.writeString(
                directory.resolve("users.xml"),
                "<clickhouse><profiles><default/></profiles><users><default><password/></default>"
                        + "<odd><password_sha256_hex>"
                        + StringUtils.byteToHexString(hash)
                        + "</password_sha256_hex></odd></users></clickhouse>");
        try (PrivateServer server = new PrivateServer(directory)) {
            String quotedTable = "`a.b c`.`t\\`; DROP '😀'\\\\?&`";
            String table = "t`; DROP '😀'\\?&";
            server.executeSql("CREATE DATABASE `a.b c`");
            server.executeSql(
                    "CREATE TABLE " + quotedTable + " (n Int64, text String) ENGINE Memory");

            writeOneRow(
                    new ClickHouseClientConfig(server.getUrl(), "odd", password, "a.b c", table));
            assertThat(server.executeSql("SELECT * FROM " + quotedTable)).isEqualTo("0\trow 0");

            var wrongPasswordConfig =
                    new ClickHouseClientConfig(server.getUrl(), "odd", "hunter2", "a.b c", table);
            assertThatThrownBy(() -> writeOneRow(wrongPasswordConfig))
                    .hasMessageContaining("Authentication failed")
                    .extracting(ExceptionUtils::stringifyException)
                    .asString()
                    .doesNotContain("hunter2");
        }
    }

    @Test
    void sendsServerSettingsAndRejectsThoseThatCanLoseRows() throws Exception {
        db.executeSql(
                "CREATE TABLE t (n Int64, text String, seen String DEFAULT"
                        + " getSetting('log_comment')) ENGINE Memory");
        var config = db.createConfig("t");
        config.setServerSettings(Map.of("log_comment", "a&b=c"));
        writeOneRow(config);
        assertThat(db.executeSql("SELECT seen FROM t")).isEqualTo("a&b=c");

        config.setServerSettings(Map.of("input_format_allow_errors_num", "5"));
        assertThatThrownBy(() -> writeOneRow(config))
                .hasMessageContaining("input_format_allow_errors_num");
    }
}
