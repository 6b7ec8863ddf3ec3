/* Implements the Java class NativeMethods. Each function converts arguments for one chsink call. */
#include "bridge.h"

#include <stdlib.h>

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_io_chsink_flink_internal_jni_NativeMethods_##name

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNIEnv *env = NULL;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) return JNI_ERR;
    return chs_jni_host_init(env) ? JNI_VERSION_1_8 : JNI_ERR;
}

/* `pairs` is key, value, key, value. Free `*config` after a failure too. */
static chsink_status create_config(JNIEnv *env, jobjectArray pairs, chsink_config **config,
                                   chsink_error *error) {
    *config = chsink_config_new();
    if (!*config) return chs_jni_fail_no_memory(error);
    chs_jni_strings strings;
    chsink_status status = chs_jni_strings_copy(env, pairs, &strings, error);
    for (size_t i = 0; status == CHSINK_OK && i < strings.count; i += 2)
        status = chsink_config_set(*config, strings.items[i], strings.items[i + 1], error);
    chs_jni_strings_free(&strings);
    return status;
}

NATIVE(void, validateOptions)(JNIEnv *env, jclass type, jobjectArray pairs) {
    (void)type;
    chsink_error error;
    chsink_config *config = NULL;
    chs_jni_throw_if_failed(env, create_config(env, pairs, &config, &error), &error);
    chsink_config_free(config);
}

NATIVE(jbyteArray, getOptionKey)(JNIEnv *env, jclass type, jint index) {
    (void)type;
    const chsink_option *option = chsink_option_at((size_t)index);
    return option ? chs_jni_new_utf8(env, option->key) : NULL;
}

NATIVE(jlong, open)
(JNIEnv *env, jclass type, jobject host, jobjectArray pairs, jboolean has_dead_letter_handler) {
    (void)type;
    chsink_error error;
    chsink_config *config = NULL;
    chs_bridge *bridge = calloc(1, sizeof *bridge);
    chsink_status status =
        bridge ? create_config(env, pairs, &config, &error) : chs_jni_fail_no_memory(&error);
    if (status == CHSINK_OK) {
        *bridge = (chs_bridge){.env = env, .host = host};
        chsink_host callbacks = chs_jni_make_host(bridge, has_dead_letter_handler);
        status = chsink_open(config, &callbacks, &bridge->sink, &error);
    }
    chsink_config_free(config);
    if (status == CHSINK_OK) {
        chsink_set_info_callback(bridge->sink, chs_jni_log_info);
        chsink_set_layout_callback(bridge->sink, chs_jni_resolve_layout);
        return chs_jni_to_address(bridge);
    }
    free(bridge);
    chs_jni_throw_if_failed(env, status, &error);
    return 0;
}

NATIVE(void, close)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_close(chs_jni_bind_call(env, handle, host));
    free(chs_jni_to_pointer(handle));
}

NATIVE(void, logConfiguration)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_log_configuration(chs_jni_bind_call(env, handle, host));
}

NATIVE(jlong, getMetric)(JNIEnv *env, jclass type, jlong handle, jint metric) {
    (void)env, (void)type;
    const chs_bridge *bridge = chs_jni_to_pointer(handle);
    return chsink_metric_value(bridge->sink, (chsink_metric)metric);
}

NATIVE(jlong, getFlushIntervalMs)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    return chsink_flush_interval_ms(chs_jni_bind_call(env, handle, host));
}

NATIVE(jlong, poll)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_error error;
    int64_t next_ms = -1;
    chs_jni_throw_if_failed(
        env, chsink_poll(chs_jni_bind_call(env, handle, host), &next_ms, &error), &error);
    return next_ms;
}

NATIVE(void, flush)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_error error;
    chs_jni_throw_if_failed(env, chsink_flush(chs_jni_bind_call(env, handle, host), &error),
                            &error);
}

NATIVE(jbyteArray, prepareCommit)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_error error;
    chsink_bytes committable = {0};
    chs_jni_throw_if_failed(
        env, chsink_prepare(chs_jni_bind_call(env, handle, host), &committable, &error), &error);
    return chs_jni_new_byte_array(env, committable.data, committable.size);
}

NATIVE(void, startCommit)
(JNIEnv *env, jclass type, jlong handle, jobject host, jbyteArray committable) {
    (void)type;
    chsink_error error;
    size_t size = (size_t)(*env)->GetArrayLength(env, committable);
    jbyte *data = (*env)->GetByteArrayElements(env, committable, NULL);
    if (!data) return;
    chsink_status status = chsink_start_commit(chs_jni_bind_call(env, handle, host),
                                               (chsink_bytes){data, size}, &error);
    (*env)->ReleaseByteArrayElements(env, committable, data, JNI_ABORT);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(void, finishCommits)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    chsink_error error;
    chs_jni_throw_if_failed(
        env, chsink_commit(chs_jni_bind_call(env, handle, host), (chsink_bytes){0}, &error),
        &error);
}

NATIVE(jint, getPendingCommitCount)(JNIEnv *env, jclass type, jlong handle, jobject host) {
    (void)type;
    return (jint)chsink_pending_commits(chs_jni_bind_call(env, handle, host));
}

NATIVE(jboolean, isCommitted)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray committable) {
    (void)type;
    chsink_error error;
    bool is_committed = false;
    chs_jni_strings copies;
    chsink_status status = chs_jni_strings_copy(env, committable, &copies, &error);
    if (status == CHSINK_OK)
        status = chsink_is_committed(chs_jni_bind_call(env, handle, host),
                                     (chsink_bytes){copies.items[0], copies.sizes[0]},
                                     &is_committed, &error);
    chs_jni_strings_free(&copies);
    chs_jni_throw_if_failed(env, status, &error);
    return is_committed;
}

NATIVE(void, claimCommit)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray job_id_and_committable,
 jint writer_index, jint writer_count) {
    (void)type;
    chsink_error error;
    chs_jni_strings copies;
    chsink_status status = chs_jni_strings_copy(env, job_id_and_committable, &copies, &error);
    if (status == CHSINK_OK)
        status = chsink_claim_commit(chs_jni_bind_call(env, handle, host), copies.items[0],
                                     (unsigned)writer_index, (unsigned)writer_count,
                                     (chsink_bytes){copies.items[1], copies.sizes[1]}, &error);
    chs_jni_strings_free(&copies);
    chs_jni_throw_if_failed(env, status, &error);
}

/* `names` is the database, the table and the format. */
static chsink_stream_options make_stream_options(const chs_jni_strings *names, jint changes) {
    return (chsink_stream_options){.database = names->items[0],
                                   .table = names->items[1],
                                   .format = names->items[2],
                                   .changes = (unsigned)changes};
}

NATIVE(jlong, openStream)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray target, jint changes,
 jboolean is_resumed) {
    (void)type;
    chsink_error error;
    chsink_stream *stream = NULL;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, target, &names, &error);
    if (status == CHSINK_OK) {
        chsink_stream_options options = make_stream_options(&names, changes);
        options.resumed = is_resumed;
        status =
            chsink_stream_open(chs_jni_bind_call(env, handle, host), &options, &stream, &error);
    }
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
    return chs_jni_to_address(stream);
}

NATIVE(void, closeStream)(JNIEnv *env, jclass type, jlong handle, jobject host, jlong stream) {
    (void)type;
    chsink_error error;
    chs_jni_bind_call(env, handle, host);
    chs_jni_throw_if_failed(env, chsink_stream_close(chs_jni_to_pointer(stream), &error), &error);
}

NATIVE(void, writeArrow)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong stream, jlong schema, jlong array,
 jlong changes) {
    (void)type;
    chsink_error error;
    chs_jni_bind_call(env, handle, host);
    chsink_status status =
        chsink_write_arrow(chs_jni_to_pointer(stream), chs_jni_to_pointer(schema),
                           chs_jni_to_pointer(array), chs_jni_to_pointer(changes), &error);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(void, writeRaw)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong stream, jlong data, jlong offsets,
 jint count) {
    (void)type;
    chsink_error error;
    chs_jni_bind_call(env, handle, host);
    chsink_status status = chsink_write_raw(chs_jni_to_pointer(stream), chs_jni_to_pointer(data),
                                            chs_jni_to_pointer(offsets), (size_t)count, &error);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(void, writeBadRow)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong stream,
 jobjectArray record_and_reason) {
    (void)type;
    chsink_error error;
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, record_and_reason, &texts, &error);
    if (status == CHSINK_OK) {
        chs_jni_bind_call(env, handle, host);
        chsink_bytes record = {texts.items[0], texts.sizes[0]};
        status = chsink_write_bad_row(chs_jni_to_pointer(stream), record, texts.items[1], &error);
    }
    chs_jni_strings_free(&texts);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(void, writeBadArrow)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong stream, jlong schema, jlong array,
 jlong changes, jobjectArray reason) {
    (void)type;
    chsink_error error;
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, reason, &texts, &error);
    if (status == CHSINK_OK) {
        chs_jni_bind_call(env, handle, host);
        status = chsink_write_bad_arrow(chs_jni_to_pointer(stream), chs_jni_to_pointer(schema),
                                        chs_jni_to_pointer(array), chs_jni_to_pointer(changes),
                                        texts.items[0], &error);
    }
    chs_jni_strings_free(&texts);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(jbyteArray, getLayout)(JNIEnv *env, jclass type, jlong stream) {
    (void)type;
    return chs_jni_new_utf8(env, chsink_stream_get_layout(chs_jni_to_pointer(stream)));
}

NATIVE(void, backdate)(JNIEnv *env, jclass type, jlong stream, jlong waited_ms) {
    (void)env, (void)type;
    chsink_stream_backdate(chs_jni_to_pointer(stream), waited_ms);
}

static jlong clamp_to_int(size_t value) { return value < INT32_MAX ? (jlong)value : INT32_MAX; }

NATIVE(jlong, getRemainingCapacity)(JNIEnv *env, jclass type, jlong stream) {
    (void)env, (void)type;
    size_t row_count = 0;
    size_t byte_count = 0;
    chsink_stream_room(chs_jni_to_pointer(stream), &row_count, &byte_count);
    return clamp_to_int(row_count) << 32 | clamp_to_int(byte_count);
}

NATIVE(jobjectArray, parseNames)(JNIEnv *env, jclass type, jobjectArray text) {
    (void)type;
    chsink_error error;
    chsink_result *names = NULL;
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, text, &texts, &error);
    if (status == CHSINK_OK) status = chsink_parse_names(texts.items[0], ',', &names, &error);
    chs_jni_strings_free(&texts);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? chs_jni_convert_result(env, names) : NULL;
}

NATIVE(jint, findColumn)(JNIEnv *env, jclass type, jobjectArray field_and_columns) {
    (void)type;
    chsink_error error;
    ptrdiff_t index = -1;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, field_and_columns, &names, &error);
    if (status == CHSINK_OK)
        index = chsink_find_column((const char *const *)names.items + 1, names.count - 1,
                                   names.items[0]);
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
    return (jint)index;
}

NATIVE(jobjectArray, query)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray sql_and_parameters) {
    (void)type;
    chsink_error error;
    chsink_result *result = NULL;
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, sql_and_parameters, &texts, &error);
    if (status == CHSINK_OK)
        status =
            chsink_query(chs_jni_bind_call(env, handle, host), texts.items[0],
                         (const char *const *)texts.items + 1, texts.count - 1, &result, &error);
    chs_jni_strings_free(&texts);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? chs_jni_convert_result(env, result) : NULL;
}

NATIVE(jobjectArray, inspectTable)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray target, jint changes,
 jboolean is_check) {
    (void)type;
    chsink_error error;
    chsink_result *result = NULL;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, target, &names, &error);
    if (status == CHSINK_OK) {
        chsink_stream_options options = make_stream_options(&names, changes);
        chsink *sink = chs_jni_bind_call(env, handle, host);
        status = (is_check ? chsink_check : chsink_describe)(sink, &options, &result, &error);
    }
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? chs_jni_convert_result(env, result) : NULL;
}

NATIVE(void, setInputSchema)(JNIEnv *env, jclass type, jlong handle, jobject host, jlong schema) {
    (void)type;
    chsink_error error;
    chsink *sink = chs_jni_bind_call(env, handle, host);
    chs_jni_throw_if_failed(env, chsink_set_input_schema(sink, chs_jni_to_pointer(schema), &error),
                            &error);
}

NATIVE(void, runDdl)
(JNIEnv *env, jclass type, jlong handle, jobject host, jint kind, jobjectArray target) {
    (void)type;
    chsink_error error;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, target, &names, &error);
    if (status == CHSINK_OK) {
        chsink_stream_options options = make_stream_options(&names, 0);
        status = chsink_run_ddl(chs_jni_bind_call(env, handle, host), (chsink_ddl)kind, &options,
                                &error);
    }
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(jobjectArray, sweep)
(JNIEnv *env, jclass type, jobject host, jobjectArray directory_and_age, jint flags) {
    (void)type;
    chsink_error error;
    chsink_result *paths = NULL;
    chs_bridge bridge = {.env = env, .host = host};
    chsink_host callbacks = chs_jni_make_host(&bridge, false);
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, directory_and_age, &texts, &error);
    if (status == CHSINK_OK)
        status = chsink_sweep(texts.items[0], texts.items[1], (unsigned)flags, &callbacks,
                              chs_jni_get_modified_time, &paths, &error);
    chs_jni_strings_free(&texts);
    if (status == CHSINK_OK) return chs_jni_convert_result(env, paths);
    chsink_result_free(paths);
    chs_jni_throw_if_failed(env, status, &error);
    return NULL;
}
