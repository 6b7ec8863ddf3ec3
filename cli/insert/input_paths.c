#include "insert/input_paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Hadoop's convention. A name such as _day=1 is still a partition. */
static int is_data_entry(const struct dirent *entry) {
    const char *name = entry->d_name;
    return *name != '.' && (*name != '_' || strchr(name, '=') != NULL) &&
           strstr(name, "_$folder$") == NULL;
}

/* The directories of these formats also hold files that are no longer part of the table. */
static exit_code reject_table_format(const char *directory) {
    static const char *const markers[][2] = {{"_delta_log", "Delta Lake"},
                                             {".hoodie", "Hudi"},
                                             {"snapshot/LATEST", "Paimon"},
                                             {"metadata/version-hint.text", "Iceberg"}};
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++) {
        char *path = format_string("%s/%s", directory, markers[i][0]);
        bool exists = access(path, F_OK) == 0;
        free(path);
        if (exists)
            return log_error(EXIT_USAGE,
                             "%s is a %s table, whose files can hold deleted and replaced rows. "
                             "Export its current rows, or name the files to load.",
                             directory, markers[i][1]);
    }
    return EXIT_OK;
}

static exit_code add_path(cli_arguments *arguments, const char *path, bool is_argument);

static exit_code add_directory(cli_arguments *arguments, const char *directory) {
    TRY(reject_table_format(directory));
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_data_entry, alphasort);
    if (count < 0) return log_error(EXIT_SYSTEM, "%s: %s.", directory, strerror(errno));
    const char *separator = directory[strlen(directory) - 1] == '/' ? "" : "/";
    exit_code result = EXIT_OK;
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s%s%s", directory, separator, entries[i]->d_name);
        if (result == EXIT_OK) result = add_path(arguments, path, false);
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return result;
}

/* A cycle of symbolic links ends in ELOOP, before any row is loaded. */
static exit_code add_path(cli_arguments *arguments, const char *path, bool is_argument) {
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && (stat(path, &status) != 0 || access(path, R_OK) != 0))
        return log_error(EXIT_SYSTEM, "%s: %s.", path, strerror(errno));
    if (!S_ISDIR(status.st_mode)) {
        if (is_argument || (S_ISREG(status.st_mode) && status.st_size > 0))
            arguments_add_path(arguments, path);
        return EXIT_OK;
    }
    size_t previous_count = arguments->path_count;
    TRY(add_directory(arguments, path));
    if (!is_argument || arguments->path_count > previous_count) return EXIT_OK;
    return log_error(EXIT_USAGE, "%s: The directory has no file to load.", path);
}

exit_code expand_input_paths(cli_arguments *arguments) {
    cli_arguments given = {.paths = arguments->paths, .path_count = arguments->path_count};
    arguments->paths = NULL;
    arguments->path_count = 0;
    if (given.path_count == 0) arguments_add_path(arguments, "-");
    exit_code result = EXIT_OK;
    for (size_t i = 0; i < given.path_count && result == EXIT_OK; i++)
        result = add_path(arguments, given.paths[i], true);
    arguments_free(&given);
    return result;
}
