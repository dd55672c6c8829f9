#include "ctl/cli/outputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "ctl/render/output.h"
#include "ctl/render/text.h"

static const char *const options[] = {"output", "html", "trace"};

/* Devices such as /dev/null and terminals take any number of outputs. */
static bool same_file(const char *left, const char *right)
{
    const char *paths[] = {left, right};
    struct stat about[2];
    char resolved[2][PATH_MAX];
    bool exist = true;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int descriptor = output_descriptor(paths[i]);
        exist &= (descriptor < 0 ? stat(paths[i], &about[i]) : fstat(descriptor, &about[i])) == 0;
        output_resolve(paths[i], resolved[i]);
    }
    if (!exist)
        return strcmp(resolved[0], resolved[1]) == 0;
    return about[0].st_dev == about[1].st_dev && about[0].st_ino == about[1].st_ino &&
           !S_ISCHR(about[0].st_mode);
}

bool outputs_check_path(const char *label, const char *path, enum input_kind kind,
                        struct error *error)
{
    if (!*path)
        return fail(error, ERROR_USAGE, "%s needs a file's name, and this one is empty", label);
    int descriptor = output_descriptor(path);
    /* A number that is free now could be the agent's socket by the time it is written to. */
    if (descriptor >= 0)
        return fcntl(descriptor, F_GETFD) >= 0 ||
               fail(error, ERROR_USAGE, "%s %s: descriptor %d is not open", label, path,
                    descriptor);
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return true;
    if (same_file(path, "-") || same_file(path, "/dev/stderr"))
        return fail(error, ERROR_USAGE,
                    "%s would replace %s, to which this command's own output is redirected", label,
                    path);
    enum input_kind found = input_kind_of_file(path);
    return found == INPUT_OTHER || found == kind ||
           fail(error, ERROR_USAGE, "%s would overwrite the %s %s: name a file for it to write",
                label,
                found == INPUT_CORE     ? "core dump"
                : found == INPUT_RECORD ? "record"
                                        : "snapshot",
                path);
}

bool outputs_check(const struct invocation *invocation, enum input_kind kind, char *const *inputs,
                   struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *path = invocation_text(invocation, options[i]);
        struct phrase label = text_format("--%s", options[i]);
        if (!path)
            continue;
        for (char *const *input = inputs; input && *input; input++) {
            if (same_file(path, strcmp(*input, "-") == 0 ? "/dev/stdin" : *input))
                return fail(error, ERROR_USAGE, "%s would overwrite the input %s", label.text,
                            *input);
        }
        for (size_t j = 0; j < i; j++) {
            const char *other = invocation_text(invocation, options[j]);
            if (other &&
                (same_file(path, other) || (output_is_standard(path) && output_is_standard(other))))
                return fail(error, ERROR_USAGE, "--%s and %s both name %s", options[j], label.text,
                            path);
        }
        if (invocation->json && output_is_standard(path))
            return fail(error, ERROR_USAGE, "%s and --json cannot both have standard output",
                        label.text);
        if (!outputs_check_path(label.text, path, i == 0 ? kind : INPUT_OTHER, error))
            return false;
    }
    return true;
}

bool outputs_take_standard(const struct invocation *invocation)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (output_is_standard(invocation_text(invocation, options[i])))
            return true;
    }
    return false;
}

void outputs_failed(struct invocation *invocation, const struct error *problem)
{
    text_warn("%s", problem->message);
    invocation->status = EXIT_STATUS_FAILED;
}
