/* Implements the native methods of the Java class ShardShuffle. */
#include <string.h>

#include "bridge.h"

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_io_chsink_flink_internal_jni_ShardShuffle_##name

/* The tags of ShardShuffle.java. Each is followed by an int64: the number, or the size in bytes. */
enum { TAG_NULL, TAG_INTEGER, TAG_STRING, TAG_BINARY };
enum { MAX_COLUMN_COUNT = 256 };

NATIVE(jlong, openShuffle)
(JNIEnv *env, jclass type, jlong handle, jobject host, jobjectArray table) {
    (void)type;
    chsink_error error;
    chsink_shard_shuffle *shuffle = NULL;
    chs_jni_strings names;
    chsink_status status = chs_jni_strings_copy(env, table, &names, &error);
    if (status == CHSINK_OK)
        status = chsink_shard_shuffle_open(chs_jni_bind_call(env, handle, host),
                                           &(chsink_stream_options){.table = names.items[0]},
                                           &shuffle, &error);
    chs_jni_strings_free(&names);
    chs_jni_throw_if_failed(env, status, &error);
    return chs_jni_to_address(shuffle);
}

NATIVE(void, closeShuffle)(JNIEnv *env, jclass type, jlong shuffle) {
    (void)env;
    (void)type;
    chsink_shard_shuffle_close(chs_jni_to_pointer(shuffle));
}

NATIVE(jbyteArray, getColumn)(JNIEnv *env, jclass type, jlong shuffle, jint index) {
    (void)type;
    const char *name = chsink_shard_shuffle_column(chs_jni_to_pointer(shuffle), (size_t)index);
    return name != NULL ? chs_jni_new_utf8(env, name) : NULL;
}

static const uint8_t *read_value(const uint8_t *cursor, chsink_value *value) {
    int64_t number = 0;
    uint8_t tag = *cursor++;
    memcpy(&number, cursor, sizeof number);
    cursor += sizeof number;
    if (tag == TAG_NULL || tag == TAG_INTEGER) {
        *value = (chsink_value){tag == TAG_NULL ? CHSINK_NULL : CHSINK_INT, .as.int64 = number};
        return cursor;
    }
    *value = (chsink_value){tag == TAG_STRING ? CHSINK_STRING : CHSINK_BINARY,
                            .as.bytes = {cursor, (size_t)number}};
    return cursor + number;
}

NATIVE(jint, selectWriter)
(JNIEnv *env, jclass type, jlong handle, jbyteArray encoded_values, jint writer_count) {
    (void)type;
    chsink_shard_shuffle *shuffle = chs_jni_to_pointer(handle);
    uint8_t *bytes = (*env)->GetPrimitiveArrayCritical(env, encoded_values, NULL);
    if (bytes == NULL) return 0;
    chsink_value values[MAX_COLUMN_COUNT];
    const uint8_t *cursor = bytes;
    for (size_t i = 0; i < MAX_COLUMN_COUNT && chsink_shard_shuffle_column(shuffle, i) != NULL; i++)
        cursor = read_value(cursor, &values[i]);
    size_t index = chsink_shard_shuffle_select(shuffle, values, (size_t)writer_count);
    (*env)->ReleasePrimitiveArrayCritical(env, encoded_values, bytes, JNI_ABORT);
    return (jint)index;
}
