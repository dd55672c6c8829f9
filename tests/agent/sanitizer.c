/* A program built with GCC's AddressSanitizer, whose runtime wants to be the first library. */
#include "tests/agent/fixture.h"

/* With an argument, it writes past the end of a block. */
#define SOURCE                                                               \
    "#include <stdlib.h>\n"                                                  \
    "#ifdef OWN\n"                                                           \
    "const char *__asan_default_options(void) { return \"exitcode=21\"; }\n" \
    "#endif\n"                                                               \
    "int main(int count, char **words) {\n"                                  \
    "    char *volatile block = malloc(2); block[count] = 0; free(block); return 7; }\n"

static const char *compile(const char *definition)
{
    job = job_start_program(WORDS("true"), WORDS());
    const char *program = job_path(job, "program");
    const char *script = "printf %s \"$0\" | gcc -fsanitize=address \"$1\" -x c - -o \"$2\"";
    struct cli_result compiler =
        job_run(job, WORDS("sh", "-c", script, SOURCE, definition, program));
    cr_assert_eq(compiler.status, 0, "%s", compiler.errors);
    return program;
}

static void check(const char *program, const char *options, int status_of_a_finding)
{
    const char *const *const ways[] = {
        WORDS(program),
        WORDS("env", "LD_PRELOAD=", CLI_PATH, "run", program),
        WORDS(program, "overflow"),
        WORDS("env", "LD_PRELOAD=", CLI_PATH, "run", program, "overflow"),
    };
    for (size_t index = 0; index < COUNT_OF(ways); index++) {
        job = job_start_program(ways[index], WORDS(options));
        bool overflows = index >= COUNT_OF(ways) / 2;
        cr_assert_eq(job_finish(job), overflows ? status_of_a_finding : 7, "%s", job_log(job));
        if (overflows)
            assert_contains(job_log(job), "heap-buffer-overflow");
    }
}

Test(sanitizer, the_program_starts_and_keeps_its_options)
{
    skip_if_sanitized();
    const char *program = compile("-UOWN");
    check(program, "ASAN_OPTIONS=", 1);
    check(program, "ASAN_OPTIONS=exitcode=33", 33);
    check(compile("-DOWN"), "ASAN_OPTIONS=", 21);
}
