#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef char message_buffer[sizeof((chsink_error *)0)->message];

/* Concatenates `prefix` and `suffix`, truncated to fit. Either may alias `error->message`. */
static void set_message(chsink_error *error, const char *prefix, const char *suffix) {
    message_buffer joined;
    size_t prefix_size = strlen(prefix);
    size_t suffix_size = strnlen(suffix, sizeof joined - 1 - prefix_size);
    memcpy(joined, prefix, prefix_size);
    memcpy(joined + prefix_size, suffix, suffix_size);
    joined[prefix_size + suffix_size] = '\0';
    memcpy(error->message, joined, prefix_size + suffix_size + 1);
}

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (void)vsnprintf(text, sizeof(text), format, arguments);                                    \
        va_end(arguments);                                                                         \
    } while (0)

void chs_error_set(chsink_error *error, chsink_status status, const char *format, ...) {
    message_buffer text;
    FORMAT_INTO(text, format);
    set_message(error, text, "");
    error->status = status;
    error->server_code = 0;
    error->record = 0;
}

void chs_error_prepend(chsink_error *error, const char *format, ...) {
    message_buffer text;
    FORMAT_INTO(text, format);
    set_message(error, text, error->message);
}

void chs_error_append(chsink_error *error, const char *format, ...) {
    message_buffer text;
    FORMAT_INTO(text, format);
    set_message(error, error->message, text);
}
