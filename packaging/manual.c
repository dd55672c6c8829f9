/* warpspy_manual man|bash|zsh FILE: the build's generator of the man page and the completions. */
#include "packaging/manual.h"

#include <string.h>

static const struct {
    const char *name;
    void (*write)(FILE *out);
} forms[] = {
    {"man", manual_write_man},
    {"bash", manual_write_bash},
    {"zsh", manual_write_zsh},
};

static bool write_file(const char *path, void (*write)(FILE *out))
{
    FILE *out = fopen(path, "we");
    if (!out)
        return false;
    write(out);
    bool failed = ferror(out);
    return fclose(out) == 0 && !failed;
}

int main(int count, char **words)
{
    for (size_t i = 0; count == 3 && i < COUNT_OF(forms); i++) {
        if (strcmp(words[1], forms[i].name) != 0)
            continue;
        if (write_file(words[2], forms[i].write))
            return EXIT_STATUS_DONE;
        perror(words[2]);
        return EXIT_STATUS_FAILED;
    }
    fputs("usage: warpspy_manual man|bash|zsh FILE\n", stderr);
    return EXIT_STATUS_USAGE;
}
