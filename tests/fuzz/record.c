/* Records of dead processes, through the whole report. An input is what differs from a small sound
 * record, so that one of zeros reaches every part of the reader. */
#include <string.h>

#include "ctl/sources/records.h"
#include "snapshot/record_file.h"
#include "tests/fuzz/fuzz.h"

enum {
    RING = 2
};

struct sample {
    struct record record;
    struct record_thread thread;
    struct record_stream stream;
    struct record_launch launches[RING];
    struct record_wait waits[RING];
    char text[32];
};

#define AT(member) ((record_offset)offsetof(struct sample, member))

static void fill(struct sample *sample)
{
    *sample = (struct sample){
        .record = {.header = {.stored = sizeof *sample, .pid = 1, .host = AT(text)},
                   .size = sizeof *sample,
                   .threads = AT(thread),
                   .streams = AT(stream)},
        .thread = {.id = 1,
                   .call = AT(text),
                   .launches = {AT(launches), RING, 1, 1},
                   .waits = {AT(waits), RING, 1, 1}},
        .stream = {.handle = 1, .submitted = 2},
        .launches = {{.position = 1, .stream = AT(stream), .call = AT(text), .kernel = AT(text)}},
        .waits = {{.position = 2, .stream = AT(stream), .call = AT(text)}},
        .text = "cuLaunchKernel",
    };
    record_file_stamp(&sample->record.header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sample sample;
    fill(&sample);
    SCOPED_FREE uint8_t *bytes = malloc(size ? size : 1);
    REQUIRE(bytes);
    bool is_sound = size >= sizeof sample;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = data[i] ^ (i < sizeof sample ? ((const uint8_t *)&sample)[i] : 0);
        is_sound &= data[i] == 0;
    }
    struct error error = {0};
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (records_decode(bytes, size, &snapshot, &error))
        fuzz_show(&snapshot);
    else
        REQUIRE_REASON(error);
    REQUIRE(!is_sound || snapshot.launches.count == 1);
    return 0;
}
