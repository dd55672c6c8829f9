#include "cubin/sass/encoding.h"

enum {
    FIRST_COHERENT_ORDERING = 5, /* STRONG.SM; below it are weak and read-only accesses */
    TYPE_S8 = 1,
    TYPE_S16 = 3,
    ATOMIC_TYPE_S32 = 1,
    ATOMIC_TYPE_U64 = 2,
    ATOMIC_TYPE_S64 = 5,
    MBARRIER_SIZE = 8,
};

static void decode_constant_address(const struct encoding *encoding, struct sass_address *address)
{
    bool indexed_by_uniform = field(encoding, FIELD_OPERATION) == SASS_OPCODE_LDCU;
    uint64_t offset =
        field(encoding, indexed_by_uniform ? FIELD_UNIFORM_CONSTANT_OFFSET : FIELD_CONSTANT_OFFSET);
    address->offset = (int64_t)(field(encoding, FIELD_CONSTANT_BANK) << 32 | offset);
    if (has_trait(encoding, SASS_TRAIT_UNIFORM) && !indexed_by_uniform &&
        !field(encoding, FIELD_HAS_UNIFORM))
        address->base = immediate(0);
    else
        address->base = register_at(encoding, FIELD_A, has_trait(encoding, SASS_TRAIT_UNIFORM));
}

static enum field atomic_descriptor_field(const struct encoding *encoding)
{
    if (encoding->architecture < SASS_BLACKWELL)
        return FIELD_ATOMIC_DESCRIPTOR;
    if (has_trait(encoding, SASS_TRAIT_NO_RESULT))
        return FIELD_REDUCTION_DESCRIPTOR;
    return has_trait(encoding, SASS_TRAIT_REAL) ? FIELD_REAL_ATOMIC_DESCRIPTOR : FIELD_DESCRIPTOR;
}

/* A uniform register beside a global address is either a descriptor, which adds nothing, or a
 * 64-bit term. Atomics keep the bits that say which in other places. */
static void decode_global_address(const struct encoding *encoding,
                                  struct sass_instruction *instruction)
{
    struct sass_address *address = &instruction->address;
    address->wide_base = field(encoding, FIELD_WIDE_ADDRESS);
    if (address->uniform.kind == SASS_OPERAND_NONE)
        return;
    bool atomic = instruction->operation == SASS_ATOMIC;
    bool newer = encoding->architecture >= SASS_BLACKWELL;
    enum field wide_base = FIELD_WIDE_BASE;
    if (atomic && !has_trait(encoding, SASS_TRAIT_NO_RESULT))
        wide_base = newer ? FIELD_SHORT_WIDE_BASE : FIELD_ATOMIC_WIDE_BASE;
    if (wide_base == FIELD_SHORT_WIDE_BASE)
        address->offset = signed_field(encoding, FIELD_SHORT_ADDRESS_OFFSET);
    address->wide_uniform = true;
    if (field(encoding, atomic ? atomic_descriptor_field(encoding) : FIELD_DESCRIPTOR))
        address->uniform = (struct sass_operand){0};
    else
        address->wide_base = field(encoding, wide_base);
}

static void decode_address(const struct encoding *encoding, struct sass_instruction *instruction)
{
    static const uint8_t scales[] = {0, 2, 3, 4};
    struct sass_address *address = &instruction->address;
    address->space = encoding->row->space;
    if (address->space == SASS_SPACE_CONSTANT) {
        decode_constant_address(encoding, address);
        return;
    }
    address->base = register_at(encoding, FIELD_A, false);
    address->offset = signed_field(encoding, FIELD_ADDRESS_OFFSET);
    if (field(encoding, FIELD_OPERATION) == SASS_OPCODE_LDGMC) {
        address->wide_base = true;
        return;
    }
    if (field(encoding, FIELD_HAS_UNIFORM))
        address->uniform =
            register_at(encoding, instruction->operation == SASS_LOAD ? FIELD_B : FIELD_C, true);
    if (address->space == SASS_SPACE_GLOBAL || address->space == SASS_SPACE_GENERIC)
        decode_global_address(encoding, instruction);
    else if (address->space == SASS_SPACE_SHARED && encoding->architecture < SASS_HOPPER)
        address->scale = scales[field(encoding, FIELD_SHARED_STRIDE)];
}

static void decode_atomic(const struct encoding *encoding, struct sass_instruction *instruction)
{
    static const uint8_t sizes[] = {4, 4, 8, 4, 4, 8, 8, 8};
    uint64_t type = field(encoding, FIELD_ACCESS_TYPE);
    instruction->size = sizes[type];
    instruction->is_signed = type == ATOMIC_TYPE_S32 || type == ATOMIC_TYPE_S64;
    instruction->coherent = true;
    instruction->modifier = (uint32_t)field(
        encoding, has_trait(encoding, SASS_TRAIT_NO_RESULT) ? FIELD_REDUCTION : FIELD_ATOMIC);
    if (has_trait(encoding, SASS_TRAIT_SWAP)) {
        instruction->sources[1] = register_at(encoding, FIELD_C, false);
        instruction->modifier = SASS_ATOMIC_SWAP;
        /* ATOMS.CAST tells whether it stored, not what was there. */
        if (instruction->address.space == SASS_SPACE_SHARED &&
            field(encoding, FIELD_SWAP_AND_STORE))
            instruction->operation = SASS_UNKNOWN;
        if (field(encoding, FIELD_FORM) == FORM_C_IMMEDIATE) { /* and tells it in a predicate */
            instruction->result = (struct sass_operand){0};
            instruction->flags[0] = predicate_at(encoding, FIELD_FIRST_FLAG, false);
        }
    } else if (field(encoding, FIELD_FORM) == FORM_C_UNIFORM) { /* an arrival or a count of lanes */
        instruction->sources[0] = (struct sass_operand){0};
        instruction->modifier = SASS_ATOMIC_OTHER;
    } else if (has_trait(encoding, SASS_TRAIT_REAL) ||
               instruction->modifier > SASS_ATOMIC_EXCHANGE ||
               (type > ATOMIC_TYPE_U64 && type != ATOMIC_TYPE_S64)) {
        instruction->modifier = SASS_ATOMIC_OTHER;
    }
}

void sass_decode_access(const struct encoding *encoding, struct sass_instruction *instruction)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 8, 16, 16};
    decode_address(encoding, instruction);
    if (instruction->operation != SASS_LOAD)
        instruction->sources[0] = register_at(encoding, FIELD_B, false);

    if (instruction->operation == SASS_ATOMIC) {
        decode_atomic(encoding, instruction);
    } else if (instruction->operation == SASS_LOAD || instruction->operation == SASS_STORE) {
        uint64_t type = field(encoding, FIELD_ACCESS_TYPE);
        enum sass_space space = instruction->address.space;
        instruction->size = sizes[type];
        instruction->is_signed = type == TYPE_S8 || type == TYPE_S16;
        instruction->coherent = (space == SASS_SPACE_GLOBAL || space == SASS_SPACE_GENERIC) &&
                                field(encoding, FIELD_ORDERING) >= FIRST_COHERENT_ORDERING;
        if (field(encoding, FIELD_OPERATION) == SASS_OPCODE_LDGMC) {
            instruction->size = type == ATOMIC_TYPE_U64 ? sizeof(uint64_t) : sizeof(uint32_t);
            instruction->is_signed = false;
            instruction->coherent = true;
        }
    } else {
        instruction->size = MBARRIER_SIZE;
        instruction->coherent = true;
    }
    instruction->result_words = (uint8_t)((instruction->size + 3) / 4);
}
