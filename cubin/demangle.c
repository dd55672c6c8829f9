#include "cubin/demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/scope.h"
#include "cubin/names.h"

static char *(*runtime_demangle)(const char *name, char *output, size_t *length, int *status);

static void load_runtime(void)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    for (size_t i = 0; i < COUNT_OF(libraries) && !runtime_demangle; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_LOCAL);
        if (library)
            runtime_demangle = dlsym(library, "__cxa_demangle");
    }
    dlerror(); /* the host must not find our failure there */
}

/* NULL when the name stays as it is. */
static char *expand(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* The runtime would read a plain name, such as "i", as a type. */
    if (strncmp(name, "_Z", 2) != 0 || strnlen(name, DEMANGLE_NAME_LIMIT + 1) > DEMANGLE_NAME_LIMIT)
        return NULL;
    pthread_once(&once, load_runtime);
    if (!runtime_demangle)
        return NULL;
    /* ptxas marks its copies of a function with a suffix, such as "$12". */
    SCOPED_FREE char *stem = strndup(name, strcspn(name, "$"));
    int status;
    return stem ? runtime_demangle(stem, NULL, NULL, &status) : NULL;
}

void demangle_append(struct buffer *text, const char *name, enum demangle_form form)
{
    name = name_of_symbol(name);
    SCOPED_FREE char *full = expand(name);
    if (!full || form == DEMANGLE_FULL) {
        buffer_printf(text, "%s", full ? full : name);
        return;
    }
    struct name_parts parts = name_split(full);
    if (form == DEMANGLE_SHORT)
        buffer_append(text, parts.name, parts.name_length);
    else
        name_append_bare(text, parts.name, parts.name_length);
}

char *demangle(const char *name, enum demangle_form form)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    demangle_append(&text, name, form);
    return text.failed ? NULL : strdup(buffer_text(&text));
}

bool demangle_parameter(struct buffer *text, const char *name, size_t index)
{
    SCOPED_FREE char *full = expand(name_of_symbol(name));
    if (!full)
        return false;
    const char *next = name_split(full).parameters;
    if (*next != '(')
        return false;
    for (size_t i = 0; *next == '(' || *next == ','; i++) {
        const char *start = next + 1 + strspn(next + 1, " ");
        next = name_find_outside_brackets(start, ",)");
        if (i == index && next > start) {
            buffer_append(text, start, (size_t)(next - start));
            return true;
        }
    }
    return false;
}
