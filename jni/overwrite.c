/* Implements the native methods of the Java class Overwrites. */
#include "bridge.h"

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_io_chsink_flink_internal_jni_Overwrites_##name

NATIVE(jbyteArray, beginOverwrite)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray job_id) {
    (void)type;
    chsink_error error;
    const char *staging_table = NULL;
    chs_jni_strings texts;
    chsink_status status = chs_jni_strings_copy(env, job_id, &texts, &error);
    if (status == CHSINK_OK)
        status = chsink_begin_overwrite(chs_jni_bind_call(env, handle, host), texts.items[0],
                                        &staging_table, &error);
    chs_jni_strings_free(&texts);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? chs_jni_new_utf8(env, staging_table) : NULL;
}

NATIVE(void, commitOrDrop)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray tables, jboolean is_commit) {
    (void)type;
    chsink_error error;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, tables, &names, &error);
    if (status == CHSINK_OK)
        status = (is_commit ? chsink_commit_overwrite : chsink_drop_staging_tables)(
            chs_jni_bind_call(env, handle, host), (const char *const *)names.items, names.count,
            &error);
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
}
