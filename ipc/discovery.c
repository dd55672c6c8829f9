/* Sockets are named PID-BOOT-UNIQUE.sock. No name is ever used twice, so removing a dead agent's
 * socket cannot race with a new agent. */
#include "ipc/discovery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scope.h"
#include "ipc/directory.h"

#define SUFFIX ".sock"

enum {
    BOOT_TAG_LENGTH = 8,
    BACKLOG = 128,
};

/* The same in every container of one running kernel. */
static void read_boot_tag(char tag[BOOT_TAG_LENGTH + 1])
{
    SCOPED_CLOSE int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || read(descriptor, tag, BOOT_TAG_LENGTH) != BOOT_TAG_LENGTH)
        memset(tag, '0', BOOT_TAG_LENGTH);
    tag[BOOT_TAG_LENGTH] = '\0';
}

static uint32_t unique_number(void)
{
    uint32_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number)
        return number;
    return (uint32_t)clock_now();
}

/* Calls bind() or connect(), as `listening` says. A path too long for sockaddr_un is reached
 * through a descriptor for its directory. */
static int use_address(int descriptor, const char *path, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int room = sizeof address.sun_path;
    const char *name = strrchr(path, '/');
    SCOPED_CLOSE int directory = -1;
    int length = snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (length >= room && name) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(name - path), path);
        directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (directory < 0)
            return -1;
        length = snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s",
                          directory, name);
    }
    if (length >= room) {
        errno = ENAMETOOLONG;
        return -1;
    }
    if (listening)
        return bind(descriptor, (struct sockaddr *)&address, sizeof address);
    return connect(descriptor, (struct sockaddr *)&address, sizeof address);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool discovery_connect(const char *path, int *descriptor, struct error *error)
{
    /* Not blocking yet, or a frozen agent with a full backlog would hold us for good. */
    SCOPED_CLOSE int connection = new_socket();
    if (connection < 0)
        return fail_errno(error, ERROR_FAILED, "cannot create a socket");
    if (use_address(connection, path, false) != 0) {
        if (errno == EAGAIN)
            return fail(error, ERROR_TIMEOUT, "the agent at %s is not accepting connections", path);
        if (errno == ECONNREFUSED || errno == ENOENT)
            return fail(error, ERROR_NO_AGENT, "no agent listens at %s", path);
        return fail_errno(error, errno == EACCES ? ERROR_DENIED : ERROR_FAILED,
                          "cannot connect to %s", path);
    }
    fcntl(connection, F_SETFL, 0);
    *descriptor = scope_take_descriptor(&connection);
    return true;
}

static bool scan(const char *directory, void *list, struct error *error)
{
    discovery_sockets *sockets = list;
    DIR *stream = opendir(directory);
    if (!stream)
        return fail_errno(error, ERROR_FAILED, "cannot read socket directory %s", directory);
    for (struct dirent *entry; (entry = readdir(stream));) {
        const char *name = entry->d_name;
        const char *suffix = strrchr(name, '.');
        struct stat about;
        if (name[0] < '0' || name[0] > '9' || !suffix || strcmp(suffix, SUFFIX) != 0 ||
            fstatat(dirfd(stream), name, &about, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISSOCK(about.st_mode))
            continue;
        struct discovery_socket *found = vector_push(sockets);
        if (!found) {
            closedir(stream);
            return fail_memory(error);
        }
        found->pid = (uint32_t)strtoul(name, NULL, 10);
        if (snprintf(found->path, sizeof found->path, "%s/%s", directory, name) >= PATH_MAX)
            vector_remove(sockets, found);
    }
    closedir(stream);
    return true;
}

bool discovery_list(discovery_sockets *sockets, struct error *error)
{
    return directory_each(scan, sockets, error);
}

bool discovery_directory(char directory[PATH_MAX], struct error *error)
{
    char setting[PATH_MAX];
    directory_read_setting(setting);
    return directory_make(setting, directory, error);
}

/* On a network file system another node's live socket refuses us just as a dead one does. */
static bool is_from_another_boot(const char *path, const char *boot)
{
    const char *tag = strchr(strrchr(path, '/'), '-');
    return tag && strncmp(tag + 1, boot, BOOT_TAG_LENGTH) != 0;
}

static void remove_dead_sockets(const char *directory, const char *boot)
{
    discovery_sockets sockets = {0};
    scan(directory, &sockets, NULL);
    vector_each (found, &sockets) {
        SCOPED_CLOSE int connection = -1;
        struct error problem;
        if (!is_from_another_boot(found->path, boot) &&
            !discovery_connect(found->path, &connection, &problem) &&
            problem.code == ERROR_NO_AGENT)
            unlink(found->path);
    }
    vector_deinit(&sockets);
}

bool discovery_listen(const char *directory, int *descriptor, char path[PATH_MAX],
                      struct error *error)
{
    char boot[BOOT_TAG_LENGTH + 1];
    read_boot_tag(boot);
    remove_dead_sockets(directory, boot);

    /* Between bind() and listen() a socket looks dead, so it gets its real name afterwards. */
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s/%d-%s-%08" PRIx32 SUFFIX "~", directory, getpid(), boot,
                 unique_number()) >= PATH_MAX)
        return fail(error, ERROR_LIMIT, "the socket directory's path is too long");
    char published[PATH_MAX];
    snprintf(published, sizeof published, "%.*s", (int)strlen(draft) - 1, draft);

    SCOPED_CLOSE int listener = new_socket();
    if (listener < 0 || use_address(listener, draft, true) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot create a socket in %s", directory);
    if (chmod(draft, S_IRUSR | S_IWUSR) != 0 || listen(listener, BACKLOG) != 0 ||
        rename(draft, published) != 0) {
        error_set_errno(error, ERROR_FAILED, "cannot listen at %s", published);
        unlink(draft);
        return false;
    }
    snprintf(path, PATH_MAX, "%s", published);
    *descriptor = scope_take_descriptor(&listener);
    return true;
}
