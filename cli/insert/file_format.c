#include "insert/file_format.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const FORMATS_BY_EXTENSION[][2] = {
    {".csv", "CSV"},          {".tsv", "TSV"},           {".tab", "TSV"},
    {".json", "JSONEachRow"}, {".jsonl", "JSONEachRow"}, {".ndjson", "JSONEachRow"},
    {".tskv", "TSKV"},        {".values", "Values"},     {".parquet", "Parquet"},
    {".orc", "ORC"},          {".arrow", "Arrow"},       {".arrows", "ArrowStream"},
    {".avro", "Avro"},        {".native", "Native"},     {".bin", "RowBinary"},
    {".bson", "BSONEachRow"}, {".msgpk", "MsgPack"},
};

static bool strip_suffix(const char *text, size_t *size, const char *suffix) {
    size_t suffix_size = strlen(suffix);
    if (*size <= suffix_size || strncasecmp(text + *size - suffix_size, suffix, suffix_size) != 0)
        return false;
    *size -= suffix_size;
    return true;
}

const char *file_format_find_by_extension(const char *path) {
    size_t size = strlen(path);
    (void)(strip_suffix(path, &size, ".gz") || strip_suffix(path, &size, ".zst") ||
           strip_suffix(path, &size, ".zstd"));
    for (size_t i = 0; i < sizeof FORMATS_BY_EXTENSION / sizeof *FORMATS_BY_EXTENSION; i++)
        if (strip_suffix(path, &size, FORMATS_BY_EXTENSION[i][0]))
            return FORMATS_BY_EXTENSION[i][1];
    return NULL;
}

exit_code file_format_detect(const cli_arguments *arguments, const char *path,
                             file_format *format) {
    const char *name =
        arguments->format != NULL ? arguments->format : file_format_find_by_extension(path);
    if (name == NULL)
        return log_error(EXIT_USAGE,
                         "%s: --format is required, as in --format CSV, because there is no known "
                         "file extension.",
                         strcmp(path, "-") == 0 ? "standard input" : path);
    size_t header_row_count = 0;
    *format = (file_format){.syntax = chsink_get_format_syntax(name, &header_row_count)};
    const char *csv_delimiter = arguments_get_option(arguments, CSV_DELIMITER_OPTION);
    if (format->syntax == CHSINK_SYNTAX_CSV)
        format->delimiter = *(csv_delimiter != NULL ? csv_delimiter : ",");
    else if (format->syntax == CHSINK_SYNTAX_TSV || format->syntax == CHSINK_SYNTAX_TSV_RAW)
        format->delimiter = '\t';
    if (format->delimiter != 0 && header_row_count < 2)
        format->header_mode = header_row_count == 1 ? HEADER_REQUIRED : HEADER_OPTIONAL;
    size_t name_size = strlen(name);
    if (format->header_mode == HEADER_REQUIRED) name_size -= strlen("WithNames");
    (void)snprintf(format->name, sizeof format->name, "%.*s", (int)name_size, name);
    return EXIT_OK;
}
