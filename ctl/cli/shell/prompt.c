#include "ctl/cli/shell/prompt.h"

#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "ctl/render/text.h"

enum {
    HISTORY_LINES = 1000,
    CANDIDATES_SHOWN = 60,
    SERVE_INTERVAL_MS = 2000,
};

struct prompt {
    struct prompt_owner owner;
    EditLine *editor;
    History *history;
    char history_path[PATH_MAX]; /* empty when there is no home */
    bool editing;
    bool cleared;
    bool interrupted;
};

static struct prompt *prompt_of(EditLine *editor)
{
    struct prompt *prompt = NULL;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static const char *prompt_text(EditLine *editor)
{
    (void)editor;
    return "(warpspy) ";
}

void prompt_make_room(struct prompt *prompt)
{
    if (!prompt || !prompt->editing || prompt->cleared)
        return;
    fputs("\r\033[K", stdout);
    prompt->cleared = true;
}

/* False at the end of the input, or after a signal. */
static bool await_key(struct prompt *prompt)
{
    for (;;) {
        struct pollfd wanted[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                                  {.fd = prompt->owner.descriptor, .events = POLLIN}};
        if (poll(wanted, COUNT_OF(wanted), SERVE_INTERVAL_MS) < 0) {
            prompt->interrupted = errno == EINTR;
            return false;
        }
        if (wanted[0].revents)
            return true;
        if (!prompt->owner.serve(prompt->owner.context))
            return false;
        if (prompt->cleared) {
            fflush(stdout);
            el_set(prompt->editor, EL_REFRESH);
            fflush(stdout);
            prompt->cleared = false;
        }
    }
}

static int read_character(EditLine *editor, wchar_t *character)
{
    mbstate_t state = {0};
    char byte;
    while (await_key(prompt_of(editor)) && read(STDIN_FILENO, &byte, 1) == 1) {
        size_t used = mbrtowc(character, &byte, 1, &state);
        if (used == (size_t)-1)
            state = (mbstate_t){0};
        else if (used != (size_t)-2)
            return 1;
    }
    return -1;
}

static int compare_words(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Leaves the candidates that begin with `typed`, sorted and each once. */
static void keep_fitting(word_list *candidates, const char *typed)
{
    vector_sort(candidates, compare_words);
    size_t kept = 0;
    vector_each (word, candidates) {
        if (starts_with(*word, typed) &&
            (kept == 0 || strcmp(*word, candidates->items[kept - 1]) != 0))
            candidates->items[kept++] = *word;
        else
            free(*word);
    }
    candidates->count = kept;
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    struct prompt *prompt = prompt_of(editor);
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && start[-1] != ' ')
        start--;
    SCOPED_FREE char *before = strndup(line->buffer, (size_t)(start - line->buffer));
    SCOPED_FREE char *typed = strndup(start, (size_t)(line->cursor - start));
    SCOPED(words_deinit) word_list candidates = {0};
    if (!before || !typed)
        return CC_ERROR;
    prompt->owner.complete(prompt->owner.context, before, &candidates);
    keep_fitting(&candidates, typed);
    if (candidates.count == 0)
        return CC_ERROR;

    /* They are sorted, so what the first shares with the last, all share. */
    char *first = candidates.items[0];
    size_t shared = strlen(typed);
    while (first[shared] && first[shared] == candidates.items[candidates.count - 1][shared])
        shared++;
    if (shared > strlen(typed) || candidates.count == 1) {
        first[shared] = '\0';
        el_insertstr(editor, first + strlen(typed));
        el_insertstr(editor, candidates.count == 1 ? " " : "");
        return CC_REFRESH;
    }
    for (size_t i = 0; i < MINIMUM(candidates.count, CANDIDATES_SHOWN); i++)
        text_print("%s%s", i ? "  " : "\n", candidates.items[i]);
    text_print("%s\n", candidates.count > CANDIDATES_SHOWN ? "  ..." : "");
    return CC_REDISPLAY;
}

/* Where the folder cannot be made, as under a read-only root, history lasts for this run. */
static void find_history(char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (state && *state)
        snprintf(path, PATH_MAX, "%s/warpspy/history", state);
    else if (home && *home)
        snprintf(path, PATH_MAX, "%s/.local/state/warpspy/history", home);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

struct prompt *prompt_create(struct prompt_owner owner, struct error *error)
{
    setlocale(LC_CTYPE, "");
    struct prompt *prompt = calloc(1, sizeof *prompt);
    if (prompt) {
        prompt->owner = owner;
        prompt->history = history_init();
        prompt->editor = el_init("warpspy", stdin, stdout, stderr);
    }
    if (!prompt || !prompt->history || !prompt->editor) {
        prompt_destroy(prompt);
        (void)fail_memory(error);
        return NULL;
    }

    HistEvent event;
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    find_history(prompt->history_path);
    history(prompt->history, &event, H_LOAD, prompt->history_path);

    el_set(prompt->editor, EL_CLIENTDATA, prompt);
    el_set(prompt->editor, EL_PROMPT, prompt_text);
    el_set(prompt->editor, EL_EDITOR, "emacs");
    el_set(prompt->editor, EL_HIST, history, prompt->history);
    el_set(prompt->editor, EL_ADDFN, "complete", "Complete the word", complete);
    el_set(prompt->editor, EL_BIND, "^I", "complete", NULL);
    el_set(prompt->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_wset(prompt->editor, EL_GETCFN, read_character);
    el_source(prompt->editor, NULL);
    return prompt;
}

void prompt_destroy(struct prompt *prompt)
{
    if (!prompt)
        return;
    if (prompt->editor)
        el_end(prompt->editor);
    if (prompt->history)
        history_end(prompt->history);
    free(prompt);
}

enum prompt_result prompt_read(struct prompt *prompt, const char **line)
{
    fflush(stdout);
    el_resize(prompt->editor);
    /* libedit would show the prompt first, and a Ctrl-D typed just then would be lost. */
    el_set(prompt->editor, EL_PREP_TERM, 1);
    prompt->interrupted = false;
    prompt->cleared = false;
    prompt->editing = true;
    int length = 0;
    const char *typed = el_gets(prompt->editor, &length);
    prompt->editing = false;
    if (!typed) {
        fputs(prompt->cleared ? "" : "\n", stdout);
        return prompt->interrupted ? PROMPT_INTERRUPTED : PROMPT_END;
    }
    if (typed[strspn(typed, " \t\r\n")]) {
        HistEvent event;
        history(prompt->history, &event, H_ENTER, typed);
        history(prompt->history, &event, H_SAVE, prompt->history_path);
    }
    *line = typed;
    return PROMPT_LINE;
}
