/* chsink_inference_open. The other calls need no sink, and are in infer/inference.c. */
#include "infer/inference.h"

#include "api/sink.h"

chsink_status chsink_inference_open(chsink *sink, chsink_inference **inference,
                                    chsink_error *error) {
    *inference = chs_inference_new(&sink->runtime);
    return *inference != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}
