#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "ctl/sources/listing.h"
#include "ctl/sources/ranks/gather.h"

enum {
    THREAD_LIMIT = 8 /* each holds a whole snapshot */
};

struct reading {
    const struct receiver *receiver;
    struct listing listing;
    atomic_size_t failures;
    struct error first_failure;
};

static void reading_deinit(struct reading *reading)
{
    listing_deinit(&reading->listing);
}

static void read_file(size_t index, void *context)
{
    struct reading *reading = context;
    const struct listed_file *file = &reading->listing.files.items[index];
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    const struct receiver *receiver = reading->receiver;
    struct error error;
    if (listing_load(file, &snapshot, &error) &&
        receiver->snapshot(receiver->context, &snapshot, file->path, &error))
        return;
    gather_note(receiver, true, "A file is left out: %s.", error.message);
    if (reading->failures++ == 0)
        reading->first_failure = error;
}

static size_t processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                               : THREAD_LIMIT;
}

bool gather_files(const struct receiver *receiver, char *const *paths, struct error *error)
{
    SCOPED(reading_deinit) struct reading reading = {.receiver = receiver};
    for (; *paths; paths++) {
        struct stat status;
        bool is_directory = stat(*paths, &status) == 0 && S_ISDIR(status.st_mode);
        if (!(is_directory ? listing_add_directory : listing_add_file)(&reading.listing, *paths,
                                                                       error))
            return false;
    }
    vector_each (note, &reading.listing.notes)
        gather_note(receiver, false, "%s", *note);
    gather_each(reading.listing.files.count, MINIMUM(processor_count(), THREAD_LIMIT), read_file,
                &reading);
    if (reading.failures == reading.listing.files.count)
        return fail(error, reading.first_failure.code, "%s", reading.first_failure.message);
    return true;
}
