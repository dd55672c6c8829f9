#include "ctl/cli/command.h"
#include "ctl/cli/doctor/checks.h"
#include "ctl/cli/doctor/probe.h"
#include "ctl/render/text.h"

static void print_checks(json_object *result)
{
    json_object *checks = json_get(result, "checks");
    json_each (check, checks) {
        text_print("%-8s %-17s %s\n", json_text(check, "status", ""), json_text(check, "check", ""),
                   json_text(check, "detail", ""));
        if (json_get(check, "fix"))
            text_print("%-8s %-17s %s\n", "", "  fix:", json_text(check, "fix", ""));
    }
    size_t failures = checks_count(checks, CHECK_FAILED);
    if (failures)
        text_print("\n%s failed.\n", text_count(failures, "check").text);
    else
        text_print("\nNothing stands in the way of a dump.\n");
}

static bool check_job(struct invocation *invocation, json_object *checks, struct error *error)
{
    struct error problem;
    SCOPED_JSON json_object *status = invocation_call(invocation, "status", NULL, &problem);
    if (status) {
        check_add(checks, "agent", CHECK_OK, NULL, "version %s answers, and allows %s",
                  json_text(status, "version", "?"), json_text(status, "allow", "?"));
        checks_of_debugger(checks, status);
    } else if (problem.code == ERROR_USAGE) {
        return fail(error, problem.code, "%s", problem.message);
    } else {
        check_add(checks, "agent", CHECK_FAILED,
                  "Start the job with `warpspy run`; then be its user or root, with the same "
                  "WARPSPY_DIR.",
                  "%s", problem.message);
    }
    return true;
}

static bool check_machine(struct invocation *invocation, json_object *checks, struct error *error)
{
    SCOPED_JSON json_object *probe = probe_run(invocation->deadline, error);
    if (!probe)
        return false;
    checks_of_driver(checks, probe);
    checks_of_surroundings(checks);
    return true;
}

static bool run_doctor(struct invocation *invocation, struct error *error)
{
    if (probe_serve(invocation->deadline))
        return true;
    SCOPED_JSON json_object *result = json_object_new_object();
    json_object *checks = json_set(result, "checks", json_object_new_array());
    if (!(invocation->target ? check_job : check_machine)(invocation, checks, error))
        return false;
    bool healthy = checks_count(checks, CHECK_FAILED) == 0;
    json_set_boolean(result, "ok", healthy);
    invocation_print(invocation, result, print_checks);
    if (!healthy)
        invocation->status = EXIT_STATUS_FAILED;
    return true;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Check that warpspy can work here, and say how to fix what cannot",
    .details = "Run it where the job runs: same container, user and variables. It starts a\n"
               "small CUDA program with the agent, which makes no context. With -p it asks a\n"
               "running job's agent instead. The status is 1 if a check failed.",
    .run = run_doctor,
};
