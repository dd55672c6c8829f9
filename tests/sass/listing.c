/* The decoder against nvdisasm, instruction by instruction. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <ctype.h>
#include <inttypes.h>

#include "cubin/sass/decode.h"
#include "tests/support/cubin_fixture.h"

#ifdef NVDISASM

struct line {
    uint32_t architecture;
    char guard[8];
    char name[96]; /* with its modifiers, and a dot after the last */
    char operands[256];
    struct sass_instruction decoded;
};

#define expect(line, condition)                                                                    \
    cr_expect(condition, "sm_%u %#" PRIx64 " %s %s: %s", (line)->architecture, (line)->decoded.pc, \
              (line)->name, (line)->operands, #condition)

static bool has(const struct line *line, const char *modifier)
{
    char dotted[32];
    snprintf(dotted, sizeof dotted, ".%s.", modifier);
    return strstr(line->name, dotted);
}

/* The slot of a register named at `text`; -1 for anything else. */
static int slot_named(const char *text)
{
    bool uniform = *text == 'U';
    text += uniform;
    if (!*text || !strchr("RP", *text) || !isdigit((unsigned char)text[1]))
        return -1;
    int base = uniform ? SASS_SLOT_UNIFORM : SASS_SLOT_REGISTER;
    if (*text == 'P')
        base = uniform ? SASS_SLOT_UNIFORM_PREDICATE : SASS_SLOT_PREDICATE;
    return base + (int)strtol(text + 1, NULL, 10);
}

static size_t list_operands(const struct sass_instruction *decoded, struct sass_operand *all)
{
    const struct sass_operand operands[] = {
        decoded->result,        decoded->flags[0],        decoded->flags[1],
        decoded->sources[0],    decoded->sources[1],      decoded->sources[2],
        decoded->conditions[0], decoded->conditions[1],   decoded->conditions[2],
        decoded->address.base,  decoded->address.uniform,
    };
    memcpy(all, operands, sizeof operands);
    return COUNT_OF(operands);
}

static bool uses_slot(const struct line *line, int slot, bool negated)
{
    struct sass_operand all[16];
    for (size_t i = list_operands(&line->decoded, all); i-- > 0;)
        if (all[i].kind == SASS_OPERAND_SLOT && all[i].slot == slot && all[i].negated == negated)
            return true;
    return false;
}

static bool uses_number(const struct line *line, int64_t number)
{
    const struct sass_instruction *decoded = &line->decoded;
    struct sass_operand all[16];
    for (size_t i = list_operands(decoded, all); i-- > 0;)
        if (all[i].kind >= SASS_OPERAND_IMMEDIATE &&
            ((uint32_t)all[i].value == (uint32_t)number ||
             (all[i].kind == SASS_OPERAND_CONSTANT && all[i].value >> 32 == (uint64_t)number)))
            return true;
    return number == 0 || (int32_t)decoded->address.offset == number ||
           decoded->address.offset >> 32 == number || (decoded->modifier & UINT8_MAX) == number ||
           decoded->modifier >> 8 == number;
}

/* Every register and number that nvdisasm shows is in the decoded operands, and no other register.
 */
static void check_operands(const struct line *line)
{
    bool listed[SASS_SLOT_COUNT] = {[SASS_SLOT_BARRIER_RESULT] = true};
    const char *text = line->operands;
    for (const char *at = text; *at && *at != '`' && *at != '(' && *at != '@'; at++) {
        char before = at == text ? (char)' ' : at[-1];
        if (isalnum((unsigned char)before) || before == '_' ||
            (at >= text + 5 && !strncmp(at - 5, "desc[", 5)))
            continue;
        int slot = slot_named(at);
        if (slot >= 0) {
            listed[slot] = true;
            expect(line, uses_slot(line, slot, strchr("-~!", before)));
        } else if (!strncmp(at, "0x", 2) && line->decoded.operation < SASS_BRANCH) {
            int64_t number = (int64_t)strtoull(at, NULL, 16);
            expect(line, uses_number(line, before == '-' ? -number : number));
        }
    }
    struct sass_operand all[16];
    for (size_t i = list_operands(&line->decoded, all); i-- > 0;)
        expect(line, all[i].kind != SASS_OPERAND_SLOT || listed[all[i].slot]);
}

static void check_access(const struct line *line)
{
    static const char *const atomics[] = {"ADD", "MIN", "MAX", "INC", "DEC",
                                          "AND", "OR",  "XOR", "EXCH"};
    const struct sass_instruction *decoded = &line->decoded;
    unsigned size = 4;
    if (has(line, "U8") || has(line, "S8"))
        size = 1;
    else if (has(line, "U16") || has(line, "S16"))
        size = 2;
    else if (has(line, "64") || has(line, "S64") || has(line, "F64"))
        size = 8;
    else if (has(line, "128"))
        size = 16;
    expect(line, decoded->size == size || decoded->modifier == SASS_ATOMIC_OTHER);
    expect(line, !strstr(line->operands, ".64") || decoded->address.wide_base);
    expect(line, (decoded->address.scale == 2) == (strstr(line->operands, ".X4") != NULL));
    if (decoded->operation != SASS_ATOMIC)
        expect(line, decoded->coherent == (has(line, "STRONG") || has(line, "MMIO")));
    else if (decoded->modifier < COUNT_OF(atomics))
        expect(line, has(line, atomics[decoded->modifier]));
    else
        expect(line, (decoded->modifier == SASS_ATOMIC_SWAP) == has(line, "CAS"));
}

static void check_modifiers(const struct line *line)
{
    static const char *const relations[] = {"F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"};
    static const char *const combinations[] = {"AND", "OR", "XOR", "?"};
    static const char *const barriers[] = {"SYNC", "ARV", "RED", "?"};
    const struct sass_instruction *decoded = &line->decoded;
    bool is_unsigned = has(line, "U32") || has(line, "U64");
    switch (decoded->operation) {
    case SASS_COMPARE:
        expect(line, has(line, relations[decoded->modifier]) &&
                         has(line, combinations[decoded->combination]));
        expect(line, decoded->is_signed == !is_unsigned && decoded->extended == has(line, "EX"));
        expect(line, decoded->wide == (has(line, "S64") || has(line, "U64")));
        break;
    case SASS_SHIFT:
        expect(line, decoded->rightward == has(line, "R") && decoded->high == has(line, "HI"));
        expect(line, decoded->is_signed == !is_unsigned && decoded->wraps == has(line, "W"));
        break;
    case SASS_MULTIPLY_ADD:
        expect(line, decoded->is_signed == !is_unsigned && decoded->extended == has(line, "X"));
        expect(line, decoded->wide == (has(line, "WIDE") || has(line, "HI")));
        break;
    case SASS_ADD:
    case SASS_SHIFT_ADD:
        expect(line, decoded->extended == has(line, "X") && decoded->high == has(line, "HI"));
        expect(line, decoded->wide == has(line, "64") && decoded->is_signed == has(line, "SX32"));
        break;
    case SASS_BARRIER:
        expect(line, has(line, barriers[decoded->modifier]));
        expect(line, decoded->deferred == has(line, "DEFER_BLOCKING"));
        break;
    case SASS_MBARRIER_TEST:
    case SASS_MBARRIER_UPDATE:
        expect(line, (decoded->operation == SASS_MBARRIER_TEST) == has(line, "PHASECHK"));
        break;
    case SASS_LOAD:
    case SASS_STORE:
    case SASS_ATOMIC:
        check_access(line);
        break;
    default:
        break;
    }
}

/* Of these, the analysis needs every operand. */
static bool is_modelled(const struct line *line)
{
    enum sass_operation operation = line->decoded.operation;
    if (operation == SASS_SHUFFLE || operation == SASS_COMPARE_REAL ||
        operation == SASS_RECONVERGE || operation == SASS_TRAP ||
        operation == SASS_WARPGROUP_WAIT || has(line, "DIV") || has(line, "CONV"))
        return false;
    return operation >= SASS_MOVE;
}

static void check_line(const struct line *line)
{
    const struct sass_instruction *decoded = &line->decoded;
    if (!decoded->mnemonic) {
        expect(line, !strncmp(line->name, "RPCMOV", strlen("RPCMOV")));
        return;
    }
    expect(line, !strncmp(line->name, decoded->mnemonic, strlen(decoded->mnemonic)));
    bool negated = line->guard[0] == '!';
    int guard = slot_named(line->guard + negated);
    if (guard >= 0)
        expect(line, decoded->guard.slot == guard && decoded->guard.negated == negated);
    else
        expect(line,
               decoded->guard.kind == SASS_OPERAND_IMMEDIATE && decoded->guard.value == !negated);
    if (decoded->result.kind == SASS_OPERAND_SLOT && decoded->result.slot < SASS_SLOT_PREDICATE) {
        char name[8];
        bool uniform = decoded->result.slot >= SASS_SLOT_UNIFORM;
        snprintf(name, sizeof name, "%sR%d", uniform ? "U" : "",
                 decoded->result.slot % SASS_SLOT_UNIFORM);
        expect(line, strstr(line->operands, name));
    }
    if (is_modelled(line))
        check_operands(line);
    check_modifiers(line);
}

/* AddressSanitizer's strstr() measures all of the text first, which here takes minutes. */
static const char *find_near(const char *text, const char *word)
{
    for (; *text; text++) {
        if (*text == *word && strncmp(text, word, strlen(word)) == 0)
            return text;
    }
    return NULL;
}

/* A label's address is that of the instruction after it. */
static void check_target(const struct line *line, const struct buffer *listing)
{
    const char *label = strstr(line->operands, "`(.L_x_");
    if (!label || line->decoded.operation < SASS_BRANCH)
        return;
    char definition[32];
    snprintf(definition, sizeof definition, "\n%.*s:", (int)strcspn(label + 2, ")"), label + 2);
    const char *found = memmem(buffer_text(listing), listing->size, definition, strlen(definition));
    cr_assert(found);
    expect(line, line->decoded.target == strtoull(find_near(found, "/*") + 2, NULL, 16));
}

/* An instruction reads: its offset in a comment, text up to ';', then two words in comments. */
static bool parse_line(const char *text, struct line *line)
{
    char *end;
    uint64_t pc = strtoull(text + 2, &end, 16);
    if (end == text + 2 || strncmp(end, "*/", 2) != 0)
        return false;
    text = end + 2 + strspn(end + 2, " ");
    if (*text == '@') {
        snprintf(line->guard, sizeof line->guard, "%.*s", (int)strcspn(text + 1, " "), text + 1);
        text += strcspn(text, " ") + 1;
    }
    int length = (int)strcspn(text, " ;");
    snprintf(line->name, sizeof line->name, "%.*s.", length, text);
    snprintf(line->operands, sizeof line->operands, "%.*s", (int)strcspn(text + length, ";"),
             text + length);
    uint64_t words[2];
    for (size_t i = 0; i < COUNT_OF(words); i++, text = end)
        words[i] = strtoull(find_near(text, "/* 0x") + 3, &end, 16);
    sass_decode(line->architecture, pc, words, &line->decoded);
    return true;
}

static void check_cubin(const char *name, uint32_t architecture)
{
    SCOPED(buffer_deinit) struct buffer listing = {0};
    char chunk[4096];
    snprintf(chunk, sizeof chunk, "'%s' -c -hex '%s/%s%u.cubin'", NVDISASM, CUBIN_FOLDER, name,
             architecture);
    FILE *output = popen(chunk, "r"); // NOLINT(cert-env33-c): the build's own paths
    cr_assert(output);
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, output)) > 0;)
        buffer_append(&listing, chunk, size);
    cr_assert_eq(pclose(output), 0);

    size_t checked = 0;
    for (const char *at = buffer_text(&listing); (at = find_near(at, " /*")); at++) {
        struct line line = {.architecture = architecture};
        if (!isxdigit((unsigned char)at[3]) || !parse_line(at + 1, &line))
            continue;
        check_line(&line);
        check_target(&line, &listing);
        checked++;
    }
    cr_assert_gt(checked, 200);
}

#else

static void check_cubin(const char *name, uint32_t architecture)
{
    cr_skip_test("checking %s%u needs nvdisasm", name, architecture);
}

#endif

ParameterizedTestParameters(listing, agrees_with_nvdisasm)
{
    static uint32_t architectures[] = {80, 90, 100, 120};
    return cr_make_param_array(uint32_t, architectures, COUNT_OF(architectures));
}

ParameterizedTest(uint32_t *architecture, listing, agrees_with_nvdisasm)
{
    check_cubin("polling", *architecture);
    check_cubin("barriers", *architecture);
    check_cubin("working", *architecture);
}

Test(listing, agrees_on_unoptimized_code)
{
    check_cubin("debug", 90);
}
