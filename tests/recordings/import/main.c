/* import_recording FROM TO: copies a snapshot without the name and the paths of its machine. */
#include <ctype.h>
#include <err.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "snapshot/file.h"

#define NEUTRAL_HOST "h100"
#define NEUTRAL_FOLDER "/warpspy/"
#define PACKAGES "site-packages/"

enum {
    SHORTEST_FOLDER = 4 /* anything shorter is more likely a few bytes of code */
};

static bool in_path(char letter)
{
    return isalnum((unsigned char)letter) || (letter && strchr("/._-+", letter));
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* The length, up to its last slash, of the machine's path that starts at `offset`; else 0. */
static size_t folder_length(const char *text, size_t size, size_t offset)
{
    const char *path = text + offset;
    size -= offset;
    if (size < 2 || path[0] != '/' || !isalpha((unsigned char)path[1]) ||
        (offset > 0 && in_path(path[-1])) || starts_with(path, size, NEUTRAL_FOLDER) ||
        starts_with(path, size, "/usr/"))
        return 0;
    size_t length = 0;
    for (size_t index = 1; index < size && in_path(path[index]); index++)
        if (path[index] == '/')
            length = index + 1;
    return length >= SHORTEST_FOLDER ? length : 0;
}

/* A library's frames are known by their paths within its package. */
static void scrub_text(char *text)
{
    for (size_t offset = 0; text && text[offset]; offset++) {
        size_t length = folder_length(text, strlen(text), offset);
        const char *package = memmem(text + offset, length, PACKAGES, strlen(PACKAGES));
        length = package ? (size_t)(package - text) - offset : length;
        memmove(text + offset, text + offset + length, strlen(text + offset + length) + 1);
    }
}

/* Nothing in an image may move, so slashes fill the room that is left. */
static void scrub_image(char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset++) {
        size_t length = folder_length(bytes, size, offset);
        memset(bytes + offset, '/', length);
        if (length >= strlen(NEUTRAL_FOLDER))
            memcpy(bytes + offset, NEUTRAL_FOLDER, sizeof NEUTRAL_FOLDER - 1);
    }
}

static void scrub_threads(struct snapshot *snapshot)
{
    vector_each (thread, &snapshot->threads) {
        vector_each (file, &thread->files)
            scrub_text(file->name);
        vector_each (frame, &thread->frames) {
            scrub_text(frame->file);
            scrub_text(frame->object);
        }
    }
    vector_each (child, &snapshot->children)
        scrub_text(child->command);
    vector_each (object, &snapshot->objects)
        scrub_text(object->path);
}

static void scrub(struct snapshot *snapshot)
{
    free(snapshot->host);
    snapshot->host = strdup(NEUTRAL_HOST);
    scrub_text(snapshot->command);
    scrub_text(snapshot->python_stacks);
    scrub_threads(snapshot);
    vector_each (device, &snapshot->devices)
        free(TAKE(device->health.uuid));
    scrub_text(snapshot->unavailable);
    vector_each (note, &snapshot->notes)
        scrub_text(*note);
    vector_each (wait, &snapshot->waits)
        scrub_text(wait->symbol);
    vector_each (launch, &snapshot->launches) {
        scrub_text(launch->site.file);
        vector_each (frame, &launch->stack)
            scrub_text(*frame);
    }
    vector_each (site, &snapshot->nccl.sites)
        scrub_text(site->file);
    vector_each (image, &snapshot->images)
        scrub_image((char *)image->elf.data, image->elf.size);
}

int main(int count, char **arguments)
{
    if (count != 3)
        errx(ERROR_USAGE, "usage: import_recording FROM TO");
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    struct error error;
    if (!snapshot_load(arguments[1], &snapshot, &error))
        errx(EXIT_FAILURE, "%s", error.message);
    scrub(&snapshot);
    if (!snapshot_save(&snapshot, arguments[2], &error))
        errx(EXIT_FAILURE, "%s", error.message);
    return chmod(arguments[2], S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) ? EXIT_FAILURE : EXIT_SUCCESS;
}
