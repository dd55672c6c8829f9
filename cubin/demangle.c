#include "cubin/demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "cubin/names.h"

static char *(*runtime_demangle)(const char *name, char *output, size_t *length, int *status);

static void load_runtime(void)
{
    /* The last comes with the tarball, for images that have no C++ runtime. */
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1",
                                            "libwarpspy-demangle.so"};
    for (size_t i = 0; i < COUNT_OF(libraries) && !runtime_demangle; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_LOCAL);
        if (library)
            runtime_demangle = dlsym(library, "__cxa_demangle");
    }
    dlerror(); /* the host must not find our failure there */
}

/* Separate compilation puts "__nv_static_", a length and the file's identity before a local name.
 */
static const char *skip_static_prefix(const char *name)
{
    static const char prefix[] = "__nv_static_";
    if (!starts_with(name, prefix))
        return name;
    char *separator;
    size_t length = strtoul(name + strlen(prefix), &separator, 10);
    size_t left = strlen(separator);
    /* An underscore stands on each side of the identity. */
    return left > 2 && length < left - 2 ? separator + length + 2 : name;
}

/* nvcc puts a static function in a namespace that is named after its file. */
static void drop_file_namespaces(char *text)
{
    for (char *start = text; (start = strstr(start, "_INTERNAL_"));) {
        const char *end = name_skip(start);
        if (strncmp(end, "::", 2) == 0 && (start == text || !name_is_word_character(start[-1])))
            memmove(start, end + 2, strlen(end + 2) + 1);
        else
            start++;
    }
}

/* NULL when the name stays as it is. */
static char *expand(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    name = skip_static_prefix(name);
    /* The runtime would read a plain name, such as "i", as a type. */
    if (strncmp(name, "_Z", 2) != 0 || strnlen(name, DEMANGLE_NAME_LIMIT + 1) > DEMANGLE_NAME_LIMIT)
        return NULL;
    pthread_once(&once, load_runtime);
    if (!runtime_demangle)
        return NULL;
    /* ptxas marks its copies of a function with a suffix, such as "$12". */
    SCOPED_FREE char *stem = strndup(name, strcspn(name, "$"));
    int status;
    char *full = stem ? runtime_demangle(stem, NULL, NULL, &status) : NULL;
    if (full)
        drop_file_namespaces(full);
    return full;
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
