/* A line typed into the shell, with gdb's habits, as the words of one of warpspy's own commands.
 * Any thread. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Owns each word. Zeroed is empty. */
typedef VECTOR(char *) word_list;

/* The names that only the shell knows, and the topics of `info`. Each ends with NULL. */
extern const char *const words_shell_names[];
extern const char *const words_info_topics[];

/* Fills an empty list. A blank line or a comment leaves it empty. */
bool words_from_line(const char *line, word_list *words, struct error *error);

/* Puts a word before the one numbered `position`. */
bool words_insert(word_list *words, size_t position, struct error *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Whether `name`, in any letter case, is among the space-separated `choices`. */
bool words_is_one_of(const char *name, const char *choices);

void words_deinit(word_list *words);
