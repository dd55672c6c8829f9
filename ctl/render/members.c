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

json_object *new_sentence(const char *format, ...)
{
    SCOPED_FREE char *text = NULL;
    va_list values;
    va_start(values, format);
    if (vasprintf(&text, format, values) < 0)
        text = NULL;
    va_end(values);
    return json_new_text(text);
}

json_object *add_row_of(json_object *finding, json_object *text)
{
    json_object *row = add_item(json_get(finding, "details"));
    json_set(row, "text", text);
    return row;
}
