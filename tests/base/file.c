#include "base/file.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/support/sandbox.h"

static void assert_holds(const char *path, const char *expected)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    cr_assert(file_read(path, 100, &text, NULL));
    cr_assert_str_eq(buffer_text(&text), expected);
}

Test(file, a_saved_file_is_private_and_replaces_the_old_one)
{
    struct job *box = sandbox_create();
    const char *path = job_path(box, "saved");
    cr_assert(file_save(path, "old", 3, NULL) && chmod(path, 0644) == 0);
    cr_assert(file_save(path, "new!", 4, NULL));
    struct stat about;
    cr_assert(stat(path, &about) == 0 && (about.st_mode & ALLPERMS) == 0600);
    assert_holds(path, "new!");
    cr_assert_eq(job_files(box, ".warpspy-*", NULL), 0);
}

Test(file, saving_does_not_follow_a_planted_link)
{
    struct job *box = sandbox_create();
    struct error error;
    cr_assert(file_save(job_path(box, "precious"), "kept", 4, NULL));
    cr_assert_eq(symlink("precious", job_path(box, "link")), 0);
    cr_assert_not(file_save(job_path(box, "link"), "lost", 4, &error));
    assert_contains(error.message, "not a regular file");
    assert_holds(job_path(box, "precious"), "kept");
}

Test(file, a_size_limit_is_an_error_and_not_a_signal)
{
    struct job *box = sandbox_create();
    const char *path = job_path(box, "saved");
    cr_assert(file_save(path, "old", 3, NULL));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    struct error error;
    bool saved = file_save(path, "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    cr_assert(!saved && error.code == ERROR_LIMIT);
    assert_holds(path, "old");
}

Test(file, reading_is_bounded_and_names_what_is_missing)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    struct error error;
    cr_assert(!file_read("/dev/zero", 1 << 20, &bytes, &error) && error.code == ERROR_LIMIT);
    cr_assert(!file_read(job_path(sandbox_create(), "absent"), 9, &bytes, &error));
    cr_assert_eq(error.code, ERROR_NOT_FOUND);
    assert_contains(error.message, "absent");
}
