/* The chsink_filesystem implementation for local POSIX files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/*
 * The files contain users' rows, so others get no access. The group keeps what the umask allows,
 * because a sweep or another TaskManager may run as a different user.
 */
enum { FILE_MODE = 0660, DIRECTORY_MODE = 0770 };

static chsink_status fail_from_errno(chsink_error *error) {
    chsink_status status = errno == ENOENT ? CHSINK_ERR_NOT_FOUND : CHSINK_ERR_IO;
    if (errno == ENOMEM) return chs_fail_no_memory(error);
    char reason[256] = "";
    (void)strerror_r(errno, reason, sizeof reason);
    return chs_fail(error, status, "%s.", reason);
}

/* Closes `descriptor`. If `has_succeeded` is false, preserves the errno of that failure. */
static bool close_preserving_errno(int descriptor, bool has_succeeded) {
    int saved_errno = errno;
    bool is_closed = close(descriptor) == 0;
    if (!has_succeeded) errno = saved_errno;
    return has_succeeded && is_closed;
}

/* Makes a newly created directory entry durable. Modifies `path` temporarily. */
static bool sync_parent_directory(char *path) {
    char *slash = strrchr(path, '/');
    bool has_parent_name = slash != NULL && slash != path;
    if (has_parent_name) *slash = '\0';
    int directory = open(has_parent_name ? path : slash != NULL ? "/" : ".", O_RDONLY | O_CLOEXEC);
    if (has_parent_name) *slash = '/';
    return directory >= 0 &&
           close_preserving_errno(directory, fsync(directory) == 0 || errno == EINVAL);
}

static bool create_parent_directories(char *path) {
    bool has_succeeded = true;
    for (char *slash = path; has_succeeded && (slash = strchr(slash + 1, '/')) != NULL;
         *slash = '/') {
        *slash = '\0';
        has_succeeded =
            mkdir(path, DIRECTORY_MODE) == 0 ? sync_parent_directory(path) : errno == EEXIST;
    }
    return has_succeeded;
}

static bool write_and_sync(int descriptor, const chsink_bytes *parts, size_t part_count) {
    for (const chsink_bytes *part = parts; part < parts + part_count; part++) {
        for (size_t offset = 0; offset < part->size;) {
            ssize_t written_size =
                write(descriptor, (const char *)part->data + offset, part->size - offset);
            if (written_size < 0 && errno != EINTR) return false;
            if (written_size > 0) offset += (size_t)written_size;
        }
    }
    return fsync(descriptor) == 0;
}

static chsink_status write_file(void *context, const char *path, const chsink_bytes *parts,
                                size_t part_count, chsink_error *error) {
    (void)context;
    if (strstr(path, "://") != NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "only local paths work outside Flink.");
    char *path_copy = chs_copy_to_string(chs_string_to_bytes(path));
    if (path_copy == NULL) return chs_fail_no_memory(error);
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int descriptor = open(path, flags, FILE_MODE);
    if (descriptor < 0 && errno == ENOENT && create_parent_directories(path_copy))
        descriptor = open(path, flags, FILE_MODE);
    bool is_written =
        descriptor >= 0 &&
        close_preserving_errno(descriptor, write_and_sync(descriptor, parts, part_count)) &&
        sync_parent_directory(path_copy);
    chsink_status status = is_written ? CHSINK_OK : fail_from_errno(error);
    free(path_copy);
    return status;
}

static chsink_status read_file(void *context, const char *path, chsink_receiver receive,
                               void *receiver_context, chsink_error *error) {
    (void)context;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail_from_errno(error);
    char chunk[64 * 1024];
    ssize_t size = 0;
    do size = read(descriptor, chunk, sizeof chunk);
    while (size > 0 ? receive(receiver_context, chunk, (size_t)size) : size < 0 && errno == EINTR);
    if (size > 0) errno = ENOMEM;
    return close_preserving_errno(descriptor, size == 0) ? CHSINK_OK : fail_from_errno(error);
}

static chsink_status list_files(void *context, const char *path, chsink_receiver receive,
                                void *receiver_context, chsink_error *error) {
    (void)context;
    DIR *directory = opendir(path);
    if (directory == NULL) return errno == ENOENT ? CHSINK_OK : fail_from_errno(error);
    bool is_received = true;
    for (const struct dirent *entry = NULL; is_received && (entry = readdir(directory)) != NULL;)
        if (entry->d_name[0] != '.')
            is_received = receive(receiver_context, entry->d_name, strlen(entry->d_name));
    (void)closedir(directory);
    return is_received ? CHSINK_OK : chs_fail_no_memory(error);
}

static chsink_status remove_file(void *context, const char *path, chsink_error *error) {
    (void)context;
    return remove(path) == 0 || errno == ENOENT ? CHSINK_OK : fail_from_errno(error);
}

chsink_status chs_get_local_modified_time(void *context, const char *path, int64_t *unix_ms,
                                          chsink_error *error) {
    (void)context;
    if (strstr(path, "://") != NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "only local paths work outside Flink.");
    struct stat metadata;
    if (stat(path, &metadata) != 0) return fail_from_errno(error);
    *unix_ms = (int64_t)metadata.st_mtime * 1000;
    return CHSINK_OK;
}

const chsink_filesystem chs_local_filesystem = {write_file, read_file, list_files, remove_file};
