/* Implements chsink_host and chsink_filesystem by calling the Java class Host. */
#include "bridge.h"

#include <stdarg.h>

typedef enum host_method {
    SHOULD_KEEP_WAITING,
    LOG_WARNING,
    LOG_INFO,
    RECORD_SAMPLE,
    ADD_DEAD_LETTER,
    DELIVER_DEAD_LETTERS,
    WRITE_FILE,
    READ_FILE,
    LIST_FILES,
    REMOVE_FILE,
    GET_MODIFIED_TIME,
    RESOLVE_LAYOUT,
    RECORD_FAILURE,
    METHOD_COUNT
} host_method;

static const struct {
    const char *name;
    const char *signature;
} declarations[METHOD_COUNT] = {
    [SHOULD_KEEP_WAITING] = {"shouldKeepWaiting", "()Z"},
    [LOG_WARNING] = {"logWarning", "([B)V"},
    [LOG_INFO] = {"logInfo", "([B)V"},
    [RECORD_SAMPLE] = {"recordSample", "(IJ)V"},
    [ADD_DEAD_LETTER] = {"addDeadLetter", "([BJ[B[B[B[B[BI[B)V"},
    [DELIVER_DEAD_LETTERS] = {"deliverDeadLetters", "()V"},
    [WRITE_FILE] = {"writeFile", "([B[Ljava/nio/ByteBuffer;)V"},
    [READ_FILE] = {"readFile", "([BJ)Z"},
    [LIST_FILES] = {"listFiles", "([BJ)V"},
    [REMOVE_FILE] = {"removeFile", "([B)V"},
    [GET_MODIFIED_TIME] = {"getModifiedTime", "([B)J"},
    [RESOLVE_LAYOUT] = {"resolveLayout", "([B[BJ)Z"},
    [RECORD_FAILURE] = {"recordFailure", "(Ljava/lang/Throwable;)[B"},
};

/* Written once, by JNI_OnLoad. Each class loader has its own copy of the library and the ids. */
static jmethodID method_ids[METHOD_COUNT];

bool chs_jni_host_init(JNIEnv *env) {
    jclass type = (*env)->FindClass(env, "io/chsink/flink/internal/jni/Host");
    if (!type) return false;
    for (size_t i = 0; i < METHOD_COUNT; i++) {
        method_ids[i] =
            (*env)->GetMethodID(env, type, declarations[i].name, declarations[i].signature);
        if (!method_ids[i]) return false;
    }
    return true;
}

/* One native call may run any number of callbacks, so each frees its local references. */
static bool push_local_frame(const chs_bridge *bridge) {
    return (*bridge->env)->PushLocalFrame(bridge->env, 16) == 0;
}

/* Converts a pending exception to `error`. Host keeps it, as a cause of what the call throws. */
static chsink_status catch_exception(const chs_bridge *bridge, chsink_error *error) {
    JNIEnv *env = bridge->env;
    jthrowable exception = (*env)->ExceptionOccurred(env);
    if (!exception) return CHSINK_OK;
    (*env)->ExceptionClear(env);
    jbyteArray message =
        (*env)->CallObjectMethod(env, bridge->host, method_ids[RECORD_FAILURE], exception);
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionClear(env);
        return chs_jni_fail_no_memory(error);
    }
    *error = (chsink_error){.status = CHSINK_ERR_IO};
    jsize size = (*env)->GetArrayLength(env, message);
    jsize capacity = (jsize)sizeof error->message - 1;
    (*env)->GetByteArrayRegion(env, message, 0, size < capacity ? size : capacity,
                               (jbyte *)error->message);
    return error->status;
}

static chsink_status pop_local_frame(const chs_bridge *bridge, chsink_error *error) {
    chsink_status status = catch_exception(bridge, error);
    (*bridge->env)->PopLocalFrame(bridge->env, NULL);
    return status;
}

/* Does nothing if an exception is pending, such as from creating an argument. */
static void call_void_method(const chs_bridge *bridge, int method, ...) {
    JNIEnv *env = bridge->env;
    if ((*env)->ExceptionCheck(env)) return;
    va_list arguments;
    va_start(arguments, method);
    (*env)->CallVoidMethodV(env, bridge->host, method_ids[method], arguments);
    va_end(arguments);
}

static bool should_keep_waiting(void *context) {
    const chs_bridge *bridge = context;
    chsink_error ignored;
    bool should_wait =
        (*bridge->env)
            ->CallBooleanMethod(bridge->env, bridge->host, method_ids[SHOULD_KEEP_WAITING]);
    return catch_exception(bridge, &ignored) == CHSINK_OK && should_wait;
}

static void log_message(const chs_bridge *bridge, int method, const char *message) {
    chsink_error ignored;
    jbyteArray text = chs_jni_new_utf8(bridge->env, message);
    call_void_method(bridge, method, text);
    (*bridge->env)->DeleteLocalRef(bridge->env, text);
    (void)catch_exception(bridge, &ignored);
}

static void log_warning(void *context, const char *message) {
    log_message(context, LOG_WARNING, message);
}

void chs_jni_log_info(void *context, const char *message) {
    log_message(context, LOG_INFO, message);
}

static void record_sample(void *context, chsink_sample kind, int64_t value) {
    chsink_error ignored;
    call_void_method(context, RECORD_SAMPLE, (jint)kind, (jlong)value);
    (void)catch_exception(context, &ignored);
}

static chsink_status deliver_dead_letters(void *context, const chsink_dead_letter *dead_letters,
                                          size_t count, chsink_error *error) {
    const chs_bridge *bridge = context;
    JNIEnv *env = bridge->env;
    for (const chsink_dead_letter *dead_letter = dead_letters; dead_letter < dead_letters + count;
         dead_letter++) {
        if (!push_local_frame(bridge)) return catch_exception(bridge, error);
        call_void_method(
            bridge, ADD_DEAD_LETTER, chs_jni_new_utf8(env, dead_letter->id),
            (jlong)dead_letter->time_ms, chs_jni_new_utf8(env, dead_letter->database),
            chs_jni_new_utf8(env, dead_letter->table), chs_jni_new_utf8(env, dead_letter->format),
            chs_jni_new_utf8(env, dead_letter->columns),
            chs_jni_new_byte_array(env, dead_letter->record.data, dead_letter->record.size),
            dead_letter->error_code, chs_jni_new_utf8(env, dead_letter->error_message));
        if (pop_local_frame(bridge, error) != CHSINK_OK) return error->status;
    }
    call_void_method(bridge, DELIVER_DEAD_LETTERS);
    return catch_exception(bridge, error);
}

/* Returns a ByteBuffer[] that points into `parts`. The element of an empty part is null. */
static jobjectArray wrap_in_byte_buffers(JNIEnv *env, const chsink_bytes *parts, size_t count) {
    jclass type = (*env)->FindClass(env, "java/nio/ByteBuffer");
    jobjectArray buffers = type ? (*env)->NewObjectArray(env, (jsize)count, type, NULL) : NULL;
    for (size_t i = 0; buffers && i < count; i++) {
        if (parts[i].size == 0) continue;
        jobject buffer =
            (*env)->NewDirectByteBuffer(env, (void *)parts[i].data, (jlong)parts[i].size);
        if (!buffer) return NULL;
        (*env)->SetObjectArrayElement(env, buffers, (jsize)i, buffer);
        (*env)->DeleteLocalRef(env, buffer);
    }
    return buffers;
}

static chsink_status write_file(void *context, const char *path, const chsink_bytes *parts,
                                size_t count, chsink_error *error) {
    const chs_bridge *bridge = context;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    jobjectArray buffers = wrap_in_byte_buffers(bridge->env, parts, count);
    call_void_method(bridge, WRITE_FILE, chs_jni_new_utf8(bridge->env, path), buffers);
    return pop_local_frame(bridge, error);
}

/* Java gets its address for the duration of a callback, and passes it to NativeMethods.receive. */
typedef struct receiver {
    chsink_receiver receive;
    void *context;
} receiver;

JNIEXPORT jboolean JNICALL Java_io_chsink_flink_internal_jni_NativeMethods_receive(
    JNIEnv *env, jclass type, jlong address, jbyteArray data, jint size) {
    (void)type;
    const receiver *target = chs_jni_to_pointer(address);
    jbyte *bytes = (*env)->GetPrimitiveArrayCritical(env, data, NULL);
    if (!bytes) return false;
    bool is_received = target->receive(target->context, bytes, (size_t)size);
    (*env)->ReleasePrimitiveArrayCritical(env, data, bytes, JNI_ABORT);
    return is_received;
}

static chsink_status read_file(void *context, const char *path, chsink_receiver receive,
                               void *receiver_context, chsink_error *error) {
    const chs_bridge *bridge = context;
    JNIEnv *env = bridge->env;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    receiver target = {receive, receiver_context};
    jbyteArray name = chs_jni_new_utf8(env, path);
    bool is_found = name && (*env)->CallBooleanMethod(env, bridge->host, method_ids[READ_FILE],
                                                      name, chs_jni_to_address(&target));
    if (pop_local_frame(bridge, error) != CHSINK_OK) return error->status;
    return is_found ? CHSINK_OK : chs_jni_fail(error, CHSINK_ERR_NOT_FOUND, "No such file.");
}

static chsink_status list_files(void *context, const char *path, chsink_receiver receive,
                                void *receiver_context, chsink_error *error) {
    const chs_bridge *bridge = context;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    receiver target = {receive, receiver_context};
    call_void_method(bridge, LIST_FILES, chs_jni_new_utf8(bridge->env, path),
                     chs_jni_to_address(&target));
    return pop_local_frame(bridge, error);
}

static chsink_status remove_file(void *context, const char *path, chsink_error *error) {
    const chs_bridge *bridge = context;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    call_void_method(bridge, REMOVE_FILE, chs_jni_new_utf8(bridge->env, path));
    return pop_local_frame(bridge, error);
}

chsink_status chs_jni_get_modified_time(void *context, const char *path, int64_t *unix_ms,
                                        chsink_error *error) {
    const chs_bridge *bridge = context;
    JNIEnv *env = bridge->env;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    jbyteArray name = chs_jni_new_utf8(env, path);
    if (name)
        *unix_ms = (*env)->CallLongMethod(env, bridge->host, method_ids[GET_MODIFIED_TIME], name);
    if (pop_local_frame(bridge, error) != CHSINK_OK) return error->status;
    return *unix_ms >= 0 ? CHSINK_OK : chs_jni_fail(error, CHSINK_ERR_NOT_FOUND, "No such file.");
}

chsink_status chs_jni_resolve_layout(void *context, const char *database, const char *table,
                                     const char *proposed, chsink_receiver receive,
                                     void *receiver_context, bool *is_from_other_deployment,
                                     chsink_error *error) {
    (void)database;
    const chs_bridge *bridge = context;
    JNIEnv *env = bridge->env;
    if (!push_local_frame(bridge)) return catch_exception(bridge, error);
    receiver target = {receive, receiver_context};
    jbyteArray name = chs_jni_new_utf8(env, table);
    jbyteArray layout = chs_jni_new_utf8(env, proposed);
    *is_from_other_deployment =
        layout && (*env)->CallBooleanMethod(env, bridge->host, method_ids[RESOLVE_LAYOUT], name,
                                            layout, chs_jni_to_address(&target));
    return pop_local_frame(bridge, error);
}

chsink_host chs_jni_make_host(chs_bridge *bridge, bool has_dead_letter_handler) {
    static const chsink_filesystem filesystem = {write_file, read_file, list_files, remove_file};
    return (chsink_host){.context = bridge,
                         .keep_waiting = should_keep_waiting,
                         .warn = log_warning,
                         .sample = record_sample,
                         .dead_letters = has_dead_letter_handler ? deliver_dead_letters : NULL,
                         .filesystem = &filesystem};
}
