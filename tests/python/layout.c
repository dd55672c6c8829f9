/* Built against each Python's own headers, and loaded into that Python. */
#define Py_BUILD_CORE 1
#undef _GNU_SOURCE
#include <Python.h>
#include <frameobject.h>
#include <pycore_interp.h>
#include <pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif

#include "agent/stacks/python/layout.h"

#define AT(type, member) ((uint32_t)offsetof(type, member))

static const struct python_offsets expected = {
    .runtime_interpreters = AT(_PyRuntimeState, interpreters.head),
    .interpreter_next = AT(PyInterpreterState, next),
    .gil_holder = AT(struct _gil_runtime_state, last_holder),
    .gil_locked = AT(struct _gil_runtime_state, locked),
    .thread_next = AT(PyThreadState, next),
    .thread_interpreter = AT(PyThreadState, interp),
    .thread_handle = AT(PyThreadState, thread_id),
    .object_type = AT(PyObject, ob_type),
    .code_file = AT(PyCodeObject, co_filename),
    .code_name = AT(PyCodeObject, co_name),
    .code_first_line = AT(PyCodeObject, co_firstlineno),
    .bytes_size = AT(PyVarObject, ob_size),
    .bytes_data = AT(PyBytesObject, ob_sval),
    .string_length = AT(PyASCIIObject, length),
    .string_state = AT(PyASCIIObject, state),
    .string_ascii_data = sizeof(PyASCIIObject),
    .string_wide_data = sizeof(PyCompactUnicodeObject),
#if PY_MINOR_VERSION == 9
    .code_lines = AT(PyCodeObject, co_lnotab),
    .frame_state = AT(PyFrameObject, f_executing),
#else
    .code_lines = AT(PyCodeObject, co_linetable),
#endif
#if PY_MINOR_VERSION == 10
    .frame_state = AT(PyFrameObject, f_state),
#endif
#if PY_MINOR_VERSION <= 10
    .interpreter_threads = AT(PyInterpreterState, tstate_head),
    .thread_frame = AT(PyThreadState, frame),
    .frame_caller = AT(PyFrameObject, f_back),
    .frame_code = AT(PyFrameObject, f_code),
    .frame_instruction = AT(PyFrameObject, f_lasti),
    .frame_locals = AT(PyFrameObject, f_localsplus),
#else
    .interpreter_threads = AT(PyInterpreterState, threads.head),
    .frame_caller = AT(_PyInterpreterFrame, previous),
    .frame_state = AT(_PyInterpreterFrame, owner),
    .frame_locals = AT(_PyInterpreterFrame, localsplus),
    .code_bytecode = AT(PyCodeObject, co_code_adaptive),
#endif
#if PY_MINOR_VERSION == 11
    .frame_entry = AT(_PyInterpreterFrame, is_entry),
#endif
#if PY_MINOR_VERSION <= 11
    .runtime_gil = AT(_PyRuntimeState, ceval.gil),
#else
    .interpreter_gil = AT(PyInterpreterState, ceval.gil),
    .thread_id = AT(PyThreadState, native_thread_id),
    .code_serial = AT(PyCodeObject, co_version),
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    .thread_frame = AT(PyThreadState, cframe),
    .cframe_frame = AT(_PyCFrame, current_frame),
    .frame_code = AT(_PyInterpreterFrame, f_code),
    .frame_instruction = AT(_PyInterpreterFrame, prev_instr),
#elif PY_MINOR_VERSION >= 13
    .thread_frame = AT(PyThreadState, current_frame),
    .frame_code = AT(_PyInterpreterFrame, f_executable),
    .frame_instruction = AT(_PyInterpreterFrame, instr_ptr),
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    .frame_copy = AT(_PyInterpreterFrame, tlbc_index),
    .code_copies = AT(PyCodeObject, co_tlbc),
#endif
};

__attribute__((visibility("default"))) int layout_mismatches(void);

/* Prints each, and gives their number; -1 when the version is refused. */
int layout_mismatches(void)
{
    struct python_layout layout;
    if (!python_layout_read(&layout, PY_VERSION_HEX, &memory_trusted, (uint64_t)&_PyRuntime))
        return -1;
    int mismatches = 0;
    for (size_t i = 0; i < sizeof expected; i += sizeof(uint32_t)) {
        uint32_t ours = PYTHON_MEMBER(uint32_t, &layout.at, i);
        uint32_t theirs = PYTHON_MEMBER(uint32_t, &expected, i);
        if (ours != theirs) {
            fprintf(stderr, "member %zu is %u, not %u\n", i / sizeof ours, theirs, ours);
            mismatches++;
        }
    }
    PyASCIIObject string = {.state = {.kind = 2, .compact = 1}};
    struct python_string decoded = python_string_decode(&layout, &string);
    return mismatches + (decoded.width != 2 || decoded.indirect);
}
