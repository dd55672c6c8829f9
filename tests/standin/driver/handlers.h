/* The handlers that calls.h names. Each takes the real call's leading parameters. */
#pragma once

#include "tests/standin/driver/queue.h"
#include "tests/standin/driver/tools.h"

/* The call that this thread is making. */
struct current_call {
    bool per_thread; /* through a _ptsz or _ptds form */
    void *stream;    /* the argument that its row points to, if any */
};

extern __thread struct current_call current_call;

/* contexts.c */
enum status driver_initialize(void);
enum status driver_version(int *version);
enum status driver_error_name(enum status status, const char **name);
enum status device_get(int *device, int ordinal);
enum status device_count(int *count);
enum status device_name(char *name, int size, int device);
enum status device_attribute(int *value, int attribute, int device);
enum status primary_retain(struct context **context, int ordinal);
enum status primary_release(int ordinal);
enum status primary_reset(int ordinal);
enum status primary_state(int ordinal, unsigned *flags, int *active);
enum status context_create_v2(struct context **context, unsigned flags, int device);
enum status context_create_v3(struct context **context, void *affinities, int count, unsigned flags,
                              int device);
enum status context_create_v4(struct context **context, void *options, unsigned flags, int device);
enum status context_destroy(struct context *context);
enum status context_get_current(struct context **context);
enum status context_set_current(struct context *context);
enum status context_push(struct context *context);
enum status context_pop(struct context **context);
enum status context_device(int *device);
enum status context_id(struct context *context, uint64_t *id);
enum status context_synchronize(struct context *context);
enum status context_synchronize_current(void);
/* The thread's context, unless it is missing, destroyed or has a sticky error. */
enum status context_usable(struct context **context);

/* green.c */
enum status green_create(struct green **green, void *resources, int device);
enum status green_destroy(struct green *green);
enum status green_context(struct context **context, struct green *green);
enum status green_stream_create(struct stream **stream, struct green *green, unsigned flags);
enum status green_record_event(struct green *green, struct event *event);
enum status green_wait_event(struct green *green, struct event *event);
enum status context_record_event(struct context *context, struct event *event);
enum status context_wait_event(struct context *context, struct event *event);
/* The primary context for a green one's handle, and any other itself. */
struct context *green_underlying(struct context *context);

/* modules.c */
enum status module_load(struct module **module, const void *bytes);
enum status module_load_file(struct module **module, const char *path);
void module_load_system(struct context *context);
enum status module_unload(struct module *module);
enum status module_function(struct function **function, struct module *module, const char *name);
enum status library_kernel(struct function **kernel, struct module *module, const char *name);
enum status kernel_function(struct function **function, struct function *kernel);
enum status kernel_name(const char **name, struct function *kernel);
enum status kernel_parameter(struct function *kernel, size_t index, size_t *offset, size_t *size);
enum status function_name(const char **name, struct function *function);
enum status function_parameter(struct function *function, size_t index, size_t *offset,
                               size_t *size);
/* Puts the function's code on the GPU, which lazy loading puts off until its first use. */
void function_load(struct function *function);

/* memory.c */
enum status memory_allocate(void **address, size_t size);
enum status memory_allocate_pinned(void **address, size_t size);
enum status memory_free(void *address);
enum status memory_register(void *address, size_t size);
enum status memory_unregister(void *address);
void memory_end_registrations(const struct context *context);
enum memory_type memory_type_of(uint64_t address);
enum status memory_device_pointer(void **device, void *host);
enum status memory_range(void **start, size_t *size, uint64_t address);
enum status memory_attributes(unsigned count, const int *attributes, unsigned **values,
                              uint64_t address);
enum status memory_copy(void *to, const void *from, size_t size);
/* The bytes at a device address, or NULL when they are not all in one allocation. */
void *memory_at(uint64_t address, size_t size);

/* streams.c */
enum status stream_create(struct stream **stream, unsigned flags);
enum status stream_destroy(struct stream *stream);
enum status stream_query(void *handle);
enum status stream_synchronize(void *handle);
enum status stream_context(void *handle, struct context **context);
enum status stream_flags(void *handle, unsigned *flags);
enum status event_create(struct event **event, unsigned flags);
enum status event_destroy(struct event *event);
enum status event_record(struct event *event, void *handle);
enum status event_wait(void *handle, struct event *event);
enum status event_query(struct event *event);
enum status event_synchronize(struct event *event);
struct stream *stream_make(struct context *context, bool blocking);
enum status stream_find(void *handle, struct stream **stream);

/* graphs.c */
enum status capture_begin(void *handle, enum capture_mode mode);
enum status capture_end(void *handle, struct graph **graph);
enum status capture_begin_cig(void *handle);
enum status capture_end_cig(void *handle);
enum status capture_status(void *handle, int *state);
enum status capture_describe(void *handle, int *state, uint64_t *id, struct graph **graph);
enum status capture_exchange_mode(enum capture_mode *mode);
enum status graph_instantiate(struct graph **executable, struct graph *graph);
enum status graph_nodes(struct graph *graph, struct operation **nodes, size_t *count);
enum status graph_node_type(const struct operation *node, int *type);
enum status graph_kernel_node(const struct operation *node, struct kernel_node *parameters);
enum status graph_destroy(struct graph *graph);
enum status graph_launch(struct graph *graph, void *handle);
/* These fail, and spoil the capture, for a call that a capture under way does not allow: one that
 * the thread's mode forbids, one that uses `stream` outside the capture, one on a whole context. */
enum status capture_check_thread(void);
enum status capture_check_stream(struct stream *stream);
enum status capture_check_context(struct context *context);

/* work.c */
enum status launch_kernel(struct function *function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *handle, void **arguments);
enum status launch_extended(const struct launch_configuration *configuration,
                            struct function *function, void **arguments);
enum status work_enqueue(void);
enum status work_without_entry(void);
enum status work_set(void *address, unsigned value, size_t count);
enum status work_set_2d(void *address, size_t pitch, unsigned value, size_t width, size_t height);
enum status work_copy(void *to, const void *from, size_t size, void *handle);
enum status work_host_function(void *handle, void (*function)(void *), void *data);
enum status work_host_function_v2(void *handle, void (*function)(void *), void *data,
                                  unsigned mode);
enum status work_callback(void *handle, void (*function)(void *, int, void *), void *data);
enum status work_wait_32(void *handle, void *address, uint32_t value, unsigned flags);
enum status work_wait_64(void *handle, void *address, uint64_t value, unsigned flags);
enum status work_write_32(void *handle, void *address, uint32_t value);
enum status work_write_64(void *handle, void *address, uint64_t value);
enum status work_batch(void *handle, unsigned count, const struct batch_operation *operations);
/* Queues or captures a copy of `operation`. */
enum status work_submit(void *handle, struct operation operation);
