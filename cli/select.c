/* chsink select: writes a query's result to standard output or to a file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "common/session.h"
#include "insert/file_format.h"

typedef struct output_file {
    FILE *stream;
    const char *name; /* for messages */
    char *path;       /* NULL unless the rows go to a temporary file first */
    char *temporary_path;
    int write_error;
} output_file;

static exit_code select_format(const cli_arguments *arguments, const char **format) {
    const char *path = arguments->output_path;
    const char *extension = path != NULL ? strrchr(path, '.') : NULL;
    if (extension != NULL && (strcmp(extension, ".gz") == 0 || strncmp(extension, ".zst", 4) == 0))
        return log_error(EXIT_USAGE, "%s: --output does not compress. Pipe the result instead.",
                         path);
    *format = arguments->format;
    if (*format != NULL || path == NULL) return EXIT_OK;
    *format = file_format_find_by_extension(path);
    if (*format == NULL)
        return log_error(EXIT_USAGE,
                         "%s: --format is required, because there is no known file extension.",
                         path);
    if (strcmp(*format, "CSV") == 0) *format = "CSVWithNames";
    if (strcmp(*format, "TSV") == 0) *format = "TSVWithNames";
    return EXIT_OK;
}

/* A regular file is replaced only by a complete result. A pipe or a device is written directly. */
static exit_code open_output(const char *path, output_file *output) {
    *output = (output_file){.stream = stdout, .name = path != NULL ? path : "standard output"};
    if (path == NULL) return EXIT_OK;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "wb");
    } else {
        output->path = exists ? realpath(path, NULL) : NULL;
        if (output->path == NULL) output->path = check_allocation(strdup(path));
        output->temporary_path = format_string("%s.%ld.tmp", output->path, (long)getpid());
        output->stream = fopen(output->temporary_path, "wbx");
        if (output->stream != NULL && exists)
            (void)fchmod(fileno(output->stream), status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    }
    if (output->stream != NULL) return EXIT_OK;
    return log_error(EXIT_SYSTEM, "%s: %s.", path, strerror(errno));
}

static exit_code close_output(output_file *output, exit_code result) {
    bool is_open = output->stream != NULL && output->stream != stdout;
    if (is_open && fclose(output->stream) != 0 && result == EXIT_OK)
        result = log_error(EXIT_SYSTEM, "%s: %s.", output->name, strerror(errno));
    if (is_open && output->path != NULL) {
        if (result == EXIT_OK && rename(output->temporary_path, output->path) != 0)
            result = log_error(EXIT_SYSTEM, "%s: %s.", output->name, strerror(errno));
        if (result != EXIT_OK) (void)unlink(output->temporary_path);
    }
    free(output->path);
    free(output->temporary_path);
    return result;
}

static bool write_output(void *context, const void *data, size_t size) {
    output_file *output = context;
    if (fwrite(data, 1, size, output->stream) == size) return true;
    output->write_error = errno;
    return false;
}

static exit_code write_result(chsink *sink, const cli_arguments *arguments, const char *format,
                              output_file *output) {
    chsink_error error;
    chsink_status status =
        chsink_select_raw(sink, arguments->paths[0], (const char *const *)arguments->paths + 1,
                          arguments->path_count - 1, format, write_output, output, &error);
    if (is_interrupted()) return EXIT_INTERRUPTED;
    if (output->write_error == 0) return report_status(status, &error);
    return log_error(EXIT_SYSTEM, "%s: %s.", output->name, strerror(output->write_error));
}

exit_code run_select(cli_arguments *arguments) {
    if (arguments->path_count == 0)
        return log_error(EXIT_USAGE, "Pass a query, as in: chsink select 'SELECT * FROM events'.");
    const char *format = NULL;
    TRY(select_format(arguments, &format));
    chsink *sink = NULL;
    TRY(open_configured_sink(arguments, (stream_target){0}, NULL, &sink));
    install_interrupt_handlers();
    output_file output;
    exit_code result = open_output(arguments->output_path, &output);
    if (result == EXIT_OK) result = write_result(sink, arguments, format, &output);
    chsink_close(sink);
    return close_output(&output, result);
}
