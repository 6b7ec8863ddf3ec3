#include "bridge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

jbyteArray chs_jni_new_byte_array(JNIEnv *env, const void *data, size_t size) {
    if ((*env)->ExceptionCheck(env)) return NULL;
    /* No JVM allocates an array of INT32_MAX elements, so a larger size throws OutOfMemoryError. */
    jsize length = size > INT32_MAX ? INT32_MAX : (jsize)size;
    jbyteArray array = (*env)->NewByteArray(env, length);
    if (array && length) (*env)->SetByteArrayRegion(env, array, 0, length, data);
    return array;
}

jbyteArray chs_jni_new_utf8(JNIEnv *env, const char *text) {
    return chs_jni_new_byte_array(env, text, strlen(text));
}

chsink_status chs_jni_fail(chsink_error *error, chsink_status status, const char *message) {
    *error = (chsink_error){.status = status};
    (void)snprintf(error->message, sizeof error->message, "%s", message);
    return status;
}

chsink_status chs_jni_strings_copy(JNIEnv *env, jobjectArray array, chs_jni_strings *strings,
                                   chsink_error *error) {
    size_t count = (size_t)(*env)->GetArrayLength(env, array);
    *strings = (chs_jni_strings){.items = (char **)calloc(count + 1, sizeof(char *)),
                                 .sizes = calloc(count + 1, sizeof(size_t))};
    if (!strings->items || !strings->sizes) return chs_jni_fail_no_memory(error);
    strings->count = count;
    for (size_t i = 0; i < count; i++) {
        jbyteArray element = (*env)->GetObjectArrayElement(env, array, (jsize)i);
        if (!element) continue;
        jsize size = (*env)->GetArrayLength(env, element);
        strings->sizes[i] = (size_t)size;
        strings->items[i] = calloc((size_t)size + 1, 1);
        if (!strings->items[i]) return chs_jni_fail_no_memory(error);
        (*env)->GetByteArrayRegion(env, element, 0, size, (jbyte *)strings->items[i]);
        (*env)->DeleteLocalRef(env, element);
    }
    return CHSINK_OK;
}

void chs_jni_strings_free(chs_jni_strings *strings) {
    for (size_t i = 0; i < strings->count; i++) free(strings->items[i]);
    free((void *)strings->items);
    free(strings->sizes);
}

void chs_jni_throw_if_failed(JNIEnv *env, chsink_status status, const chsink_error *error) {
    if (status == CHSINK_OK) return;
    jbyteArray message = chs_jni_new_utf8(env, error->message);
    if (!message) return;
    jclass type = (*env)->FindClass(env, "io/chsink/flink/engine/SinkException");
    if (!type) return;
    jmethodID constructor = (*env)->GetMethodID(env, type, "<init>", "(II[B)V");
    if (!constructor) return;
    jobject exception =
        (*env)->NewObject(env, type, constructor, (jint)status, error->server_code, message);
    if (!(*env)->ExceptionCheck(env)) (*env)->Throw(env, exception);
}

jobjectArray chs_jni_convert_result(JNIEnv *env, chsink_result *result) {
    size_t row_count = chsink_result_rows(result);
    size_t column_count = chsink_result_columns(result);
    jclass cell_type = (*env)->FindClass(env, "[B");
    jclass row_type = cell_type ? (*env)->FindClass(env, "[[B") : NULL;
    jobjectArray table =
        row_type ? (*env)->NewObjectArray(env, (jsize)row_count, row_type, NULL) : NULL;
    for (size_t row_index = 0; row_index < row_count && !(*env)->ExceptionCheck(env); row_index++) {
        jobjectArray row = (*env)->NewObjectArray(env, (jsize)column_count, cell_type, NULL);
        if (row) (*env)->SetObjectArrayElement(env, table, (jsize)row_index, row);
        for (size_t column_index = 0; column_index < column_count; column_index++) {
            chsink_bytes cell = chsink_result_cell(result, row_index, column_index);
            jbyteArray bytes = cell.data ? chs_jni_new_byte_array(env, cell.data, cell.size) : NULL;
            if (bytes) (*env)->SetObjectArrayElement(env, row, (jsize)column_index, bytes);
            (*env)->DeleteLocalRef(env, bytes);
        }
        (*env)->DeleteLocalRef(env, row);
    }
    chsink_result_free(result);
    return table;
}
