/* No command destroys a file by mistake, or loses its result to a bad path. */
#include "tests/cli/mock.h"

/* With two snapshots in h/, their copies in kept/, and links to the first. */
static struct job *furnish(struct mock *mock)
{
    struct job *box = sandbox_create();
    SCOPED(snapshot_deinit) struct snapshot snapshot;
    mock_invent(&snapshot, "reduce");
    *mock = mock_start(box, 0, {"dump", .snapshot = &snapshot}, {"status", .result = "{}"},
                       {"attach", .result = "{}"}, {"detach", .result = "{}"},
                       {"launches", .result = "{}"});
    shell(0, "mkdir h && warpspy dump -o h/a.warpspy && cp h/a.warpspy h/b.warpspy && "
             "cp h/a.warpspy h/plain && cp -r h kept && ln -s h/a.warpspy soft && "
             "ln h/a.warpspy hard && ln -s new dangling");
    return box;
}

Test(outputs, what_would_lose_a_file_is_refused_before_anything_is_done)
{
    static const char *const cases[][2] = {
        {"warpspy show --html h/*.warpspy", "overwrite the snapshot h/a.warpspy"},
        {"warpspy show h --html h/b.warpspy", "overwrite the snapshot"},
        {"warpspy show h/a.warpspy --html h/../h//a.warpspy", "overwrite the input"},
        {"warpspy show h/a.warpspy --html soft", "overwrite the input"},
        {"warpspy show hard h/b.warpspy --html h/a.warpspy", "overwrite the input"},
        {"warpspy show - --html soft <h/a.warpspy", "overwrite the input"},
        {"warpspy show soft --html - >>h/a.warpspy", "overwrite the input"},
        {"warpspy dump --html h/plain", "overwrite the snapshot"},
        {"warpspy dump --all --html soft", "overwrite the snapshot"},
        {"warpspy profile -o soft", "overwrite the snapshot"},
        {"warpspy profile --trace soft", "overwrite the snapshot"},
        {"warpspy core soft", "overwrite the snapshot"},
        {"warpspy mem 0x0 -o soft", "overwrite the snapshot"},
        {"warpspy modules 0x1 -o soft", "overwrite the snapshot"},
        {"touch a.core; warpspy dump -o a.core", "overwrite the core dump"},
        {"warpspy dump -o new --html ./h/../new", "both name"},
        {"warpspy dump -o new --html dangling", "both name"},
        {"warpspy dump --all -o new/ --html new", "both name"},
        {"warpspy profile -o new --trace \"$PWD/new\"", "both name"},
        {"warpspy dump -o - --html /dev/fd/1", "both name"},
        {"warpspy profile --trace /dev/stdout", "only one of"},
        {"warpspy dump --html log >>log", "own output"},
        {"warpspy dump --html /dev/fd/9 9>&-", "is not open"},
        {"warpspy dump --html ''", "is empty"},
        {"warpspy dump -o --full", "--output needs a value"},
        {"warpspy dump --html -f", "--html needs a value"},
        {"warpspy core /dev/stdout", "named file"},
        {"warpspy core new -o other", "not both"},
    };
    struct mock mock;
    struct job *box = furnish(&mock);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(shell(2, cases[i][0]).errors, cases[i][1]);
    assert_at(shell(2, "warpspy dump --html --json").json, "error.kind", "usage");
    assert_at(shell(2, "warpspy dump --html /dev/stdout --json").json, "error.kind", "usage");
    shell(0, "diff -r h kept && ! test -e new && ! test -e ./--json");
    cr_assert_eq(json_length(mock_requests(&mock, "dump")), 1);
}

Test(outputs, a_stream_is_not_read_far_past_its_snapshot)
{
    struct mock mock;
    struct job *box = furnish(&mock);
    assert_contains(shell(1, "{ cat h/a.warpspy; head -c 50000000 /dev/zero && touch drained; } | "
                             "warpspy show -")
                        .errors,
                    "followed by over 1 MiB");
    shell(0, "! test -e drained");
    shell(0, "{ cat h/a.warpspy; head -c 10240 /dev/zero; } | warpspy show -");
}

Test(outputs, what_is_meant_is_allowed)
{
    struct mock mock;
    struct job *box = furnish(&mock);
    shell(0, "warpspy dump -o soft --html page && warpspy dump --html page && test -L soft");
    shell(0, "warpspy dump -o /dev/null --html /dev/null >/dev/null");
    shell(0, "warpspy dump --html=--odd && test -s ./--odd");
}

Test(outputs, a_redirected_log_keeps_what_it_holds)
{
    static const char *const cases[][2] = {
        {"warpspy dump --html /dev/stdout >>log", "</html>"},
        {"warpspy show h --html /dev/stdout >>log", "</html>"},
        {"warpspy show soft --html /dev/stderr 2>>log", "</html>"},
        {"warpspy dump --all --html /dev/fd/7 7>>log", "</html>"},
        {"ln -s /dev/stdout out; warpspy dump --html out >>log", "</html>"},
        {"exec 8>>log; warpspy dump --html /proc/$$/fd/8; true", "</html>"},
        {"warpspy profile -o /dev/stdout >>log", "reduce"},
        {"warpspy profile --trace /proc/self/fd/3 3>>log", "traceEvents"},
        {"{ echo before; warpspy dump --html /dev/stdout; echo after; } >log", "</html>\nafter\n"},
    };
    struct mock mock;
    struct job *box = furnish(&mock);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shell(0, "echo before >log");
        shell(0, cases[i][0]);
        const char *log = shell(0, "cat log").output;
        cr_assert_eq(strncmp(log, "before\n", 7), 0, "%s", cases[i][0]);
        assert_contains(log, cases[i][1]);
    }
}

Test(outputs, a_path_that_cannot_be_written_does_not_cost_the_result)
{
    static const char *const lines[] = {
        "warpspy dump --html absent/a",        "warpspy show soft --html absent/a",
        "warpspy show h --html absent/a",      "warpspy dump --all --html absent/a",
        "warpspy dump --all -o absent/a",      "warpspy profile -o absent/a",
        "warpspy profile --trace absent/a",    "warpspy profile -o absent/a --json",
        "warpspy dump --html absent/a --json",
    };
    struct mock mock;
    struct job *box = furnish(&mock);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct cli_result result = shell(1, lines[i]);
        assert_contains(result.output, "reduce");
        assert_contains(result.errors, "absent/a");
        cr_assert_null(strstr(result.output, "absent/a"), "%s", result.output);
    }
    assert_contains(shell(1, "warpspy dump -o dangling").output, "reduce");
    assert_contains(shell(1, "warpspy profile -o absent/a --trace -").errors, "reduce");
}

Test(outputs, a_directory_says_what_it_leaves_out)
{
    struct mock mock;
    struct job *box = furnish(&mock);
    const char *text = shell(0, "mkfifo h/c.warpspy && gzip h/b.warpspy && warpspy show h").output;
    assert_contains(text, "h/c.warpspy is left out: it is not a regular file");
    assert_contains(text, "h/b.warpspy.gz is left out: it is compressed");
    assert_contains(shell(1, "rm h/a.warpspy && warpspy show h").errors, "unpack them");
}
