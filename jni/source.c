/* Implements the native methods of the Java class NativeSource. */
#include <stdlib.h>
#include <string.h>

#include "binary_rows.h"
#include "bridge.h"

#define NATIVE(result, name)                                                                       \
    JNIEXPORT result JNICALL Java_io_chsink_flink_internal_jni_NativeSource_##name

/* The layouts of NativeSource.addFilter's arrays. */
enum { NODE_OPERATOR, NODE_FIELD_INDEX, NODE_FIRST_ITEM, NODE_ITEM_COUNT, NODE_LENGTH };
typedef struct literal_header {
    int32_t kind;
    int32_t scale_or_nanos;
    int64_t number;
} literal_header;

typedef struct jni_source {
    chsink_source *source;
    chs_binary_writer *writer;
    chsink_scan *scan; /* NULL before the first split */
} jni_source;

static void free_source(jni_source *source) {
    if (!source) return;
    chsink_scan_close(source->scan);
    chsink_source_close(source->source);
    chs_binary_writer_free(source->writer);
    free(source);
}

static chsink_status open_source(chsink *sink, const struct ArrowSchema *schema, size_t field_count,
                                 uint64_t limit, jni_source *source, chsink_error *error) {
    size_t *projection = calloc(field_count + 1, sizeof *projection);
    if (!projection) return chs_jni_fail_no_memory(error);
    for (size_t i = 0; i < field_count; i++) projection[i] = i;
    chsink_source_options options = {.schema = schema,
                                     .projection = projection,
                                     .projection_count = field_count,
                                     .limit = limit};
    chsink_status status = chsink_source_open(sink, &options, &source->source, error);
    free(projection);
    if (status != CHSINK_OK) return status;
    struct ArrowSchema projected_schema = *schema;
    projected_schema.n_children = (int64_t)field_count;
    source->writer = chs_binary_writer_new(&projected_schema);
    return source->writer ? CHSINK_OK : chs_jni_fail_no_memory(error);
}

/* Returns NULL if an exception is pending. */
static jbyteArray convert_segment(JNIEnv *env, chs_binary_writer *writer) {
    chsink_error error;
    chsink_bytes segment = {0};
    chsink_status status = chs_binary_writer_convert_segment(writer, &segment);
    if (status == CHSINK_ERR_NO_MEMORY) chs_jni_fail_no_memory(&error);
    if (status == CHSINK_ERR_BAD_ROW)
        chs_jni_fail(&error, status,
                     "A row needs a buffer of more than 2 GiB. Read fewer columns.");
    chs_jni_throw_if_failed(env, status, &error);
    return chs_jni_new_byte_array(env, segment.data, segment.size);
}

/* Releases `batch`, and returns its segments as a byte[][], unless an exception is pending. */
static jobjectArray convert_batch(JNIEnv *env, const jni_source *source, struct ArrowArray *batch) {
    jsize count = (jsize)chs_binary_writer_start_batch(source->writer, batch);
    jclass segment_type = (*env)->FindClass(env, "[B");
    jobjectArray segments =
        segment_type ? (*env)->NewObjectArray(env, count, segment_type, NULL) : NULL;
    for (jsize i = 0; i < count && !(*env)->ExceptionCheck(env); i++) {
        jbyteArray segment = convert_segment(env, source->writer);
        if (segment) (*env)->SetObjectArrayElement(env, segments, i, segment);
        (*env)->DeleteLocalRef(env, segment);
    }
    batch->release(batch);
    return segments;
}

static chsink_value decode_literal(const char *encoded, size_t size) {
    literal_header header;
    memcpy(&header, encoded, sizeof header);
    chsink_bytes bytes = {encoded + sizeof header, size - sizeof header};
    chsink_value value = {.kind = (chsink_kind)header.kind};
    switch (value.kind) {
    case CHSINK_BOOL: value.as.boolean = header.number != 0; break;
    case CHSINK_DOUBLE: memcpy(&value.as.float64, &header.number, sizeof(double)); break;
    case CHSINK_STRING: value.as.bytes = bytes; break;
    case CHSINK_DECIMAL:
        value.as.decimal.unscaled = bytes;
        value.as.decimal.scale = header.scale_or_nanos;
        break;
    case CHSINK_INSTANT:
    case CHSINK_DATETIME:
    case CHSINK_TIME:
        value.as.time.seconds = header.number;
        value.as.time.nanos = header.scale_or_nanos;
        break;
    default: value.as.int64 = header.number;
    }
    return value;
}

static chsink_status add_filter(chsink_source *source, const jint *nodes, size_t node_count,
                                const chs_jni_strings *literals, bool *is_pushed,
                                chsink_error *error) {
    chsink_filter *filters = calloc(node_count, sizeof *filters);
    chsink_value *values = calloc(literals->count + 1, sizeof *values);
    chsink_status status = filters && values ? CHSINK_OK : chs_jni_fail_no_memory(error);
    for (size_t i = 0; status == CHSINK_OK && i < literals->count; i++)
        values[i] = decode_literal(literals->items[i], literals->sizes[i]);
    for (size_t i = 0; status == CHSINK_OK && i < node_count; i++) {
        const jint *node = nodes + NODE_LENGTH * i;
        chsink_filter *filter = &filters[i];
        filter->op = (chsink_operator)node[NODE_OPERATOR];
        if (node[NODE_FIELD_INDEX] < 0) {
            filter->operands = filters + node[NODE_FIRST_ITEM];
            filter->operand_count = (size_t)node[NODE_ITEM_COUNT];
        } else {
            filter->field_index = (size_t)node[NODE_FIELD_INDEX];
            filter->values = values + node[NODE_FIRST_ITEM];
            filter->value_count = (size_t)node[NODE_ITEM_COUNT];
        }
    }
    if (status == CHSINK_OK) status = chsink_source_add_filter(source, filters, is_pushed, error);
    free(filters);
    free(values);
    return status;
}

NATIVE(jlong, openSource)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong schema_address, jint field_count,
 jlong limit) {
    (void)type;
    chsink_error error;
    jni_source *source = calloc(1, sizeof *source);
    chsink_status status =
        source
            ? open_source(chs_jni_bind_call(env, handle, host), chs_jni_to_pointer(schema_address),
                          (size_t)field_count, (uint64_t)limit, source, &error)
            : chs_jni_fail_no_memory(&error);
    if (status == CHSINK_OK) return chs_jni_to_address(source);
    free_source(source);
    chs_jni_throw_if_failed(env, status, &error);
    return 0;
}

/* Returns the source, whose callbacks then use this call's `env` and `host`. */
static jni_source *bind_source(JNIEnv *env, jlong handle, jobject host, jlong address) {
    chs_jni_bind_call(env, handle, host);
    return chs_jni_to_pointer(address);
}

NATIVE(void, closeSource)(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address) {
    (void)type;
    free_source(bind_source(env, handle, host, address));
}

NATIVE(jboolean, addFilter)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address, jintArray node_array,
 jobjectArray literal_array) {
    (void)type;
    chsink_error error;
    bool is_pushed = false;
    size_t node_count = (size_t)(*env)->GetArrayLength(env, node_array) / NODE_LENGTH;
    jint *nodes = (*env)->GetIntArrayElements(env, node_array, NULL);
    if (!nodes) return false;
    chs_jni_strings literals;
    chsink_status status = chs_jni_strings_copy(env, literal_array, &literals, &error);
    if (status == CHSINK_OK)
        status = add_filter(bind_source(env, handle, host, address)->source, nodes, node_count,
                            &literals, &is_pushed, &error);
    chs_jni_strings_free(&literals);
    (*env)->ReleaseIntArrayElements(env, node_array, nodes, JNI_ABORT);
    chs_jni_throw_if_failed(env, status, &error);
    return is_pushed;
}

NATIVE(jobjectArray, planSplits)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address, jint parallelism) {
    (void)type;
    chsink_error error;
    chsink_result *splits = NULL;
    chsink_status status = chsink_source_plan_splits(
        bind_source(env, handle, host, address)->source, (size_t)parallelism, &splits, &error);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? chs_jni_convert_result(env, splits) : NULL;
}

NATIVE(void, startScan)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address, jbyteArray split,
 jint batch_row_count) {
    (void)type;
    chsink_error error;
    jni_source *source = bind_source(env, handle, host, address);
    chsink_scan_close(source->scan);
    source->scan = NULL;
    size_t size = (size_t)(*env)->GetArrayLength(env, split);
    jbyte *data = (*env)->GetByteArrayElements(env, split, NULL);
    if (!data) return;
    chsink_scan_options options = {.split = {data, size},
                                   .batch_row_count = (size_t)batch_row_count};
    chsink_status status = chsink_scan_open(source->source, &options, &source->scan, &error);
    (*env)->ReleaseByteArrayElements(env, split, data, JNI_ABORT);
    chs_jni_throw_if_failed(env, status, &error);
}

NATIVE(jobjectArray, readBatch)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address, jobjectArray remainder_out) {
    (void)type;
    chsink_error error;
    jni_source *source = bind_source(env, handle, host, address);
    struct ArrowArray batch = {0};
    chsink_bytes remainder = {0};
    chsink_status status = chsink_scan_read_batch(source->scan, &batch, &remainder, &error);
    chs_jni_throw_if_failed(env, status, &error);
    if (status != CHSINK_OK || !batch.release) return NULL;
    jobjectArray rows = convert_batch(env, source, &batch);
    jbyteArray split = chs_jni_new_byte_array(env, remainder.data, remainder.size);
    if (split) (*env)->SetObjectArrayElement(env, remainder_out, 0, split);
    return rows;
}

NATIVE(jobjectArray, lookUpKeys)
(JNIEnv *env, jclass type, jlong handle, jobject host, jlong address, jlongArray field_index_array,
 jlong schema_address, jlong keys_address) {
    (void)type;
    _Static_assert(sizeof(jlong) == sizeof(size_t), "A long[] is passed as size_t[].");
    chsink_error error;
    jni_source *source = bind_source(env, handle, host, address);
    jlong *field_indexes = (*env)->GetLongArrayElements(env, field_index_array, NULL);
    if (!field_indexes) return NULL;
    struct ArrowArray batch = {0};
    chsink_status status = chsink_source_look_up_keys(
        source->source, (const size_t *)field_indexes, chs_jni_to_pointer(schema_address),
        chs_jni_to_pointer(keys_address), &batch, &error);
    (*env)->ReleaseLongArrayElements(env, field_index_array, field_indexes, JNI_ABORT);
    chs_jni_throw_if_failed(env, status, &error);
    return status == CHSINK_OK ? convert_batch(env, source, &batch) : NULL;
}

NATIVE(jlong, getReceivedBytes)(JNIEnv *env, jclass type, jlong address) {
    (void)env, (void)type;
    const jni_source *source = chs_jni_to_pointer(address);
    return (jlong)chsink_source_get_received_bytes(source->source);
}
