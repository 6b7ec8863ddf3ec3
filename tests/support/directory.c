#include "support/directory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "support/process.h"
#include "support/server.h"

void make_temporary_directory(char path[static 256]) {
    const char *parent = getenv("TMPDIR");
    (void)snprintf(path, 256, "%s/chsink-test-XXXXXX", parent != NULL ? parent : "/tmp");
    assert_non_null(mkdtemp(path));
}

void remove_directory(const char *path) {
    waitpid(spawn_process((const char *[]){"rm", "-rf", "--", path, NULL}), NULL, 0);
}

void copy_directory(const char *source, const char *destination) {
    waitpid(spawn_process((const char *[]){"cp", "-R", source, destination, NULL}), NULL, 0);
}
