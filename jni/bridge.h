/* Shared by the native methods: the handle of a Java Engine, and string and error conversion. */
#pragma once

#include <jni.h>

#include "chsink.h"

/*
 * `env` and `host` are those of the native call in progress, on whose thread the engine runs its
 * callbacks. They are guarded by the Java Engine's monitor; `sink` is constant.
 * No global reference is kept, since one would pin the job's class loader.
 */
typedef struct chs_bridge {
    chsink *sink;
    JNIEnv *env;
    jobject host;
} chs_bridge;

static inline void *chs_jni_to_pointer(jlong address) {
    return (void *)(intptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline jlong chs_jni_to_address(const void *pointer) { return (jlong)(intptr_t)pointer; }

/* Makes the sink's callbacks use this call's `env` and `host`, and returns the sink. */
static inline chsink *chs_jni_bind_call(JNIEnv *env, jlong handle, jobject host) {
    chs_bridge *bridge = chs_jni_to_pointer(handle);
    bridge->env = env;
    bridge->host = host;
    return bridge->sink;
}

/* Strings are passed as UTF-8 in a byte[], because JNI's own strings use another encoding. */

/* Both return NULL if an exception is pending, from this call or an earlier one. */
jbyteArray chs_jni_new_byte_array(JNIEnv *env, const void *data, size_t size);
jbyteArray chs_jni_new_utf8(JNIEnv *env, const char *text);

/* Returns the cells as a byte[rows][columns][]. Frees `result`. */
jobjectArray chs_jni_convert_result(JNIEnv *env, chsink_result *result);

/* NUL-terminated copies of the elements of a byte[][]. A null element stays NULL. */
typedef struct chs_jni_strings {
    char **items;
    size_t *sizes;
    size_t count;
} chs_jni_strings;

/* Free `strings` after a failure too. */
chsink_status chs_jni_strings_copy(JNIEnv *env, jobjectArray array, chs_jni_strings *strings,
                                   chsink_error *error);
void chs_jni_strings_free(chs_jni_strings *strings);

chsink_status chs_jni_fail(chsink_error *error, chsink_status status, const char *message);

static inline chsink_status chs_jni_fail_no_memory(chsink_error *error) {
    chs_jni_fail(error, CHSINK_ERR_NO_MEMORY, "Out of memory.");
    return CHSINK_ERR_NO_MEMORY;
}

/* Throws `error` as a SinkException unless `status` is CHSINK_OK. */
void chs_jni_throw_if_failed(JNIEnv *env, chsink_status status, const chsink_error *error);

/* Looks up the methods of the Java class Host. Returns false if an exception is pending. */
bool chs_jni_host_init(JNIEnv *env);
chsink_host chs_jni_make_host(chs_bridge *bridge, bool has_dead_letter_handler);
/* For chsink_set_info_callback. */
void chs_jni_log_info(void *context, const char *message);
/* For chsink_sweep. */
chsink_status chs_jni_get_modified_time(void *context, const char *path, int64_t *unix_ms,
                                        chsink_error *error);
/* For chsink_set_layout_callback. */
chsink_status chs_jni_resolve_layout(void *context, const char *database, const char *table,
                                     const char *proposed, chsink_receiver receive,
                                     void *receiver_context, bool *is_from_other_deployment,
                                     chsink_error *error);
