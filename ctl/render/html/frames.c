#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "ctl/render/html/markup.h"
#include "ctl/render/text.h"

enum {
    SOURCE_SIZE_LIMIT = 4 << 20,
    SOURCE_LINE_WIDTH = 160,
};

/* A snapshot chooses the path and the page gets passed around, so only source code is quoted. */
static bool is_source_name(const char *path)
{
    static const char *const endings[] = {".cu", ".cuh", ".h",   ".hpp", ".c",
                                          ".cc", ".cpp", ".inl", ".py",  ".ptx"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcmp(ending, endings[i]) == 0)
            return true;
    }
    return false;
}

/* A job's "/build/src/a.cu" may be "src/a.cu" here. A name alone could be any project's. */
static int open_source(const char *path)
{
    for (;;) {
        int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        const char *slash = strchr(path, '/');
        if (file >= 0 || !slash || !strchr(slash + 1, '/'))
            return file;
        path = slash + 1;
    }
}

static bool read_source(const char *path, struct buffer *source)
{
    if (!is_source_name(path))
        return false;
    SCOPED_CLOSE int file = open_source(path);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > SOURCE_SIZE_LIMIT)
        return false;
    void *bytes = buffer_extend(source, (size_t)status.st_size);
    return bytes && read(file, bytes, source->size) == status.st_size;
}

void markup_source_line(struct buffer *page, const char *path, size_t number)
{
    SCOPED(buffer_deinit) struct buffer source = {0};
    if (!path || number == 0 || !read_source(path, &source))
        return;
    char *rest = source.data;
    char *line = NULL;
    for (size_t i = 0; i < number; i++) {
        line = strsep(&rest, "\n");
        if (!line)
            return;
    }
    line += strspn(line, " \t");
    line[strcspn(line, "\r")] = '\0';
    if (*line)
        markup(page, "<pre>%s</pre>", text_fit(line, SOURCE_LINE_WIDTH).text);
}

void markup_frames(struct buffer *page, json_object *frames)
{
    markup(page, "<ol class=frames>");
    json_each (frame, frames) {
        const char *function = json_text(frame, "function", NULL);
        const char *file = json_text(frame, "file", NULL);
        markup(page, "<li><code title=\"%s\">%s</code> <code class=soft title=\"%s\">%s%s</code>",
               function, text_function(function).text, file, text_source(frame).text,
               json_boolean(frame, "inlined") ? " (inlined)" : "");
        markup_source_line(page, file, json_hex(frame, "line"));
    }
    markup(page, "</ol>");
}
