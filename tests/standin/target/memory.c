/* Commands that copy and free memory. */
#include <err.h>

#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    TRANSFER_LIMIT = 1 << 20,
    USUAL_TRANSFER = 256,
};

static uint8_t pageable[TRANSFER_LIMIT];
static void *pinned;
static void *device;

static int copy(struct request *request)
{
    if (script_option(request, "blocking"))
        return CU(cuMemcpyHtoD, WORD(scene.data), WORD(pageable), sizeof(uint32_t));
    if (script_option(request, "pageable"))
        return CU(cuMemcpyHtoDAsync, WORD(scene.data), WORD(pageable),
                  MINIMUM(script_number(request, "pageable", 0), DATA_SIZE),
                  script_stream(request));
    return CU(cuMemcpyAsync, WORD(scene.data + 1), WORD(scene.data), sizeof(uint32_t),
              script_stream(request));
}

static void allocate_buffers(void)
{
    if (CU(cuMemAlloc, WORD(&device), TRANSFER_LIMIT) ||
        CU(cuMemHostAlloc, WORD(&pinned), TRANSFER_LIMIT))
        errx(EXIT_FAILURE, "cannot allocate the buffers for transfers");
}

static int transfer(const struct request *request, bool up)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, allocate_buffers);
    uintptr_t host = script_option(request, "pageable") ? WORD(pageable) : WORD(pinned);
    uint64_t size = MINIMUM(script_number(request, "bytes", USUAL_TRANSFER), TRANSFER_LIMIT);
    const char *name = up ? "cuMemcpyHtoDAsync" : "cuMemcpyDtoHAsync";
    return driver_call(script_option(request, "generic") ? "cuMemcpyAsync" : name,
                       (const uintptr_t[CALL_ARGUMENT_LIMIT]){up ? WORD(device) : host,
                                                              up ? host : WORD(device), size,
                                                              script_stream(request)});
}

static int upload(struct request *request)
{
    return transfer(request, true);
}

static int download(struct request *request)
{
    return transfer(request, false);
}

static int free_spare(struct request *request)
{
    static __thread uint64_t own;
    void *spare;
    if (script_option(request, "registered"))
        return CU(cuMemHostRegister, WORD(&own), sizeof own) ?: CU(cuMemHostUnregister, WORD(&own));
    if (script_option(request, "pinned"))
        return CU(cuMemHostAlloc, WORD(&spare), DATA_SIZE) ?: CU(cuMemFreeHost, WORD(spare));
    return CU(cuMemAlloc, WORD(&spare), DATA_SIZE) ?: CU(cuMemFree, WORD(spare));
}

const struct verb memory_verbs[] = {
    {"copy", copy}, {"upload", upload}, {"download", download}, {"free", free_spare}, {0},
};
