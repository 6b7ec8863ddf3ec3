/*
 * Whole-file operations on the local file system or on the host's chsink_filesystem. A path is
 * local if it starts with "file:" or if the host has no file system. Any thread may access local
 * paths; only the calling thread may access the host's file system.
 */
#pragma once

#include "base/string_list.h"

extern const chsink_filesystem chs_local_filesystem;

typedef struct chs_files {
    const chsink_filesystem *filesystem;
    void *context;
} chs_files;

chs_files chs_files_from_host(const chsink_host *host);

bool chs_files_is_local_path(chs_files files, const char *path);

/* A chsink_receiver that appends to a chs_buffer. */
bool chs_receive_into_buffer(void *content, const void *data, size_t size);

/*
 * Error messages include `path`. A NULL `path`, as from a failed chs_format_path, returns
 * CHSINK_ERR_NO_MEMORY.
 */
chsink_status chs_files_write(chs_files files, const char *path, const chsink_bytes *parts,
                              size_t part_count, chsink_error *error);
chsink_status chs_files_read(chs_files files, const char *path, chs_buffer *content,
                             chsink_error *error);
chsink_status chs_files_list(chs_files files, const char *path, chs_string_list *names,
                             chsink_error *error);
chsink_status chs_files_remove(chs_files files, const char *path, chsink_error *error);

/* Formats "<directory>/<name>" into `path` and returns it, or NULL when out of memory. */
const char *chs_format_path(chs_buffer *path, const char *directory, const char *name_format, ...)
    CHS_PRINTF(3);

/* Whether `name` consists of `prefix`, one or more digits, and `suffix`. */
bool chs_is_numbered_name(const char *name, const char *prefix, const char *suffix);

/* A chsink_modified_time_callback for local files. */
chsink_status chs_get_local_modified_time(void *context, const char *path, int64_t *unix_ms,
                                          chsink_error *error);
/* `callback` is used only if `path` is not local. */
chsink_status chs_files_get_modified_time(chs_files files, chsink_modified_time_callback callback,
                                          const char *path, int64_t *unix_ms, chsink_error *error);
