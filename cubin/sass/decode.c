#include "cubin/sass/decode.h"

#include <string.h>

#include "base/scope.h"
#include "cubin/sass/encoding.h"
#include "cubin/sass/step.h"

enum {
    BRANCH_IF_DIVERGED = 2,
    TARGET_UNIT = 4,
    UNIFORM_OPERATIONS = 0x40, /* the third run of this many works on uniform registers */
};

static void decode_sources(const struct encoding *encoding, struct sass_instruction *instruction)
{
    enum form form = (enum form)field(encoding, FIELD_FORM);
    struct sass_operand first = register_at(encoding, FIELD_A, is_uniform(encoding));
    struct sass_operand flexible = flexible_source(encoding, form);
    struct sass_operand last = register_at(encoding, FIELD_C, is_uniform(encoding));
    enum sass_operation operation = instruction->operation;
    if (operation == SASS_ADD || operation == SASS_MULTIPLY_ADD || operation == SASS_SHIFT_ADD) {
        first.negated = field(encoding, FIELD_NEGATE_A);
        flexible.negated =
            form != FORM_B_IMMEDIATE && form != FORM_C_IMMEDIATE && field(encoding, FIELD_NEGATE_B);
        last.negated = operation != SASS_SHIFT_ADD && field(encoding, FIELD_NEGATE_C);
    }
    unsigned inputs = encoding->row->inputs;
    bool flexible_is_last =
        (inputs & SASS_INPUT_C) &&
        (form == FORM_C_IMMEDIATE || form == FORM_C_CONSTANT || form == FORM_C_UNIFORM);
    struct sass_operand *next = instruction->sources;
    if (inputs & SASS_INPUT_A)
        *next++ = first;
    if (inputs & SASS_INPUT_B)
        *next++ = flexible_is_last ? last : flexible;
    if (inputs & SASS_INPUT_C)
        *next = flexible_is_last ? flexible : last;
}

static void decode_barrier(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t form = field(encoding, FIELD_FORM);
    struct sass_operand held = register_at(encoding, FIELD_B, false);
    instruction->packed = form == FORM_REGISTERS;
    instruction->deferred = field(encoding, FIELD_BARRIER_DEFERRED);
    instruction->sources[0] = instruction->packed || form == FORM_C_IMMEDIATE
                                  ? held
                                  : immediate(field(encoding, FIELD_BARRIER_ID));
    instruction->sources[1] = instruction->packed || form == FORM_B_IMMEDIATE
                                  ? held
                                  : immediate(field(encoding, FIELD_BARRIER_COUNT));
    instruction->modifier = (uint32_t)field(encoding, FIELD_BARRIER_MODE);
    if (instruction->modifier == SASS_BARRIER_REDUCE) {
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
        instruction->result = slot_operand(SASS_SLOT_BARRIER_RESULT);
    }
}

static void decode_jump(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t form = field(encoding, FIELD_FORM);
    uint64_t distance = (uint64_t)signed_field(encoding, FIELD_TARGET);
    if (encoding->architecture >= SASS_HOPPER)
        distance = distance << 8 | field(encoding, FIELD_TARGET_LOW);
    bool absolute =
        has_trait(encoding, SASS_TRAIT_ABSOLUTE) ||
        (instruction->operation == SASS_RETURN && field(encoding, FIELD_RETURN_ABSOLUTE));
    instruction->target =
        distance * TARGET_UNIT + (absolute ? 0 : instruction->pc + SASS_INSTRUCTION_SIZE);
    instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);

    if (has_trait(encoding, SASS_TRAIT_INDIRECT) || form == FORM_REGISTERS) {
        instruction->sources[0] =
            register_at(encoding, FIELD_A, field(encoding, FIELD_HAS_UNIFORM));
    } else if (instruction->operation != SASS_BRANCH) {
        return;
    } else if (form == FORM_C_IMMEDIATE) {
        instruction->conditions[1] = predicate_at(encoding, FIELD_BRANCH_UNIFORM_CONDITION, true);
    } else if (field(encoding, FIELD_BRANCH_MODE) == BRANCH_IF_DIVERGED) {
        /* It leads to a slower copy of the same code, so a converged warp stands for both. */
        instruction->conditions[1] = immediate(0);
    }
}

static void decode_modifiers(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t opcode = field(encoding, FIELD_OPERATION);
    uint64_t form = field(encoding, FIELD_FORM);
    switch (instruction->operation) {
    case SASS_READ_SPECIAL:
        instruction->modifier = (uint32_t)field(encoding, FIELD_SPECIAL);
        if (field(encoding, FIELD_WIDE))
            widen(instruction);
        break;
    case SASS_VOTE:
        instruction->modifier = (uint32_t)field(encoding, FIELD_VOTE_MODE);
        instruction->flags[0] = flag_at(encoding, FIELD_FIRST_FLAG);
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
        break;
    case SASS_SHUFFLE:
        instruction->modifier = (uint32_t)field(encoding, FIELD_SHUFFLE_MODE);
        instruction->sources[1] = form >= FORM_B_IMMEDIATE
                                      ? immediate(field(encoding, FIELD_SHUFFLE_LANE))
                                      : register_at(encoding, FIELD_B, false);
        break;
    case SASS_MATH:
        /* Compilers load constants with 0 * 0 + c, to spare the integer unit. */
        if ((opcode == SASS_OPCODE_HFMA2 || opcode == SASS_OPCODE_IADD) &&
            form == FORM_C_IMMEDIATE && field(encoding, FIELD_A) == ZERO_REGISTER) {
            instruction->operation = SASS_MOVE;
            instruction->sources[0] = instruction->sources[2];
        }
        break;
    case SASS_OPAQUE:
        if (opcode == SASS_OPCODE_B2R)
            instruction->sources[0] = slot_operand(SASS_SLOT_BARRIER_RESULT);
        break;
    case SASS_LOAD:
    case SASS_STORE:
    case SASS_ATOMIC:
    case SASS_MBARRIER_TEST:
    case SASS_MBARRIER_UPDATE:
        sass_decode_access(encoding, instruction);
        break;
    case SASS_BARRIER:
        decode_barrier(encoding, instruction);
        break;
    case SASS_WARP_BARRIER:
        instruction->sources[0] = form == FORM_REGISTERS
                                      ? register_at(encoding, FIELD_A, false)
                                      : flexible_source(encoding, (enum form)form);
        break;
    case SASS_WARPGROUP_WAIT:
        if (opcode == SASS_OPCODE_USETMAXREG)
            instruction->modifier = (uint32_t)field(encoding, FIELD_IMMEDIATE);
        break;
    case SASS_SLEEP:
        instruction->sources[0] = flexible_source(encoding, (enum form)form);
        break;
    case SASS_BRANCH:
    case SASS_CALL:
    case SASS_RETURN:
        decode_jump(encoding, instruction);
        break;
    case SASS_EXIT:
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
        break;
    default:
        sass_decode_arithmetic(encoding, instruction);
    }
}

void sass_decode(uint32_t architecture, uint64_t pc, const void *code,
                 struct sass_instruction *instruction)
{
    /* What most instructions write is the safest guess for one that is not in the table. */
    static const struct sass_row unknown = {.operation = SASS_UNKNOWN, .traits = SASS_TRAIT_FLAG};
    static const struct sass_row unknown_uniform = {.operation = SASS_UNKNOWN,
                                                    .traits = SASS_TRAIT_FLAG | SASS_TRAIT_UNIFORM};
    struct encoding encoding = {.architecture = architecture};
    memcpy(&encoding.bits, code, SASS_INSTRUCTION_SIZE);
    encoding.row = sass_row_for(architecture, (uint32_t)field(&encoding, FIELD_OPCODE));
    if (!encoding.row)
        encoding.row = field(&encoding, FIELD_OPERATION) / UNIFORM_OPERATIONS == 2
                           ? &unknown_uniform
                           : &unknown;

    *instruction = (struct sass_instruction){
        .pc = pc,
        .mnemonic = encoding.row->mnemonic,
        .operation = encoding.row->operation,
        .guard = condition_at(&encoding, FIELD_GUARD),
        .result_words = has_trait(&encoding, SASS_TRAIT_QUAD) ? 4 : 1,
        .stall = (uint8_t)field(&encoding, FIELD_STALL),
        .high = has_trait(&encoding, SASS_TRAIT_HIGH),
        .wide = has_trait(&encoding, SASS_TRAIT_WIDE),
    };
    if (instruction->wide && !instruction->high)
        widen(instruction);
    if (!has_trait(&encoding, SASS_TRAIT_NO_RESULT))
        instruction->result = register_at(&encoding, FIELD_RESULT, writes_uniform(&encoding));
    if (has_trait(&encoding, SASS_TRAIT_FLAG))
        instruction->flags[0] = condition_at(&encoding, FIELD_FIRST_FLAG);
    decode_sources(&encoding, instruction);
    decode_modifiers(&encoding, instruction);
    sass_decode_formula(&encoding, instruction);
}

void sass_mark_written(const struct sass_instruction *instruction, bool *written)
{
    const struct sass_operand *result = &instruction->result;
    for (unsigned i = 0; result->kind == SASS_OPERAND_SLOT && i < instruction->result_words; i++)
        written[MINIMUM(result->slot + i, SASS_SLOT_COUNT - 1U)] = true;
    for (size_t i = 0; i < COUNT_OF(instruction->flags); i++)
        if (instruction->flags[i].kind == SASS_OPERAND_SLOT)
            written[instruction->flags[i].slot] = true;
}

bool sass_supports(uint32_t architecture)
{
    return architecture >= SASS_AMPERE && architecture <= SASS_NEWEST;
}

enum sass_step sass_step_kind(uint32_t architecture, const void *code)
{
    struct sass_instruction instruction;
    sass_decode(architecture, 0, code, &instruction);
    switch (instruction.operation) {
    case SASS_BRANCH:
        return SASS_STEP_BRANCH;
    case SASS_CALL:
        return SASS_STEP_CALL;
    case SASS_RETURN:
        return SASS_STEP_RETURN;
    case SASS_EXIT:
        return SASS_STEP_EXIT;
    case SASS_CLUSTER_WAIT:
    case SASS_GRID_WAIT:
    case SASS_WARPGROUP_WAIT:
        return SASS_STEP_CLUSTER_BARRIER;
    case SASS_WARP_BARRIER:
    case SASS_RECONVERGE:
        return SASS_STEP_WARP_BARRIER;
    case SASS_TRAP:
        return SASS_STEP_TRAP;
    case SASS_MBARRIER_TEST:
        return SASS_STEP_MBARRIER;
    default:
        return sass_is_blocking_barrier(&instruction) ? SASS_STEP_BLOCK_BARRIER : SASS_STEP_PLAIN;
    }
}
