#include "ctl/render/members.h"

#include <stdarg.h>
#include <stdio.h>

#include "cubin/demangle.h"

json_object *add_list(json_object *object, const char *key)
{
    return json_set(object, key, json_object_new_array());
}

json_object *add_item(json_object *list)
{
    return json_push(list, json_object_new_object());
}

void set_demangled(json_object *object, const char *key, const char *symbol)
{
    SCOPED_FREE char *name = symbol ? demangle(symbol, DEMANGLE_SHORT) : NULL;
    json_set_text(object, key, name);
}

json_object *add_finding(json_object *list, const char *kind, const char *role)
{
    json_object *finding = add_item(list);
    json_set_text(finding, "kind", kind);
    json_set_text(finding, "summary", "");
    json_set_text(finding, "role", role);
    add_list(finding, "details");
    add_list(finding, "notes");
    return finding;
}

__attribute__((format(printf, 1, 0))) static json_object *new_sentence(const char *format,
                                                                       va_list values)
{
    SCOPED_FREE char *text = NULL;
    if (vasprintf(&text, format, values) < 0)
        text = NULL;
    return json_new_text(text);
}

void add_note(json_object *object, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    json_push(json_get(object, "notes"), new_sentence(format, values));
    va_end(values);
}

json_object *add_row(json_object *finding, const char *format, ...)
{
    json_object *row = add_item(json_get(finding, "details"));
    va_list values;
    va_start(values, format);
    json_set(row, "text", new_sentence(format, values));
    va_end(values);
    return row;
}
