#include "ctl/sources/stacks/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "ctl/sources/stacks/callers.h"
#include "ctl/sources/stacks/objects.h"

enum {
    GUESS_LIMIT = 16,
    WORD = sizeof(Dwarf_Word),
/* DWARF's numbers. Files with the right identity are taken to be this machine's kind. */
#ifdef __aarch64__
    FRAME_POINTER = 29,
    STACK_POINTER = 31,
#else
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
#endif
};

struct unwinder {
    const struct snapshot *snapshot;
    uint32_t process;
    Dwfl *session;

    /* Of one attempt. */
    const struct snapshot_stack_copy *copy;
    uint64_t frame_pointer;
    uint64_t unread; /* the end of the highest word that was read */
    bool ran_out;    /* of the copy */
    struct unwound *result;
};

static bool read_word(const struct snapshot_stack_copy *copy, uint64_t address, Dwarf_Word *word)
{
    uint64_t offset = address - copy->stack_pointer;
    if (copy->bytes.size < WORD || offset > copy->bytes.size - WORD)
        return false;
    memcpy(word, copy->bytes.data + offset, WORD);
    return true;
}

static bool read_memory(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    (void)session;
    struct unwinder *unwinder = argument;
    bool read = read_word(unwinder->copy, address, word);
    if (read)
        unwinder->unread = MAXIMUM(unwinder->unread, address + WORD);
    else
        unwinder->ran_out |= address > unwinder->copy->stack_pointer;
    return read;
}

static pid_t list_no_threads(Dwfl *session, void *argument, void **thread)
{
    (void)session, (void)argument, (void)thread;
    return 0;
}

static bool get_thread(Dwfl *session, pid_t id, void *argument, void **thread)
{
    (void)session, (void)id;
    *thread = argument;
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    const struct unwinder *unwinder = argument;
    dwfl_thread_state_register_pc(thread, unwinder->copy->pc);
    return dwfl_thread_state_registers(thread, STACK_POINTER, 1, &unwinder->copy->stack_pointer) &&
           (!unwinder->frame_pointer ||
            dwfl_thread_state_registers(thread, FRAME_POINTER, 1, &unwinder->frame_pointer));
}

struct unwinder *unwinder_create(const struct snapshot *snapshot, uint32_t process,
                                 uint32_t live_pid)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = list_no_threads,
                                                    .get_thread = get_thread,
                                                    .memory_read = read_memory,
                                                    .set_initial_registers = set_registers};
    SCOPED_DWFL Dwfl *session = objects_begin();
    SCOPED_FREE struct unwinder *unwinder = session ? malloc(sizeof *unwinder) : NULL;
    if (!unwinder)
        return NULL;
    vector_each (object, &snapshot->objects) {
        if (object->process == process)
            objects_report(session, object, live_pid);
    }
    if (dwfl_report_end(session, NULL, NULL) != 0 ||
        !dwfl_attach_state(session, NULL, 1, &callbacks, unwinder))
        return NULL;
    *unwinder = (struct unwinder){snapshot, process, .session = TAKE(session)};
    return TAKE(unwinder);
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder)
        dwfl_end(unwinder->session);
    free(unwinder);
}

/* dwfl_addrmodule also answers for the gap after a module. */
static Dwfl_Module *find_module(const struct unwinder *unwinder, uint64_t pc)
{
    Dwfl_Module *module = dwfl_addrmodule(unwinder->session, pc);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    return pc >= start && pc < end ? module : NULL;
}

/* The rule that unwinds a frame at `pc`, from malloc, or NULL. */
static Dwarf_Frame *find_rule(const struct unwinder *unwinder, uint64_t pc)
{
    Dwarf_Addr bias = 0;
    Dwarf_CFI *rules = dwfl_module_eh_cfi(find_module(unwinder, pc), &bias);
    Dwarf_Frame *rule = NULL;
    return rules && dwarf_cfi_addrframe(rules, pc - bias, &rule) == 0 ? rule : NULL;
}

/* Where there is no rule libdwfl would try the frame pointer, and skip a frame or invent one. */
static int take_frame(Dwfl_Frame *frame, void *argument)
{
    struct unwinder *unwinder = argument;
    struct unwound *result = unwinder->result;
    Dwarf_Addr pc = 0;
    bool exact = false;
    if (!dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    SCOPED_FREE Dwarf_Frame *rule = find_rule(unwinder, result->count ? pc - 1 : pc);
    if (!result->count || (rule && dwfl_frame_pc(frame, &pc, &exact) && exact))
        pc++;
    if (!objects_find(unwinder->snapshot, unwinder->process, --pc))
        return DWARF_CB_ABORT;
    result->pcs[result->count++] = pc;
    return rule && result->count < UNWIND_FRAME_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* libdwfl also ends without an error where it lacks a register. A stack's true end, in _start or
 * clone, says that it has no return address. */
static bool is_outermost(const struct unwinder *unwinder, uint64_t pc)
{
    SCOPED_FREE Dwarf_Frame *rule = find_rule(unwinder, pc);
    Dwarf_Op storage[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    return rule &&
           dwarf_frame_register(rule, dwarf_frame_info(rule, NULL, NULL, NULL), storage,
                                &operations, &count) == 0 &&
           count == 0 && operations == storage;
}

static bool reaches_end(struct unwinder *unwinder, uint64_t frame_pointer, struct unwound *result)
{
    unwinder->frame_pointer = frame_pointer;
    unwinder->unread = unwinder->copy->stack_pointer;
    unwinder->ran_out = false;
    unwinder->result = result;
    result->count = 0;
    dwfl_getthread_frames(unwinder->session, 1, take_frame, unwinder);
    return result->count && is_outermost(unwinder, result->pcs[result->count - 1]);
}

/* How far above the frame pointer the return address is at `pc`: one word, outside assembly code.
 */
static uint64_t return_address_offset(const struct unwinder *unwinder, uint64_t pc)
{
    SCOPED_FREE Dwarf_Frame *rule = find_rule(unwinder, pc);
    Dwarf_Op storage[3];
    Dwarf_Op *base = NULL;
    Dwarf_Op *slot = NULL;
    size_t count = 0;
    if (!rule || dwarf_frame_cfa(rule, &base, &count) != 0 || count != 1 ||
        base->atom != DW_OP_bregx || base->number != FRAME_POINTER ||
        dwarf_frame_register(rule, dwarf_frame_info(rule, NULL, NULL, NULL), storage, &slot,
                             &count) != 0 ||
        count != 2 || slot[1].atom != DW_OP_plus_uconst)
        return WORD;
    return base->number2 + slot[1].number;
}

/* The kernel gives no frame pointer, so unwinding stops at the first function that needs it, unless
 * an inner one saved it. That function's return address shows where it points. Dead words on the
 * stack look like those too, so one counts only if its call fits and the chain goes to the end. */
static bool search_frame_pointer(struct unwinder *unwinder, uint64_t from, enum caller_fit fit,
                                 struct unwound *result)
{
    uint64_t stuck_at = result->pcs[result->count - 1];
    struct unwound attempt = {.unwinding = SNAPSHOT_UNWINDING_INFERRED};
    uint64_t offset = return_address_offset(unwinder, stuck_at);
    size_t guesses = 0;
    Dwarf_Word word;
    for (uint64_t address = from;
         guesses < GUESS_LIMIT && read_word(unwinder->copy, address + offset, &word);
         address += WORD) {
        if (!word || callers_judge(unwinder->session, word, stuck_at) != fit)
            continue;
        guesses++;
        if (reaches_end(unwinder, address, &attempt)) {
            *result = attempt;
            return true;
        }
    }
    return false;
}

void unwinder_run(struct unwinder *unwinder, const struct snapshot_stack_copy *copy,
                  struct unwound *result)
{
    result->unwinding = SNAPSHOT_UNWINDING_NONE;
    result->count = 0;
    if (!unwinder || !find_module(unwinder, copy->pc))
        return;
    unwinder->copy = copy;
    if (reaches_end(unwinder, copy->frame_pointer, result)) {
        result->unwinding = SNAPSHOT_UNWINDING_WHOLE;
    } else if (result->count) {
        result->unwinding = SNAPSHOT_UNWINDING_PARTIAL;
        uint64_t from = unwinder->unread;
        if (!copy->frame_pointer && !unwinder->ran_out &&
            !search_frame_pointer(unwinder, from, CALLER_DIRECT, result))
            search_frame_pointer(unwinder, from, CALLER_POSSIBLE, result);
    }
}
