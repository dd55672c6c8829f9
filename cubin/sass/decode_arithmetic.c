#include "cubin/sass/encoding.h"

static void decode_move(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t operation = field(encoding, FIELD_OPERATION);
    uint64_t form = field(encoding, FIELD_FORM);
    if (operation == SASS_OPCODE_LEPC) {
        uint64_t offset = SASS_INSTRUCTION_SIZE + (uint64_t)signed_field(encoding, FIELD_PC_OFFSET);
        instruction->sources[0] =
            immediate(instruction->pc + (form == FORM_REGISTERS ? 0 : offset));
    } else if (operation == SASS_OPCODE_R2UR) {
        instruction->flags[0] = predicate_at(encoding, FIELD_FIRST_FLAG, false);
    } else if (form == FORM_C_IMMEDIATE) {
        instruction->sources[0] = immediate(field(encoding, FIELD_WIDE_IMMEDIATE));
        widen(instruction);
    } else if (field(encoding, FIELD_WIDE)) {
        widen(instruction);
    }
}

static void decode_carries(const struct encoding *encoding, struct sass_instruction *instruction)
{
    instruction->flags[0] = flag_at(encoding, FIELD_FIRST_FLAG);
    instruction->extended = field(encoding, FIELD_CARRY_IN);
    if (instruction->extended)
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
}

static void decode_add(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t operation = field(encoding, FIELD_OPERATION);
    if (operation == SASS_OPCODE_VIADD) {
        if (field(encoding, FIELD_VECTOR_FORMAT))
            instruction->operation = SASS_OPAQUE;
        return;
    }
    decode_carries(encoding, instruction);
    if (operation == SASS_OPCODE_IADD) {
        if (field(encoding, FIELD_WIDE_ADD))
            widen(instruction);
        return;
    }
    instruction->flags[1] = flag_at(encoding, FIELD_SECOND_FLAG);
    if (instruction->extended)
        instruction->conditions[1] = condition_at(encoding, FIELD_SECOND_CONDITION);
}

static void decode_compare(const struct encoding *encoding, struct sass_instruction *instruction)
{
    instruction->flags[0] = flag_at(encoding, FIELD_FIRST_FLAG);
    instruction->flags[1] = flag_at(encoding, FIELD_SECOND_FLAG);
    instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
    instruction->combination = (enum sass_combination)field(encoding, FIELD_COMBINATION);
    if (instruction->operation == SASS_COMPARE_REAL) {
        instruction->modifier = (uint32_t)field(encoding, FIELD_REAL_RELATION);
        if (field(encoding, FIELD_REAL_SIGNS))
            instruction->operation = SASS_OPAQUE;
        return;
    }
    instruction->modifier = (uint32_t)field(encoding, FIELD_RELATION);
    instruction->is_signed = field(encoding, FIELD_SIGNED);
    instruction->wide = field(encoding, FIELD_WIDE);
    instruction->extended = field(encoding, FIELD_COMPARE_EXTENDED);
    if (instruction->extended)
        instruction->conditions[1] = condition_at(encoding, FIELD_THIRD_CONDITION);
}

static void decode_predicate_logic(const struct encoding *encoding,
                                   struct sass_instruction *instruction)
{
    instruction->flags[0] = flag_at(encoding, FIELD_FIRST_FLAG);
    instruction->flags[1] = flag_at(encoding, FIELD_SECOND_FLAG);
    instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
    instruction->conditions[1] = condition_at(encoding, FIELD_SECOND_CONDITION);
    instruction->conditions[2] =
        predicate_at(encoding, FIELD_THIRD_CONDITION,
                     is_uniform(encoding) || field(encoding, FIELD_THIRD_IS_UNIFORM));
    instruction->modifier =
        (uint32_t)(field(encoding, FIELD_TABLE_LOW) | field(encoding, FIELD_TABLE_HIGH) << 3 |
                   field(encoding, FIELD_SECOND_TABLE) << 8);
}

void sass_decode_arithmetic(const struct encoding *encoding, struct sass_instruction *instruction)
{
    uint64_t form = field(encoding, FIELD_FORM);
    switch (instruction->operation) {
    case SASS_MOVE:
        decode_move(encoding, instruction);
        break;
    case SASS_ADD:
        decode_add(encoding, instruction);
        break;
    case SASS_MULTIPLY_ADD:
        decode_carries(encoding, instruction);
        instruction->is_signed = field(encoding, FIELD_SIGNED);
        break;
    case SASS_SHIFT_ADD:
        decode_carries(encoding, instruction);
        instruction->is_signed = field(encoding, FIELD_SIGNED);
        instruction->high = field(encoding, FIELD_HIGH);
        instruction->modifier = (uint32_t)field(encoding, FIELD_SCALE);
        if (!instruction->high || instruction->is_signed)
            instruction->sources[2] = (struct sass_operand){0};
        break;
    case SASS_LOGIC:
        instruction->modifier = (uint32_t)field(encoding, FIELD_TRUTH_TABLE);
        instruction->flags[0] = flag_at(encoding, FIELD_FIRST_FLAG);
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
        instruction->combination = field(encoding, FIELD_HIGH) ? SASS_COMBINE_AND : SASS_COMBINE_OR;
        break;
    case SASS_SHIFT:
        instruction->is_signed = !field(encoding, FIELD_SHIFT_UNSIGNED);
        instruction->wide = !field(encoding, FIELD_SHIFT_NARROW);
        instruction->wraps = field(encoding, FIELD_SHIFT_WRAPS);
        instruction->rightward = field(encoding, FIELD_SHIFT_RIGHT);
        instruction->high = field(encoding, FIELD_HIGH);
        break;
    case SASS_SELECT:
        instruction->conditions[0] = condition_at(encoding, FIELD_FIRST_CONDITION);
        if (form == FORM_C_IMMEDIATE || form == FORM_C_CONSTANT) { /* SEL.64 */
            instruction->operation = SASS_OPAQUE;
            instruction->sources[1] = (struct sass_operand){0};
            widen(instruction);
        }
        break;
    case SASS_PERMUTE:
        if (field(encoding, FIELD_PERMUTE_MODE))
            instruction->operation = SASS_OPAQUE;
        break;
    case SASS_HIGHEST_BIT:
        if (field(encoding, FIELD_BIT_SEARCH_MODE))
            instruction->operation = SASS_OPAQUE;
        break;
    case SASS_COMPARE:
    case SASS_COMPARE_REAL:
        decode_compare(encoding, instruction);
        break;
    case SASS_PREDICATE_LOGIC:
        decode_predicate_logic(encoding, instruction);
        break;
    case SASS_PACK_PREDICATES:
    case SASS_UNPACK_PREDICATES:
        instruction->modifier = (uint32_t)field(encoding, FIELD_PREDICATE_BYTE) * 8;
        break;
    default:
        break;
    }
}
