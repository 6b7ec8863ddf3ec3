/* The options password-file, password-env and access-token-file. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "support/fixture.h"
#include "support/private_server.h"

/* Keeps the NUL bytes within a string literal. */
#define BYTES(literal)                                                                             \
    { literal, sizeof(literal) - 1 }

static private_server server;
static char secret_path[300];
static char password_option[400];
static char token_option[400];

static int setup_test(void **state) {
    (void)fixture_setup(state);
    (void)snprintf(secret_path, sizeof secret_path, "%s/credential", fixture.directory);
    (void)snprintf(password_option, sizeof password_option, "password-file=%s", secret_path);
    (void)snprintf(token_option, sizeof token_option, "access-token-file=%s", secret_path);
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    return 0;
}

static int teardown_test(void **state) {
    (void)fixture_teardown(state);
    if (server.process != 0) private_server_remove(&server);
    return 0;
}

#define SECRET_TEST(test) cmocka_unit_test_setup_teardown(test, setup_test, teardown_test)

static void write_secret_bytes(chsink_bytes content) {
    assert_ok(chs_local_filesystem.write(NULL, secret_path, &content, 1, &error));
}

static void write_secret(const char *content) { write_secret_bytes(chs_string_to_bytes(content)); }

static chsink_status log_in_as_writer(const char *secret_option) {
    return try_open_stream((chsink_stream_options){0}, OPTIONS("username=writer", secret_option));
}

/* Every secret that this checks for starts with "hunter". */
static void assert_no_secret_is_reported(void) {
    assert_null(strstr(error.message, "hunter"));
    assert_null(strstr(chs_buffer_get_string(&fixture.warnings), "hunter"));
    assert_null(strstr(chs_buffer_get_string(&fixture.info_messages), "hunter"));
}

static void assert_config_error(const char *secret_option, const char *message_part) {
    assert_fails(log_in_as_writer(secret_option), CHSINK_ERR_CONFIG, message_part);
    assert_no_secret_is_reported();
}

static void test_file_may_have_a_bom_and_one_line_end(void **state) {
    (void)state;
    const char *const contents[] = {"secret", "secret\n", "secret\r\n", "\xef\xbb\xbfsecret\r\n"};
    for (int64_t i = 0; i < 4; i++) {
        write_secret(contents[i]);
        open_typed_stream("n", OPTIONS("username=writer", password_option));
        assert_ok(write_numbers(i, 1));
        assert_ok(flush_sink());
    }
    assert_numbers("t", 4);
}

static void test_password_comes_from_the_variable(void **state) {
    (void)state;
    assert_int_equal(setenv("CHSINK_TEST_PASSWORD", "secret\n", 1), 0);
    open_typed_stream("n", OPTIONS("username=writer", "password-env=CHSINK_TEST_PASSWORD"));
    assert_ok(write_numbers(0, 3));
    assert_ok(flush_sink());
    assert_numbers("t", 3);

    assert_int_equal(setenv("CHSINK_TEST_PASSWORD", "hunter2", 1), 0);
    assert_fails(log_in_as_writer("password-env=CHSINK_TEST_PASSWORD"), CHSINK_ERR_SERVER,
                 "comes from password-env 'CHSINK_TEST_PASSWORD'.");
    assert_no_secret_is_reported();

    assert_int_equal(unsetenv("CHSINK_TEST_PASSWORD"), 0);
    assert_config_error("password-env=CHSINK_TEST_PASSWORD",
                        "'CHSINK_TEST_PASSWORD': the environment variable is not set");
}

static void test_file_is_read_once_on_the_first_request(void **state) {
    (void)state;
    assert_ok(create_sink(OPTIONS("username=writer", password_option), &fixture.sink));
    write_secret("secret");
    assert_ok(chsink_stream_open(fixture.sink, NULL, &fixture.stream, &error));
    assert_int_equal(unlink(secret_path), 0);
    /* A worker thread opens its own connection for this insert. */
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_row(INT(0)));
    assert_ok(flush_sink());
    assert_numbers("t", 1);
}

static void test_conflicting_options_are_rejected(void **state) {
    (void)state;
    const char *const options[] = {"password=hunter2", "password-file=hunter2",
                                   "password-env=hunter2", "access-token=hunter2",
                                   "access-token-file=hunter2"};
    for (size_t first = 0; first < 5; first++) {
        for (size_t second = first + 1; second < 5; second++) {
            char expected[128];
            (void)snprintf(expected, sizeof expected, "Set either %.*s or %.*s, not both.",
                           (int)strcspn(options[first], "="), options[first],
                           (int)strcspn(options[second], "="), options[second]);
            assert_fails(create_sink(OPTIONS(options[first], options[second]), &fixture.sink),
                         CHSINK_ERR_CONFIG, expected);
            assert_no_secret_is_reported();
        }
    }
}

static void test_unreadable_file_error_names_the_cause(void **state) {
    (void)state;
    assert_config_error(password_option, "/credential': No such file or directory.");
    assert_int_equal(mkdir(secret_path, 0700), 0);
    assert_config_error(password_option, "found a directory");
    assert_int_equal(rmdir(secret_path), 0);
    assert_int_equal(mkfifo(secret_path, 0600), 0);
    assert_config_error(password_option, "found a pipe");
    assert_int_equal(unlink(secret_path), 0);
    write_secret("hunter2");
    assert_int_equal(chmod(secret_path, 0), 0);
    if (geteuid() != 0) assert_config_error(password_option, "Permission denied");
}

static void test_secret_given_as_the_source_name_is_not_quoted(void **state) {
    (void)state;
    assert_config_error("password-env=hunter2", "Cannot use password-env: ");
    assert_config_error("password-file=hunter2", "relative to its working directory");
    assert_config_error("access-token-file=hunter2", "Cannot use access-token-file: No such file");
}

static void test_invalid_content_error_names_the_cause(void **state) {
    (void)state;
    static const struct {
        chsink_bytes content;
        const char *message_part;
    } cases[] = {{BYTES("hunter2\n\n"), "line break"},
                 {BYTES("writer\r\nhunter2\r\n"), "line break"},
                 {BYTES("hunter2\r"), "line break"},
                 {BYTES("hunter2\0x"), "NUL byte"},
                 {BYTES("h\0u\0n\0"), "UTF-16"},
                 {BYTES("\xff\xfeh\0u\0n\0"), "UTF-16 or UTF-32 byte order mark"},
                 {BYTES("\xfe\xff\0h\0u\0n"), "UTF-16 or UTF-32 byte order mark"},
                 {BYTES("hunter\xe4"), "not valid UTF-8"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        write_secret_bytes(cases[i].content);
        assert_config_error(password_option, cases[i].message_part);
    }
    write_secret("hunter2");
    assert_int_equal(truncate(secret_path, 65537), 0);
    assert_config_error(password_option, "exceeds 65536 bytes");
    write_secret("\n");
    assert_config_error(token_option, "is empty");
    write_secret("hunter\t2");
    assert_config_error(token_option, "control character");
}

static void test_login_error_names_the_source(void **state) {
    (void)state;
    write_secret("hunter2 \r\n");
    assert_fails(log_in_as_writer(password_option), CHSINK_ERR_SERVER, "ends with whitespace");
    assert_contains(error.message, "Authentication failed");
    assert_no_secret_is_reported();
    /* The server uses another error code for the user `default`. */
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(password_option)),
                 CHSINK_ERR_SERVER, "comes from password-file");
    write_secret("");
    assert_fails(log_in_as_writer(password_option), CHSINK_ERR_SERVER, "and is empty");
}

static void write_users_file(const char *password) {
    chs_buffer users = {0};
    chs_buffer_printf(&users,
                      "<clickhouse><profiles><default/></profiles><users><default><password/>"
                      "</default><writer><password>%s</password></writer></users></clickhouse>",
                      password);
    private_server_write_file(&server, "users.xml", chs_buffer_get_string(&users));
    chs_buffer_free(&users);
}

static void test_rotated_password_is_used_by_all_workers(void **state) {
    (void)state;
    private_server_init(&server);
    write_users_file("hunter1");
    private_server_start(&server);
    server_switch_to(server.url);
    /* Without a deduplication window, a resend of a stored batch would show as duplicate rows. */
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n");
    write_secret("hunter1\n");
    open_typed_stream("n", OPTIONS("username=writer", password_option, "sink.max-retries=0",
                                   "sink.buffer-flush.max-rows=20000", "sink.compression=none"));
    assert_ok(write_numbers(0, 80000));
    assert_ok(flush_sink());

    /* The test server reads users.xml only when it starts. */
    private_server_kill(&server);
    write_users_file("hunter2");
    private_server_start(&server);
    write_secret("hunter2\n");
    assert_ok(write_numbers(80000, 80000));
    assert_ok(flush_sink());
    assert_numbers("t", 160000);
    assert_no_secret_is_reported();

    write_secret("hunter1\n");
    assert_fails(log_in_as_writer(password_option), CHSINK_ERR_SERVER, "Authentication failed");
}

static void test_rotated_token_is_used_after_http_401(void **state) {
    (void)state;
    enable_proxy();
    proxy_require_bearer_token(fixture.proxy, "hunter1");
    write_secret("hunter1\n");
    open_typed_stream("n", OPTIONS(token_option, "sink.max-retries=0"));
    assert_ok(write_numbers(0, 10));
    assert_ok(flush_sink());

    proxy_require_bearer_token(fixture.proxy, "hunter2");
    write_secret("hunter2\n");
    assert_ok(write_numbers(10, 10));
    assert_ok(flush_sink());
    assert_numbers("t", 20);

    proxy_require_bearer_token(fixture.proxy, "hunter3");
    assert_ok(write_numbers(20, 10));
    assert_fails(flush_sink(), CHSINK_ERR_SERVER, "HTTP 401");
    assert_contains(error.message, "comes from access-token-file");
    assert_no_secret_is_reported();
}

static void test_login_error_includes_the_reload_error(void **state) {
    (void)state;
    enable_proxy();
    proxy_require_bearer_token(fixture.proxy, "hunter1");
    write_secret("hunter1\n");
    open_typed_stream("n", OPTIONS(token_option));
    proxy_require_bearer_token(fixture.proxy, "hunter2");
    assert_int_equal(unlink(secret_path), 0);
    assert_ok(write_numbers(0, 1));
    assert_fails(flush_sink(), CHSINK_ERR_SERVER, "HTTP 401");
    assert_contains(error.message, "No such file or directory");
    assert_no_secret_is_reported();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SECRET_TEST(test_file_may_have_a_bom_and_one_line_end),
        SECRET_TEST(test_password_comes_from_the_variable),
        SECRET_TEST(test_file_is_read_once_on_the_first_request),
        SECRET_TEST(test_conflicting_options_are_rejected),
        SECRET_TEST(test_unreadable_file_error_names_the_cause),
        SECRET_TEST(test_secret_given_as_the_source_name_is_not_quoted),
        SECRET_TEST(test_invalid_content_error_names_the_cause),
        SECRET_TEST(test_login_error_names_the_source),
        SECRET_TEST(test_rotated_password_is_used_by_all_workers),
        SECRET_TEST(test_rotated_token_is_used_after_http_401),
        SECRET_TEST(test_login_error_includes_the_reload_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
