#include "ipc/discovery.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "tests/support/sandbox.h"

enum {
    ANOTHER_USER = 65534
};

static struct job *box;
static char directory[PATH_MAX];
static struct error problem;

static void start(void)
{
    box = sandbox_create();
    setenv("WARPSPY_DIR", box->directory, 1);
}

TestSuite(discovery, .init = start);

static const char *make_directory(const char *name, mode_t mode)
{
    const char *path = job_path(box, name);
    cr_assert(mkdir(path, mode) == 0 && chmod(path, mode) == 0);
    setenv("WARPSPY_DIR", path, 1);
    return path;
}

static int listen_here(char path[PATH_MAX])
{
    int descriptor;
    cr_assert(discovery_directory(directory, &problem), "%s", problem.message);
    cr_assert(discovery_listen(directory, &descriptor, path, &problem), "%s", problem.message);
    return descriptor;
}

static size_t count_sockets(void)
{
    discovery_sockets sockets = {0};
    cr_assert(discovery_list(&sockets, &problem), "%s", problem.message);
    size_t count = sockets.count;
    vector_each (found, &sockets)
        cr_assert_eq(found->pid, (uint32_t)getpid());
    vector_deinit(&sockets);
    return count;
}

static mode_t mode_of(const char *path)
{
    struct stat about;
    cr_assert_eq(lstat(path, &about), 0, "%s", path);
    return about.st_mode & ALLPERMS;
}

static void assert_refused(const char *why)
{
    discovery_sockets sockets = {0};
    cr_assert(!discovery_directory(directory, &problem) && problem.code == ERROR_DENIED);
    assert_contains(problem.message, why);
    cr_assert(!discovery_list(&sockets, &problem) && problem.code == ERROR_DENIED);
}

Test(discovery, a_new_directory_and_its_socket_are_private)
{
    umask(0);
    setenv("WARPSPY_DIR", job_path(box, "new/ \r\n"), 1);
    cr_assert_eq(count_sockets(), 0);
    char path[PATH_MAX];
    int listener = listen_here(path);
    cr_assert(mode_of(job_path(box, "new")) == 0700 && mode_of(path) == 0600);
    cr_assert((fcntl(listener, F_GETFD) & FD_CLOEXEC) && (fcntl(listener, F_GETFL) & O_NONBLOCK));
    cr_assert_eq(count_sockets(), 1);
}

Test(discovery, agents_with_the_same_pid_both_listen)
{
    char first[PATH_MAX];
    char second[PATH_MAX];
    listen_here(first);
    listen_here(second);
    cr_assert_str_neq(first, second);
    cr_assert_eq(count_sockets(), 2);
}

Test(discovery, only_this_machines_dead_sockets_are_removed)
{
    char path[PATH_MAX];
    char foreign[PATH_MAX];
    close(listen_here(path));
    snprintf(foreign, sizeof foreign, "%s/%d-zzzzzzzz-1.sock", box->directory, getpid());
    cr_assert_eq(rename(path, foreign), 0);
    cr_assert(file_save(job_path(box, "1.sock"), "a file", 6, NULL));
    char dead[PATH_MAX];
    close(listen_here(dead));
    int connection;
    cr_assert(!discovery_connect(dead, &connection, &problem) && problem.code == ERROR_NO_AGENT);

    listen_here(path);
    cr_assert_neq(access(dead, F_OK), 0);
    cr_assert(access(foreign, F_OK) == 0 && access(job_path(box, "1.sock"), F_OK) == 0);
}

Test(discovery, a_path_longer_than_an_address_works)
{
    char name[200] = "";
    memset(name, 'd', sizeof name - 1);
    make_directory(name, 0700);
    char path[PATH_MAX];
    int connection;
    listen_here(path);
    cr_assert(discovery_connect(path, &connection, &problem), "%s", problem.message);
}

Test(discovery, a_directory_that_others_can_read_gets_a_private_one_inside)
{
    static const mode_t modes[] = {0755, 01777};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const char *parent = make_directory(i ? "sticky" : "readable", modes[i]);
        char path[PATH_MAX];
        listen_here(path);
        cr_assert(mode_of(parent) == modes[i] && mode_of(directory) == 0700);
        cr_assert_eq(count_sockets(), 1);
    }
}

Test(discovery, a_directory_that_others_can_write_is_refused)
{
    make_directory("open", 0777);
    assert_refused("0777");
    make_directory("group", 0770);
    assert_refused("0770");
}

Test(discovery, a_symbolic_link_is_refused_however_it_is_spelled)
{
    static const char *const spellings[] = {"link", "link/", "link/.", "link//./"};
    cr_assert_eq(symlink(make_directory("real", 0700), job_path(box, "link")), 0);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        setenv("WARPSPY_DIR", job_path(box, spellings[i]), 1);
        assert_refused("symbolic link");
    }
}

Test(discovery, a_link_planted_under_a_shared_parent_is_refused)
{
    char path[PATH_MAX];
    listen_here(path);
    snprintf(path, sizeof path, "%s/warpspy-%u", make_directory("shared", 01777), geteuid());
    cr_assert_eq(symlink(box->directory, path), 0);
    cr_assert_not(discovery_directory(directory, &problem));
    assert_contains(problem.message, "symbolic link");
    cr_assert_eq(count_sockets(), 0);
}

Test(discovery, another_users_directory_is_refused)
{
    if (chown(make_directory("theirs", 0700), ANOTHER_USER, ANOTHER_USER) != 0)
        cr_skip_test("needs root");
    cr_assert(!discovery_directory(directory, &problem) && problem.code == ERROR_DENIED);
    assert_contains(problem.message, "belongs to uid 65534");
}
