/* The permissions of the local files and directories that a sink creates. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "support/fixture.h"

/* Asserts the mode of everything below `directory`, and appends the paths of the files. */
static void assert_modes(const char *directory, mode_t mask, chs_buffer *file_paths) {
    chs_string_list names = {0};
    chs_buffer buffer = {0};
    assert_ok(chs_files_list((chs_files){&chs_local_filesystem, NULL}, directory, &names, &error));
    for (size_t i = 0; i < chs_string_list_get_count(&names); i++) {
        const char *path =
            chs_format_path(&buffer, directory, "%s", chs_string_list_get(&names, i));
        struct stat metadata;
        assert_int_equal(stat(path, &metadata), 0);
        mode_t expected_mode = (S_ISDIR(metadata.st_mode) ? 0770U : 0660U) & ~mask;
        assert_int_equal(metadata.st_mode & 0777, expected_mode);
        if (S_ISDIR(metadata.st_mode))
            assert_modes(path, mask, file_paths);
        else
            chs_buffer_printf(file_paths, "%s\n", path);
    }
    chs_buffer_free(&buffer);
    chs_string_list_free(&names);
}

static void assert_modes_with_umask(mode_t mask) {
    mode_t original_mask = umask(mask);
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
    char path_option[300];
    (void)snprintf(path_option, sizeof path_option, "sink.dead-letter.path=%s/dead-letters",
                   fixture.directory);
    open_typed_stream("n", OPTIONS(EXACTLY_ONCE, "sink.on-error=dead-letter", path_option));
    assert_ok(write_row(INT(0)));
    assert_ok(write_row(TEXT("not a number")));
    save_checkpoint();
    chs_buffer file_paths = {0};
    assert_modes(fixture.directory, mask, &file_paths);
    assert_ok(commit_checkpoint());
    assert_modes(fixture.directory, mask, &file_paths);
    assert_contains(chs_buffer_get_string(&file_paths), ".batch\n");
    assert_contains(chs_buffer_get_string(&file_paths), "/progress-");
    assert_contains(chs_buffer_get_string(&file_paths), ".jsonl\n");
    chs_buffer_free(&file_paths);
    (void)umask(original_mask);
}

static void test_only_owner_and_group_have_access(void **state) {
    (void)state;
    assert_modes_with_umask(0);
}

static void test_umask_restricts_group_access(void **state) {
    (void)state;
    assert_modes_with_umask(077);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_only_owner_and_group_have_access),
        SINK_TEST(test_umask_restricts_group_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
