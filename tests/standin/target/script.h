/* The target's commands (../README.md lists them). A mistake in a script ends the program. */
#pragma once

#include "tests/standin/cuda_types.h"
#include "tests/standin/standin.h"
#include "tests/standin/target/driver.h"

enum {
    STREAM_LIMIT = 65,
    EVENT_LIMIT = 8,
    DATA_SIZE = 1 << 16,
};

/* `words` ends with NULL, and its first is the command. */
struct request {
    char **words;
    uint64_t answer;
};

/* `run` gives a driver status. A list ends with a zeroed row. */
struct verb {
    const char *name;
    int (*run)(struct request *request);
};

extern const struct verb setup_verbs[];
extern const struct verb work_verbs[];
extern const struct verb memory_verbs[];
extern const struct verb waiting_verbs[];
extern const struct verb process_verbs[];
extern const struct verb file_verbs[];
extern const struct verb nccl_verbs[];

int script_run(struct request *request);

/* The next line of standard input, as getline gives it. Main thread. */
bool script_read_line(char **line, size_t *capacity);

/* The word at `position`, counting from the command. */
const char *script_word(const struct request *request, size_t position);
/* The value of `name=VALUE`, "" for a bare `name`, or NULL. */
const char *script_option(const struct request *request, const char *name);
uint64_t script_number(const struct request *request, const char *name, uint64_t fallback);
/* The position of `word` among the names, which '|' separates. */
unsigned script_choice(const char *word, const char *names);
/* Gives the number of bytes. */
size_t script_hex(const char *text, uint8_t *bytes, size_t limit);

/* What the script has made in its current context. */
struct scene {
    void *context;
    unsigned device;
    void *module;
    bool is_library;
    void *streams[STREAM_LIMIT];
    void *events[EVENT_LIMIT];
    void *graph;
    void *green;
    uint32_t *data;  /* DATA_SIZE bytes of device memory */
    uint32_t *gates; /* likewise; each `release` opens one and moves on to the next */
};

extern struct scene scene;

/* The word that `hold` waits on until the next `release`. */
uint32_t *scene_gate(void);
/* Stream 0 is the default one; others are made on first use. */
uintptr_t scene_stream(uint64_t number);
/* The one that `stream=N` names. */
uintptr_t script_stream(const struct request *request);
