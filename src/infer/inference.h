/* Implements chsink_inference: finds the columns for some files, without a table. */
#pragma once

#include "runtime/runtime.h"

/* Returns NULL when out of memory. */
chsink_inference *chs_inference_new(chs_runtime *runtime);
