#include "tests/fuzz/subject.h"

#include "base/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/cubin.h"

#define CODE_BASE UINT64_C(0x7f0000000000)

enum {
    SUBJECT_LIMIT = 16 << 20
};

bool subject_place(const void *bytes, size_t size, struct buffer *placed)
{
    return cubin_lay_out(bytes, size, &(struct cubin_layout){.base = CODE_BASE}, placed, NULL);
}

const struct buffer *subject_bytes(void)
{
    static struct buffer bytes;
    if (!bytes.data) {
        SCOPED(buffer_deinit) struct buffer file = {0};
        REQUIRE(file_read(CUBIN_FOLDER "/debug.cubin", SUBJECT_LIMIT, &file, NULL));
        REQUIRE(subject_place(file.data, file.size, &bytes));
    }
    return &bytes;
}

struct cubin *subject_cubin(void)
{
    static struct cubin *cubin;
    if (!cubin) {
        cubin = cubin_create(subject_bytes()->data, subject_bytes()->size, NULL);
        REQUIRE(cubin);
    }
    return cubin;
}
