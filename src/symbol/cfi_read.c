#include "symbol/cfi_read.h"

enum { MOST_OPS = 32, X86_64_REGISTERS = 17 };

typedef struct {
    hl_cfi_op at[MOST_OPS + 1];
    uint8_t len;
} program;

static bool emit(program *out, hl_cfi_opcode code, uint64_t source, uint64_t number)
{
    if (out->len >= MOST_OPS || source >= HL_REGISTER_COUNT)
        return false;
    out->at[out->len++] = (hl_cfi_op){(int64_t)number, (uint8_t)code, (uint8_t)source};
    return true;
}

/* These are what compilers, the C library and hand-written assembly use for frames. */
static bool translate_op(const Dwarf_Op *op, program *out)
{
    static const uint8_t plain[][2] = {
        {DW_OP_call_frame_cfa, HL_OP_CFA},
        {DW_OP_deref, HL_OP_LOAD},
        {DW_OP_drop, HL_OP_DROP},
        {DW_OP_plus, HL_OP_ADD},
        {DW_OP_minus, HL_OP_SUBTRACT},
        {DW_OP_mul, HL_OP_MULTIPLY},
        {DW_OP_and, HL_OP_AND},
        {DW_OP_shl, HL_OP_SHIFT_LEFT},
        {DW_OP_ge, HL_OP_AT_LEAST},
    };
    unsigned atom = op->atom;
    for (size_t i = 0; i < HL_COUNT(plain); i++)
        if (atom == plain[i][0])
            return emit(out, plain[i][1], 0, 0);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return emit(out, HL_OP_NUMBER, 0, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return emit(out, HL_OP_NUMBER, 0, op->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return emit(out, HL_OP_REGISTER, atom - DW_OP_breg0, op->number);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return emit(out, HL_OP_REGISTER, op->number, atom == DW_OP_bregx ? op->number2 : 0);
    if (atom != DW_OP_plus_uconst || out->len == 0)
        return atom == DW_OP_stack_value;
    hl_cfi_op *last = &out->at[out->len - 1];
    if (last->code > HL_OP_NUMBER)
        return emit(out, HL_OP_NUMBER, 0, op->number) && emit(out, HL_OP_ADD, 0, 0);
    last->number = (int64_t)((uint64_t)last->number + op->number);
    return true;
}

static bool translate(const Dwarf_Op *ops, size_t count, program *out)
{
    out->len = 0;
    for (size_t i = 0; i < count; i++)
        if (!translate_op(&ops[i], out))
            return false;
    return out->len > 0;
}

static bool is_plain(const program *code, hl_cfi_opcode kind)
{
    return code->len == 1 && code->at[0].code == kind &&
           code->at[0].number == (int32_t)code->at[0].number;
}

static const hl_cfi_op *keep(const program *code, hl_arena *arena)
{
    return memcpy(HL_ARENA_NEW(arena, hl_cfi_op, code->len), code->at,
                  code->len * sizeof *code->at);
}

static bool read_cfa(Dwarf_Frame *frame, hl_arena *arena, hl_cfi_rule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    program code;
    if (hl_dw.dwarf_frame_cfa(frame, &ops, &count) != 0 || !translate(ops, count, &code))
        return false;
    if (is_plain(&code, HL_OP_REGISTER)) {
        rule->cfa_register = code.at[0].source;
        rule->cfa_offset = (int32_t)code.at[0].number;
    } else {
        rule->cfa_ops = keep(&code, arena);
        rule->cfa_op_count = code.len;
    }
    return true;
}

typedef enum { UNCHANGED, UNDEFINED, RECIPE } register_fate;

static register_fate read_register(Dwarf_Frame *frame, hl_cpu cpu, unsigned number, hl_arena *arena,
                                   hl_cfi_recipe *recipe)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (hl_dw.dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0)
        return UNDEFINED;
    if (count == 0)
        return ops ? UNDEFINED : UNCHANGED;
    program code;
    if (!translate(ops, count, &code))
        return UNDEFINED;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    *recipe = (hl_cfi_recipe){.target = (uint8_t)number};
    if (is_plain(&code, HL_OP_CFA)) {
        recipe->offset = (int32_t)code.at[0].number;
        if (!is_value)
            return RECIPE;
        if (number == hl_stack_pointer_of(cpu) && recipe->offset == 0)
            return UNCHANGED; /* Every step does that. */
    }
    if (!is_value)
        code.at[code.len++] = (hl_cfi_op){.code = HL_OP_LOAD};
    recipe->ops = keep(&code, arena);
    recipe->op_count = code.len;
    return RECIPE;
}

static hl_cfi_rule *rule_of(Dwarf_Frame *frame, hl_cpu cpu, hl_arena *arena)
{
    hl_cfi_rule head = {0};
    int return_register = hl_dw.dwarf_frame_info(frame, NULL, NULL, &head.is_signal);
    if (return_register < 0 || return_register >= HL_REGISTER_COUNT ||
        !read_cfa(frame, arena, &head))
        return NULL;
    head.return_register = (uint8_t)return_register;

    /* Only the return address is believed to be undefined: libdw says so of %rbx by mistake. */
    hl_cfi_recipe recipes[HL_REGISTER_COUNT];
    for (unsigned i = 0; i < (cpu == HL_CPU_X86_64 ? X86_64_REGISTERS : HL_REGISTER_COUNT); i++) {
        register_fate fate = read_register(frame, cpu, i, arena, &recipes[head.recipe_count]);
        if (fate == RECIPE)
            head.recipe_count++;
        head.is_outermost |= fate == UNDEFINED && i == head.return_register;
    }
    size_t size = head.recipe_count * sizeof *recipes;
    hl_cfi_rule *rule = hl_arena_alloc(arena, 1, sizeof head + size);
    *rule = head;
    memcpy(rule->recipes, recipes, size);
    return rule;
}

hl_cfi_rule *hl_cfi_read(Dwarf_CFI *table, hl_cpu cpu, uint64_t address, hl_arena *arena)
{
    Dwarf_Frame *frame;
    if (!table || hl_dw.dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    hl_cfi_rule *rule = rule_of(frame, cpu, arena);
    free(frame);
    return rule;
}
