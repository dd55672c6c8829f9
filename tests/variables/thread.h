/* A pretended GPU thread, stopped in variables_subject.cu. There is one for each test. */
#pragma once

#include "base/json.h"
#include "ctl/debugger/variables/variables.h"
#include "tests/support/cubin_fixture.h"

enum {
    THREAD_MEMORY_SIZE = 1 << 20,
    THREAD_STACK_TOP = 0x8000,
};

struct thread {
    struct fixture fixture;
    struct variables_image *image;
    struct variables_call calls[4];
    struct variables_frame frame;
    uint32_t registers[256];
    uint32_t predicates[256];
    uint8_t global[THREAD_MEMORY_SIZE]; /* from FIXTURE_BASE */
    uint8_t shared[THREAD_MEMORY_SIZE];
    uint8_t local[THREAD_MEMORY_SIZE];
    uint8_t parameters[THREAD_MEMORY_SIZE];
    size_t reads;
    struct buffer text;
};

extern struct thread thread;

/* At the first instruction of the marked line. */
void thread_stop(const char *build, const char *marker);
void thread_end(void);

/* Runs the next call and the callee's saving of registers, overwrites every register that the
 * callee may, and stops at its marked line. */
void thread_call(const char *marker);

/* These give text that lasts until the next call: the member `key` of the variable, "<its error>",
 * or "error: message". */
const char *thread_show(const char *expression, char format, const char *key);
const char *thread_assign(const char *variable, const char *value);

/* "name: type; ..." for the key "type". Releases the array. */
const char *thread_summary(json_object *variables, const char *key);

#define expect_value(expression, text) cr_expect_str_eq(thread_show(expression, 0, "value"), text)
#define expect_field(expression, key, text) cr_expect_str_eq(thread_show(expression, 0, key), text)
#define expect_stored(variable, value, text) cr_expect_str_eq(thread_assign(variable, value), text)
#define expect_list(scope, key, text)                                                           \
    cr_expect_str_eq(                                                                           \
        thread_summary(variables_list(&thread.frame, scope, (struct variables_style){0}, NULL), \
                       key),                                                                    \
        text)
