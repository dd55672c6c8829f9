/* Kernel facts, from .nv.info: records of a format, an attribute and 16 bits, which are either the
 * value or the size of one that follows. */
#include "cubin/facts.h"
#include "base/scope.h"
#include "cubin/image.h"

enum {
    FORMAT_BYTE = 2,
    FORMAT_SIZED = 4,

    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_PARAMETER_BANK = 0x0a,
    ATTRIBUTE_REQUIRED_THREADS = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    ATTRIBUTE_BARRIERS = 0x4c,

    PARAMETER_SIZE_SHIFT = 18,
    LARGE_PARAMETER_SIZE_MASK = 0xffff,
    PARAMETER_RECORD_SIZE = 16,

    /* Toolkits before 12 keep the number of barriers in the code section's flags. */
    FLAGS_BARRIERS_SHIFT = 20,
    FLAGS_BARRIERS_MASK = 0x1f,
};

struct facts {
    struct cubin_kernel kernel;
    size_t capacity;
    struct cubin_parameter parameters[];
};

struct record {
    uint8_t attribute;
    uint16_t value;
    struct cursor payload;
};

static bool next_record(struct cursor *records, struct record *record)
{
    uint8_t format = cursor_u8(records);
    *record = (struct record){.attribute = cursor_u8(records)};
    record->value = cursor_u16(records);
    if (format == FORMAT_BYTE)
        record->value &= UINT8_MAX;
    if (format == FORMAT_SIZED)
        record->payload = cursor_split(records, record->value);
    return !records->failed;
}

static void read_parameter(struct facts *facts, struct record *record)
{
    cursor_u32(&record->payload);
    uint32_t ordinal = cursor_u16(&record->payload);
    uint32_t offset = cursor_u16(&record->payload);
    uint32_t word = cursor_u32(&record->payload);
    if (record->payload.failed || ordinal >= facts->capacity)
        return;
    uint32_t size = record->attribute == ATTRIBUTE_PARAMETER ? word >> PARAMETER_SIZE_SHIFT
                                                             : word & LARGE_PARAMETER_SIZE_MASK;
    facts->parameters[ordinal] = (struct cubin_parameter){offset, size};
    facts->kernel.parameter_count = MAXIMUM(facts->kernel.parameter_count, ordinal + 1);
}

static void read_own_records(struct facts *facts, struct cursor records)
{
    struct cubin_kernel *kernel = &facts->kernel;
    for (struct record record; next_record(&records, &record);) {
        switch (record.attribute) {
        case ATTRIBUTE_PARAMETER:
        case ATTRIBUTE_LARGE_PARAMETER:
            read_parameter(facts, &record);
            break;
        case ATTRIBUTE_PARAMETER_BANK:
            cursor_u32(&record.payload);
            kernel->parameter_base = cursor_u16(&record.payload);
            kernel->parameter_size = cursor_u16(&record.payload);
            break;
        case ATTRIBUTE_MAX_THREADS:
        case ATTRIBUTE_REQUIRED_THREADS:
            kernel->max_threads = cursor_u32(&record.payload);
            kernel->max_threads *= cursor_u32(&record.payload);
            kernel->max_threads *= cursor_u32(&record.payload);
            break;
        case ATTRIBUTE_BARRIERS:
            kernel->barriers = record.value;
            break;
        default:
            break;
        }
    }
}

/* These records are for the whole image, and each names a function by its symbol. */
static void read_shared_records(const struct cubin *cubin, const struct cubin_function *function,
                                struct cubin_kernel *kernel)
{
    struct cursor records = section_cursor(cubin_section_named(cubin, ".nv.info"));
    for (struct record record; next_record(&records, &record);) {
        if (record.attribute != ATTRIBUTE_REGISTERS && record.attribute != ATTRIBUTE_FRAME_SIZE)
            continue;
        struct symbol symbol;
        if (!image_symbol(cubin, cursor_u32(&record.payload), &symbol) ||
            symbol.name != function->symbol)
            continue;
        if (record.attribute == ATTRIBUTE_REGISTERS)
            kernel->registers = cursor_u32(&record.payload);
        else
            kernel->frame_size = cursor_u32(&record.payload);
    }
}

/* The section with that prefix which belongs to the given code section, or NULL. */
static const struct cubin_section *find_companion(const struct cubin *cubin, uint32_t code,
                                                  const char *prefix)
{
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        const struct section *section = &cubin->sections[i];
        if (section->header.sh_info == code && section_has_prefix(section, prefix))
            return &section->public;
    }
    return NULL;
}

const struct cubin_kernel *cubin_kernel_facts(struct cubin *cubin,
                                              const struct cubin_function *function)
{
    struct section *code = &cubin->sections[function->section];
    if (code->facts)
        return &code->facts->kernel;
    struct cursor records = section_cursor(find_companion(cubin, function->section, ".nv.info."));
    size_t capacity = records.left / PARAMETER_RECORD_SIZE;
    struct facts *facts = calloc(1, sizeof *facts + capacity * sizeof facts->parameters[0]);
    if (!facts)
        return NULL;
    const struct cubin_section *shared = find_companion(cubin, function->section, ".nv.shared.");
    facts->capacity = capacity;
    facts->kernel.parameters = facts->parameters;
    facts->kernel.shared_size = shared ? (uint32_t)shared->size : 0;
    facts->kernel.barriers = (code->header.sh_flags >> FLAGS_BARRIERS_SHIFT) & FLAGS_BARRIERS_MASK;
    read_own_records(facts, records);
    read_shared_records(cubin, function->parent ? function->parent : function, &facts->kernel);
    code->facts = facts;
    return &facts->kernel;
}
