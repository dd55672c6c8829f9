#include "agent/stacks/files.h"

#include <arpa/inet.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>

#include "agent/runtime/process.h"
#include "agent/stacks/procfs.h"
#include "base/buffer.h"
#include "base/prefix.h"
#include "base/scope.h"

enum {
    FILE_LIMIT = 8,
    POLLED_LIMIT = 64,
};

/* It is longer than any address, so that a path in a zeroed one ends. */
union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    struct sockaddr_storage storage;
};

static char *address_text(const union address *address)
{
    struct buffer text = {0};
    char host[INET6_ADDRSTRLEN];
    int family = address->any.sa_family;
    const char *path = (const char *)address + offsetof(struct sockaddr_un, sun_path);
    if (family == AF_INET && inet_ntop(family, &address->v4.sin_addr, host, sizeof host))
        buffer_printf(&text, "%s:%u", host, ntohs(address->v4.sin_port));
    else if (family == AF_INET6 && inet_ntop(family, &address->v6.sin6_addr, host, sizeof host))
        buffer_printf(&text, "[%s]:%u", host, ntohs(address->v6.sin6_port));
    else if (family == AF_UNIX && (path[0] || path[1]))
        buffer_printf(&text, "%s%s", path[0] ? "" : "@", path[0] ? path : path + 1);
    return text.data;
}

static char *socket_address(int descriptor)
{
    union address address = {.storage = {0}};
    socklen_t size = sizeof address.local;
    int listens = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    int status = listens ? getsockname(descriptor, &address.any, &size)
                         : getpeername(descriptor, &address.any, &size);
    return status == 0 ? address_text(&address) : NULL;
}

static enum snapshot_file_kind kind_of(const char *name)
{
    if (starts_with(name, "pipe:"))
        return SNAPSHOT_FILE_PIPE;
    if (starts_with(name, "socket:"))
        return SNAPSHOT_FILE_SOCKET;
    return name[0] == '/' ? SNAPSHOT_FILE_PATH : SNAPSHOT_FILE_OTHER;
}

void files_add(struct snapshot_thread *thread, uint64_t descriptor)
{
    int number = (int)descriptor;
    vector_each (file, &thread->files) {
        if (file->descriptor == (uint32_t)number)
            return;
    }
    struct snapshot_file *file =
        number >= 0 && thread->files.count < FILE_LIMIT ? vector_push(&thread->files) : NULL;
    if (!file)
        return;
    char name[PATH_MAX];
    ssize_t size = readlink(procfs_path(thread->process, "fd/%d", number).text, name, sizeof name);
    file->descriptor = (uint32_t)number;
    file->name = size > 0 ? strndup(name, (size_t)size) : NULL;
    file->kind = kind_of(file->name ? file->name : "");
    if (file->kind == SNAPSHOT_FILE_SOCKET && thread->process == (uint32_t)getpid())
        file->address = socket_address(number);
}

void files_add_polled(struct snapshot_thread *thread, const struct memory *memory, uint64_t array,
                      uint64_t count)
{
    struct pollfd polled[POLLED_LIMIT];
    count = MINIMUM((uint32_t)count, POLLED_LIMIT);
    if (!memory_read(memory, array, polled, count * sizeof *polled))
        return;
    for (size_t i = 0; i < count; i++)
        files_add(thread, (uint64_t)polled[i].fd);
}

void files_add_selected(struct snapshot_thread *thread, const struct memory *memory, uint64_t set,
                        uint64_t count)
{
    uint8_t bits[FD_SETSIZE / CHAR_BIT];
    count = MINIMUM((uint32_t)count, FD_SETSIZE);
    if (!set || !memory_read(memory, set, bits, (count + CHAR_BIT - 1) / CHAR_BIT))
        return;
    for (size_t i = 0; i < count; i++) {
        if (bits[i / CHAR_BIT] >> i % CHAR_BIT & 1)
            files_add(thread, i);
    }
}

void files_add_epolled(struct snapshot_thread *thread, uint64_t descriptor)
{
    static const char key[] = "\ntfd:";
    SCOPED_FREE char *text =
        process_read_text(procfs_path(thread->process, "fdinfo/%d", (int)descriptor).text);
    for (const char *line = text;
         line && thread->files.count < FILE_LIMIT && (line = strstr(line, key));) {
        line += strlen(key);
        files_add(thread, strtoull(line, NULL, 10));
    }
}

void files_add_connecting(struct snapshot_thread *thread, const struct memory *memory,
                          uint64_t descriptor, uint64_t address, uint64_t size)
{
    union address peer = {.storage = {0}};
    files_add(thread, descriptor);
    struct snapshot_file *file = thread->files.items;
    if (file && !file->address &&
        memory_read(memory, address, &peer, MINIMUM((uint32_t)size, sizeof peer.local)))
        file->address = address_text(&peer);
}

void files_add_opening(struct snapshot_thread *thread, const struct memory *memory, uint64_t path)
{
    char name[PATH_MAX];
    struct snapshot_file *file =
        memory_read_text(memory, path, name, sizeof name) ? vector_push(&thread->files) : NULL;
    if (file)
        *file = (struct snapshot_file){.descriptor = SNAPSHOT_NONE, .name = strdup(name)};
}
