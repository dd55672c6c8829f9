#include "tests/variables/thread.h"

enum {
    INSTRUCTION_SIZE = 16,
    OPCODE_MASK = 0xfff,
    OPCODE_ADD = 0x810,
    OPCODE_STORE_LOCAL = 0x387,
    OPCODE_CALL = 0x943,
};

struct thread thread;

static uint8_t *find_memory(const char *space, uint64_t address, size_t size, struct error *error)
{
    uint8_t *memory = thread.global;
    if (strcmp(space, "shared") == 0)
        memory = thread.shared;
    else if (strcmp(space, "local") == 0)
        memory = thread.local;
    else if (strcmp(space, "param") == 0)
        memory = thread.parameters;
    else
        address -= FIXTURE_BASE;
    if (address < THREAD_MEMORY_SIZE && size <= THREAD_MEMORY_SIZE - address)
        return memory + address;
    error_set(error, ERROR_DRIVER, "bad address");
    return NULL;
}

static bool read_memory(void *context, const char *space, uint64_t address, void *bytes,
                        size_t size, struct error *error)
{
    ((struct thread *)context)->reads++;
    const uint8_t *memory = find_memory(space, address, size, error);
    return memory && memcpy(bytes, memory, size);
}

static bool write_memory(void *context, const char *space, uint64_t address, const void *bytes,
                         size_t size, struct error *error)
{
    (void)context;
    uint8_t *memory = find_memory(space, address, size, error);
    return memory && memcpy(memory, bytes, size);
}

static uint32_t *find_register(struct thread *owner, const char *name)
{
    uint32_t *file = strchr(name, 'P') ? owner->predicates : owner->registers;
    return &file[strtoul(strpbrk(name, "0123456789"), NULL, 10) % COUNT_OF(owner->registers)];
}

static bool read_register(void *context, const char *name, uint32_t *value, struct error *error)
{
    (void)error;
    *value = *find_register(context, name);
    return true;
}

static bool write_register(void *context, const char *name, uint32_t value, struct error *error)
{
    (void)error;
    *find_register(context, name) = value;
    return true;
}

static struct location_site find_site(const char *marker)
{
    char text[64];
    snprintf(text, sizeof text, "variables_subject.cu:%u",
             fixture_line("variables/variables_subject.cu", marker));
    SCOPED(location_sites_deinit)
    struct location_sites sites = fixture_sites(thread.fixture.cubin, text);
    cr_assert(sites.loaded.count);
    return sites.loaded.items[0];
}

void thread_stop(const char *build, const char *marker)
{
    thread.fixture = fixture_open(build);
    thread.image =
        variables_image_create(thread.fixture.image.data, thread.fixture.image.size, NULL);
    thread.calls[0] = (struct variables_call){find_site(marker).address, thread.image};
    thread.registers[1] = THREAD_STACK_TOP;
    thread.frame = (struct variables_frame){
        .target = {&thread, read_memory, write_memory, read_register, write_register},
        .calls = thread.calls,
        .call_count = 1,
        .thread = {5, 1, 0},
        .block = {2, 0, 0},
        .block_size = {32, 2, 1},
        .grid_size = {4, 1, 1},
    };
}

void thread_end(void)
{
    variables_image_destroy(thread.image);
    fixture_deinit(&thread.fixture);
    buffer_deinit(&thread.text);
}

struct instruction {
    uint16_t opcode;
    uint8_t destination;
    uint8_t source;
    int32_t operand; /* an addition's constant; a store's offset << 8 | its register */
};

static struct instruction instruction_at(uint64_t address)
{
    size_t size;
    struct instruction instruction;
    const uint8_t *code = cubin_code_at(thread.fixture.cubin, address, &size);
    cr_assert(code);
    memcpy(&instruction, code, sizeof instruction);
    instruction.opcode &= OPCODE_MASK;
    return instruction;
}

void thread_call(const char *marker)
{
    while (instruction_at(thread.calls[0].pc).opcode != OPCODE_CALL)
        thread.calls[0].pc += INSTRUCTION_SIZE;
    thread.calls[0].pc += INSTRUCTION_SIZE;
    memmove(thread.calls + 1, thread.calls, thread.frame.call_count++ * sizeof thread.calls[0]);
    struct location_site site = find_site(marker);
    thread.calls[0].pc = site.address;
    for (uint64_t at = site.function->address; at < site.address; at += INSTRUCTION_SIZE) {
        struct instruction instruction = instruction_at(at);
        if (instruction.opcode == OPCODE_ADD && instruction.destination == 1)
            thread.registers[1] += (uint32_t)instruction.operand;
        if (instruction.opcode == OPCODE_STORE_LOCAL && instruction.source == 1) {
            uint32_t *saved = &thread.registers[instruction.operand & UINT8_MAX];
            memcpy(thread.local + thread.registers[1] + (instruction.operand >> 8), saved,
                   sizeof *saved);
            *saved = UINT32_MAX;
        }
    }
    thread.registers[0] = UINT32_MAX;
    memset(thread.registers + 3, UINT8_MAX, 13 * sizeof thread.registers[0]);
}

static void append_field(json_object *variable, const char *key)
{
    json_object *field = json_get(variable, key);
    if (field)
        buffer_printf(&thread.text, "%s", json_object_get_string(field));
    else
        buffer_printf(&thread.text, "<%s>", json_text(variable, "error", "none"));
}

static const char *text_of(json_object *variable, const char *key, const struct error *error)
{
    buffer_deinit(&thread.text);
    if (variable)
        append_field(variable, key);
    else
        buffer_printf(&thread.text, "error: %s", error->message);
    json_object_put(variable);
    return buffer_text(&thread.text);
}

const char *thread_show(const char *expression, char format, const char *key)
{
    struct error error;
    struct variables_style style = {.format = format, .depth = 2};
    return text_of(variables_evaluate(&thread.frame, expression, style, &error), key, &error);
}

const char *thread_assign(const char *variable, const char *value)
{
    struct error error;
    return text_of(variables_assign(&thread.frame, variable, value, &error), "value", &error);
}

const char *thread_summary(json_object *variables, const char *key)
{
    buffer_deinit(&thread.text);
    json_each (variable, variables) {
        buffer_printf(&thread.text, "%s%s: ", thread.text.size ? "; " : "",
                      json_text(variable, "name", ""));
        append_field(variable, key);
    }
    json_object_put(variables);
    return buffer_text(&thread.text);
}
