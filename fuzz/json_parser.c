/* Fuzzes the row parsers of JSONEachRow and its variants. */
#include "text_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const formats[] = {"JSONEachRow", "JSONStringsEachRow", "JSONCompactEachRow",
                                          "JSONCompactStringsEachRow"};
    return fuzz_parser(formats, sizeof formats / sizeof *formats, data, size);
}
