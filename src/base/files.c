#include "base/files.h"

#include <stdarg.h>
#include <stdio.h>

chs_files chs_files_from_host(const chsink_host *host) {
    return (chs_files){host->filesystem != NULL ? host->filesystem : &chs_local_filesystem,
                       host->context};
}

/*
 * Returns the local path of a file: URI, or NULL for any other `path`. Flink writes these URIs as
 * file:/a or file:///a, without percent-encoding.
 */
static const char *strip_file_scheme(const char *path) {
    if (strncmp(path, "file:///", strlen("file:///")) == 0) return path + strlen("file://");
    bool has_scheme = strncmp(path, "file:/", strlen("file:/")) == 0;
    return has_scheme && path[strlen("file:/")] != '/' ? path + strlen("file:") : NULL;
}

bool chs_files_is_local_path(chs_files files, const char *path) {
    return files.filesystem == &chs_local_filesystem || strip_file_scheme(path) != NULL;
}

/* Selects the file system for `*path`, and clears `error`, which a host may leave unset. */
static chsink_status begin_operation(chs_files *files, const char **path, chsink_error *error) {
    if (*path == NULL) return chs_fail_no_memory(error);
    const char *local_path = strip_file_scheme(*path);
    if (local_path != NULL) {
        files->filesystem = &chs_local_filesystem;
        *path = local_path;
    }
    error->server_code = 0;
    error->record = 0;
    error->message[0] = '\0';
    return CHSINK_OK;
}

static chsink_status end_operation(chsink_status status, const char *action, const char *path,
                                   chsink_error *error) {
    if (status == CHSINK_OK) return status;
    chs_error_prepend(error, "Cannot %s %s: ", action, path);
    return error->status = status;
}

chsink_status chs_files_write(chs_files files, const char *path, const chsink_bytes *parts,
                              size_t part_count, chsink_error *error) {
    CHS_TRY(begin_operation(&files, &path, error));
    return end_operation(files.filesystem->write(files.context, path, parts, part_count, error),
                         "write", path, error);
}

bool chs_receive_into_buffer(void *content, const void *data, size_t size) {
    chs_buffer_append(content, data, size);
    return !((chs_buffer *)content)->has_failed;
}

chsink_status chs_files_read(chs_files files, const char *path, chs_buffer *content,
                             chsink_error *error) {
    CHS_TRY(begin_operation(&files, &path, error));
    chsink_status status =
        files.filesystem->read(files.context, path, chs_receive_into_buffer, content, error);
    CHS_TRY(chs_buffer_get_status(content, error));
    return end_operation(status, "read", path, error);
}

static bool receive_name(void *names, const void *data, size_t size) {
    chs_string_list_add_bytes(names, (chsink_bytes){data, size});
    return !((chs_string_list *)names)->pointers.has_failed;
}

chsink_status chs_files_list(chs_files files, const char *path, chs_string_list *names,
                             chsink_error *error) {
    CHS_TRY(begin_operation(&files, &path, error));
    if (files.filesystem->list == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Staging needs chsink_filesystem.list, which is NULL.");
    chsink_status status = files.filesystem->list(files.context, path, receive_name, names, error);
    CHS_TRY(chs_string_list_get_status(names, error));
    return end_operation(status, "list", path, error);
}

chsink_status chs_files_remove(chs_files files, const char *path, chsink_error *error) {
    CHS_TRY(begin_operation(&files, &path, error));
    return end_operation(files.filesystem->remove(files.context, path, error), "remove", path,
                         error);
}

chsink_status chs_files_get_modified_time(chs_files files, chsink_modified_time_callback callback,
                                          const char *path, int64_t *unix_ms, chsink_error *error) {
    CHS_TRY(begin_operation(&files, &path, error));
    if (files.filesystem == &chs_local_filesystem) callback = chs_get_local_modified_time;
    if (callback == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "get_modified_time is NULL, but %s is not local.",
                        path);
    return end_operation(callback(files.context, path, unix_ms, error),
                         "read the modification time of", path, error);
}

bool chs_is_numbered_name(const char *name, const char *prefix, const char *suffix) {
    if (strncmp(name, prefix, strlen(prefix)) != 0) return false;
    const char *digits = name + strlen(prefix);
    size_t digit_count = strspn(digits, "0123456789");
    return digit_count > 0 && strcmp(digits + digit_count, suffix) == 0;
}

const char *chs_format_path(chs_buffer *path, const char *directory, const char *name_format, ...) {
    char name[256];
    va_list arguments;
    va_start(arguments, name_format);
    (void)vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    chs_buffer_clear(path);
    bool has_slash = *directory != '\0' && directory[strlen(directory) - 1] == '/';
    chs_buffer_printf(path, "%s%s%s", directory, has_slash ? "" : "/", name);
    return path->has_failed ? NULL : (const char *)path->data;
}
