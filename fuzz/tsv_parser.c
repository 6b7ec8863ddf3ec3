/* Fuzzes the TSV, TSVRaw and TSKV row parsers. */
#include "text_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const formats[] = {"TSV", "TSVRaw", "TSKV"};
    return fuzz_parser(formats, sizeof formats / sizeof *formats, data, size);
}
