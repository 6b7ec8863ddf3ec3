/* Setting and propagating a chsink_error. */
#pragma once

#include "chsink.h"

#define CHS_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

/* Returns the status of `call` from the enclosing function unless it is CHSINK_OK. */
#define CHS_TRY(call)                                                                              \
    do {                                                                                           \
        chsink_status try_status = (call);                                                         \
        if (try_status != CHSINK_OK) return try_status;                                            \
    } while (0)

/* Overwrites all fields of `error`. The format arguments may include `error->message`. */
void chs_error_set(chsink_error *error, chsink_status status, const char *format, ...)
    CHS_PRINTF(3);

/* Sets `error` and evaluates to `status`. A macro, so that static analysis sees the result. */
#define chs_fail(error, status, ...) (chs_error_set((error), (status), __VA_ARGS__), (status))

static inline chsink_status chs_fail_no_memory(chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_NO_MEMORY, "Out of native memory.");
}

/* These extend `error->message`, truncating its end if needed, and keep the other fields. */
void chs_error_prepend(chsink_error *error, const char *format, ...) CHS_PRINTF(2);
void chs_error_append(chsink_error *error, const char *format, ...) CHS_PRINTF(2);
