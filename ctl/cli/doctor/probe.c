#include "ctl/cli/doctor/probe.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/parse.h"
#include "ctl/client/agents.h"

/* Holds the descriptor of the file in which the child keeps what it has found. */
#define PROBE_VARIABLE "WARPSPY_DOCTOR_PROBE"

enum {
    RESULT_LIMIT = 64 << 10,
    EXEC_FAILED = 127,
};

/* Called before each step that may not return. */
static void save(int descriptor, json_object *found)
{
    const char *text = json_object_to_json_string_ext(found, JSON_C_TO_STRING_PLAIN);
    if (pwrite(descriptor, text, strlen(text), 0) < 0)
        perror("cannot save the result");
}

static void *load(json_object *found, const char *name, const char *key, const char *error_key)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) {
        json_set_text(found, error_key, dlerror());
        return NULL;
    }
    SCOPED_FREE char *path = realpath(map->l_name, NULL);
    json_set_text(found, key, path ? path : name);
    return library;
}

static void read_number(json_object *found, const char *key, void *driver, const char *function)
{
    int (*get)(int *number) = dlsym(driver, function);
    int number;
    if (get && get(&number) == 0)
        json_set_integer(found, key, number);
}

static bool initialize(json_object *found, void *driver)
{
    int (*init)(unsigned flags) = dlsym(driver, "cuInit");
    int (*get_name)(int result, const char **name) = dlsym(driver, "cuGetErrorName");
    int result = init ? init(0) : -1;
    const char *name = NULL;
    if (get_name)
        get_name(result, &name);
    json_set_integer(found, "init", result);
    json_set_text(found, "init_name", name);
    /* The agent checks the debugger API when a context is first asked for. This makes none. */
    int (*retain)(void **context, int device) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    if (result == 0 && retain)
        retain(&(void *){NULL}, -1);
    return result == 0;
}

static void ask_own_agent(json_object *found, int64_t deadline)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    struct error error;
    SCOPED_CLIENT struct client *client = agents_connect(pid, deadline, &error);
    json_object *status = client ? client_call(client, "status", NULL, deadline, &error) : NULL;
    if (status)
        json_set(found, "status", status);
    else
        json_set_text(found, "agent_error", error.message);
}

static void explore(int descriptor, json_object *found, int64_t deadline)
{
    json_set_boolean(found, "started", true);
    save(descriptor, found);
    void *driver = load(found, "libcuda.so.1", "driver", "driver_error");
    if (!driver)
        return;
    read_number(found, "cuda_version", driver, "cuDriverGetVersion");
    save(descriptor, found);
    if (!initialize(found, driver))
        return;
    read_number(found, "devices", driver, "cuDeviceGetCount");
    save(descriptor, found);
    load(found, "libcudadebugger.so.1", "debugger_library", "debugger_library_error");
    ask_own_agent(found, deadline);
}

bool probe_serve(int64_t deadline)
{
    const char *text = getenv(PROBE_VARIABLE);
    uint64_t descriptor;
    if (!text || !parse_unsigned(text, INT_MAX, &descriptor, NULL))
        return false;
    SCOPED_JSON json_object *found = json_object_new_object();
    explore((int)descriptor, found, deadline);
    save((int)descriptor, found);
    return true;
}

static _Noreturn void become_child(const char *self, int result, int output)
{
    char number[16];
    snprintf(number, sizeof number, "%d", result);
    setenv(PROBE_VARIABLE, number, 1);
    unsetenv("WARPSPY_LOG");
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execl(self, self, "run", "--", self, "doctor", (char *)NULL);
    perror(self);
    _exit(EXEC_FAILED);
}

/* A child that is stuck in the driver may outlive SIGKILL, so it is not waited for. */
static bool await_child(pid_t child, int64_t deadline, int *status)
{
    while (waitpid(child, status, WNOHANG) == 0) {
        if (clock_now() >= deadline) {
            kill(child, SIGKILL);
            return false;
        }
        clock_sleep(5 * MILLISECOND);
    }
    return true;
}

static void add_first_line(json_object *found, int output)
{
    char said[ERROR_MESSAGE_SIZE] = "";
    if (pread(output, said, sizeof said - 1, 0) > 0)
        json_set_format(found, "said", "%.*s", (int)strcspn(said, "\n"), said);
}

static json_object *read_result(int descriptor)
{
    SCOPED_FREE char *text = calloc(1, RESULT_LIMIT + 1);
    json_object *found = NULL;
    if (text && pread(descriptor, text, RESULT_LIMIT, 0) > 0)
        found = json_tokener_parse(text);
    return found ? found : json_object_new_object();
}

json_object *probe_run(int64_t deadline, struct error *error)
{
    SCOPED_FREE char *self = realpath("/proc/self/exe", NULL);
    SCOPED_CLOSE int result = memfd_create("result", 0);
    SCOPED_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    pid_t child = self && result >= 0 && output >= 0 ? fork() : -1;
    if (child < 0) {
        error_set_errno(error, ERROR_FAILED, "cannot start a process to try the driver");
        return NULL;
    }
    if (child == 0)
        become_child(self, result, output);

    int status = 0;
    bool ended = await_child(child, deadline, &status);
    json_object *found = read_result(result);
    add_first_line(found, output);
    if (!ended)
        json_set_text(found, "problem", "it did not finish in time");
    else if (WIFSIGNALED(status))
        json_set_format(found, "problem", "it died: %s", strsignal(WTERMSIG(status)));
    else if (status != 0)
        json_set_format(found, "problem", "it exited with %d", WEXITSTATUS(status));
    return found;
}
