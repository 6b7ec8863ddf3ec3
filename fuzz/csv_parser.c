/* Fuzzes the CSV row parser. */
#include "text_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const formats[] = {"CSV"};
    return fuzz_parser(formats, sizeof formats / sizeof *formats, data, size);
}
