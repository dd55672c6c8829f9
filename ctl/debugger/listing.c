#include "ctl/debugger/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "ctl/debugger/debuggee.h"
#include "cubin/lines.h"

enum {
    /* From here on, "SM90a" names a superset of "SM90". */
    FIRST_SPECIFIC_ARCHITECTURE = 90,
    OUTPUT_LIMIT = 256 << 20,
};

static bool start_tool(char **words, const posix_spawn_file_actions_t *actions, pid_t *child,
                       struct error *error)
{
    const char *chosen = getenv("WARPSPY_NVDISASM");
    if (chosen && *chosen) {
        errno = posix_spawnp(child, chosen, actions, NULL, words, environ);
        return errno == 0 || fail_errno(error, ERROR_UNAVAILABLE,
                                        "cannot run %s, which WARPSPY_NVDISASM names", chosen);
    }
    const char *toolkit = getenv("CUDA_HOME");
    char in_toolkit[PATH_MAX];
    snprintf(in_toolkit, sizeof in_toolkit, "%s/bin/nvdisasm", toolkit ? toolkit : "/usr");
    const char *const candidates[] = {"nvdisasm", in_toolkit, "/usr/local/cuda/bin/nvdisasm"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (posix_spawnp(child, candidates[i], actions, NULL, words, environ) == 0)
            return true;
    }
    return fail(error, ERROR_UNAVAILABLE,
                "disassembly needs nvdisasm, which is not on PATH: install the CUDA toolkit's "
                "cuda-nvdisasm package, or set WARPSPY_NVDISASM to the program");
}

static bool read_all(int descriptor, int64_t deadline, struct buffer *output, struct error *error)
{
    while (output->size < OUTPUT_LIMIT && !output->failed) {
        struct pollfd wanted = {.fd = descriptor, .events = POLLIN};
        int ready = poll(&wanted, 1, clock_poll_timeout(deadline));
        if (ready == 0)
            return fail(error, ERROR_TIMEOUT, "nvdisasm did not finish in time");
        char chunk[BUFSIZ];
        ssize_t size = ready > 0 ? read(descriptor, chunk, sizeof chunk) : -1;
        if (size <= 0)
            return size == 0 || fail_errno(error, ERROR_FAILED, "cannot read from nvdisasm");
        buffer_append(output, chunk, (size_t)size);
    }
    return fail(error, ERROR_LIMIT, "nvdisasm printed more than %d MiB", OUTPUT_LIMIT >> 20);
}

/* nvdisasm seeks in its input, so that is a file in memory rather than a pipe. */
static bool run_tool(char **words, const void *code, size_t size, int64_t deadline,
                     struct buffer *output, struct error *error)
{
    SCOPED_CLOSE int input = memfd_create("code", MFD_CLOEXEC);
    int ends[2];
    if (input < 0 || pwrite(input, code, size, 0) != (ssize_t)size || pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot hand code to nvdisasm");
    SCOPED_CLOSE int reader = ends[0];

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    bool started = start_tool(words, &actions, &child, error);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!started)
        return false;

    bool finished = read_all(reader, deadline, output, error);
    if (!finished)
        kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    const char *said = buffer_text(output);
    return finished && (status == 0 || fail(error, ERROR_FAILED, "nvdisasm failed: %.*s",
                                            (int)strcspn(said, "\n"), said));
}

/* A line is an address in a comment, then the instruction and a semicolon. */
static void add_instruction(json_object *instructions, struct cubin *cubin,
                            const struct cubin_function *function, char *line)
{
    line += strspn(line, " \t");
    if (strncmp(line, "/*", 2) != 0)
        return;
    char *text;
    uint64_t address = strtoull(line + 2, &text, 16);
    if (strncmp(text, "*/", 2) != 0)
        return;
    text += 2 + strspn(text + 2, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" ;", text[length - 1]))
        text[--length] = '\0';

    json_object *instruction = json_push(instructions, json_object_new_object());
    json_set_hex(instruction, "address", address);
    json_set_hex(instruction, "offset", address - function->address);
    json_set_text(instruction, "text", text);
    struct cubin_line source;
    if (cubin_line_at(cubin, address, &source)) {
        json_set_text(instruction, "file", source.file);
        json_set_integer(instruction, "line", source.line);
    }
}

json_object *listing_build(struct cubin *cubin, const struct cubin_function *function,
                           uint64_t start, uint64_t end, int64_t deadline, struct error *error)
{
    start = MAXIMUM(start - start % SASS_INSTRUCTION_SIZE, function->address);
    end = MINIMUM(end, function->address + function->size);
    if (!function->code || start >= end)
        return json_object_new_array();

    uint32_t number = cubin_architecture(cubin);
    char architecture[16];
    char base[24];
    snprintf(architecture, sizeof architecture, "SM%" PRIu32 "%s", number,
             number >= FIRST_SPECIFIC_ARCHITECTURE ? "a" : "");
    snprintf(base, sizeof base, "0x%" PRIx64, start);
    char *words[] = {"nvdisasm", "--binary",      architecture, "--base-address",
                     base,       "--no-dataflow", "/dev/stdin", NULL};
    SCOPED(buffer_deinit) struct buffer output = {0};
    /* The image's bytes, since those on the GPU have breakpoints patched in. */
    if (!run_tool(words, function->code + (start - function->address), end - start, deadline,
                  &output, error))
        return NULL;

    json_object *instructions = json_object_new_array();
    for (char *rest = output.data; rest;)
        add_instruction(instructions, cubin, function, strsep(&rest, "\n"));
    return instructions;
}
