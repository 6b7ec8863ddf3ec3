/* The reading functions that take a sink. */
#include "api/sink.h"
#include "read/query/select.h"
#include "read/source/source.h"

static chs_query make_query(const chsink *sink, const char *sql, const char *const *parameters,
                            size_t parameter_count) {
    return (chs_query){sql, parameters, parameter_count,
                       .database = sink->runtime.config->database};
}

chsink_status chsink_select(chsink *sink, const char *sql, const char *const *parameters,
                            size_t parameter_count, struct ArrowArrayStream *batches,
                            chsink_error *error) {
    return chs_select_batches(&sink->runtime, make_query(sink, sql, parameters, parameter_count),
                              batches, error);
}

chsink_status chsink_select_raw(chsink *sink, const char *sql, const char *const *parameters,
                                size_t parameter_count, const char *format, chsink_receiver receive,
                                void *receiver_context, chsink_error *error) {
    return chs_select_bytes(&sink->runtime, make_query(sink, sql, parameters, parameter_count),
                            format != NULL ? format : "TabSeparated", receive, receiver_context,
                            error);
}

chsink_status chsink_source_open(chsink *sink, const chsink_source_options *options,
                                 chsink_source **source, chsink_error *error) {
    return chs_source_open(&sink->runtime, options, source, error);
}
