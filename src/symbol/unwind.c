#include "symbol/unwind.h"

#include "base/word.h"

enum { WORD = 8, DEEPEST = 8192, OPERANDS = 8 };

typedef enum {
    STEPPED,
    ENDED,       /* At the thread's first function, or with no way to go on. */
    BEYOND_COPY, /* The caller's address lies in the part of the stack that was not copied. */
} outcome;

typedef struct {
    const hl_unwind_request *request;
    unsigned sp, fp;
    uint64_t stack_start;
    hl_registers now;
    bool is_return;
} walker;

static bool load(const walker *walk, uint64_t address, uint64_t *value)
{
    hl_str stack = walk->request->stack;
    uint64_t offset = address - walk->stack_start;
    if (stack.len < WORD || offset > stack.len - WORD)
        return false;
    *value = hl_load_le64(stack.ptr + offset);
    return true;
}

static bool knows(const walker *walk, unsigned number)
{
    return walk->now.known >> number & 1;
}

static uint64_t combine(hl_cfi_opcode code, uint64_t a, uint64_t b)
{
    switch (code) {
    case HL_OP_ADD:
        return a + b;
    case HL_OP_SUBTRACT:
        return a - b;
    case HL_OP_MULTIPLY:
        return a * b;
    case HL_OP_AND:
        return a & b;
    case HL_OP_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    default:
        return (int64_t)a >= (int64_t)b;
    }
}

static bool operand_of(const walker *walk, const hl_cfi_op *op, uint64_t cfa, uint64_t *value)
{
    *value = (uint64_t)op->number;
    if (op->code == HL_OP_CFA)
        *value += cfa;
    else if (op->code == HL_OP_REGISTER)
        *value += walk->now.values[op->source];
    return op->code != HL_OP_REGISTER || knows(walk, op->source);
}

static bool evaluate(const walker *walk, const hl_cfi_op *ops, size_t count, uint64_t cfa,
                     uint64_t *result)
{
    uint64_t stack[OPERANDS];
    size_t depth = 0;
    HL_EACH_OF (const hl_cfi_op, op, ops, count) {
        if (op->code <= HL_OP_NUMBER) {
            if (depth == OPERANDS || !operand_of(walk, op, cfa, &stack[depth++]))
                return false;
        } else if (depth < (op->code >= HL_OP_ADD ? 2U : 1U)) {
            return false;
        } else if (op->code == HL_OP_LOAD) {
            if (!load(walk, stack[depth - 1], &stack[depth - 1]))
                return false;
        } else {
            depth--;
            if (op->code != HL_OP_DROP)
                stack[depth - 1] = combine(op->code, stack[depth - 1], stack[depth]);
        }
    }
    *result = depth ? stack[depth - 1] : 0;
    return depth > 0;
}

static bool find_cfa(const walker *walk, const hl_cfi_rule *rule, uint64_t *cfa)
{
    if (rule->cfa_ops)
        return evaluate(walk, rule->cfa_ops, rule->cfa_op_count, 0, cfa);
    *cfa = walk->now.values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    return knows(walk, rule->cfa_register);
}

static bool follow_recipe(const walker *walk, const hl_cfi_recipe *recipe, uint64_t cfa,
                          uint64_t *value)
{
    if (recipe->ops)
        return evaluate(walk, recipe->ops, recipe->op_count, cfa, value);
    uint64_t slot = cfa + (uint64_t)recipe->offset;
    if (slot >= walk->stack_start)
        return load(walk, slot, value);
    /* GCC goes on naming the slot of a register that an epilogue has already popped. */
    *value = walk->now.values[recipe->target];
    return knows(walk, recipe->target);
}

static void arrive(walker *walk, uint64_t pc, bool is_return)
{
    /* Arm signs return addresses in their top bits. */
    walk->now.pc = walk->request->cpu == HL_CPU_ARM64 ? pc & (((uint64_t)1 << 48) - 1) : pc;
    walk->is_return = is_return;
}

static outcome step_by_rule(walker *walk, const hl_cfi_rule *rule)
{
    uint64_t cfa;
    if (rule->is_outermost || !find_cfa(walk, rule, &cfa))
        return ENDED;
    /* Only a function that has called nothing can have left the stack pointer where it was. */
    if (!rule->is_signal && cfa < walk->now.values[walk->sp] + walk->is_return)
        return ENDED;
    uint64_t values[HL_REGISTER_COUNT];
    uint32_t known = walk->now.known;
    for (size_t i = 0; i < rule->recipe_count; i++) {
        uint32_t bit = (uint32_t)1 << rule->recipes[i].target;
        values[i] = 0;
        known =
            follow_recipe(walk, &rule->recipes[i], cfa, &values[i]) ? known | bit : known & ~bit;
    }
    if (!(known >> rule->return_register & 1))
        return BEYOND_COPY;
    walk->now.known = known;
    walk->now.values[walk->sp] = cfa;
    for (size_t i = 0; i < rule->recipe_count; i++)
        walk->now.values[rule->recipes[i].target] = values[i];
    arrive(walk, walk->now.values[rule->return_register], !rule->is_signal);
    return STEPPED;
}

/* A frame pointer points at the caller's frame pointer, which the return address follows. */
static outcome step_by_frame_pointer(walker *walk)
{
    uint64_t *values = walk->now.values;
    uint64_t frame = values[walk->fp];
    uint64_t pc;
    uint64_t outer;
    if (!knows(walk, walk->fp) || frame == 0 || frame % WORD)
        return ENDED;
    if (frame < values[walk->sp] || !load(walk, frame, &outer) || !load(walk, frame + WORD, &pc))
        return BEYOND_COPY;
    values[walk->fp] = outer;
    values[walk->sp] = frame + 2 * WORD;
    arrive(walk, pc, true);
    return STEPPED;
}

/* Go keeps frame pointers, which follow it from stack to stack. Its rules are needed only in a
 * function that has not set one up. */
static bool trusts_rule(const walker *walk, const hl_cfi_rule *rule)
{
    if (!rule || !rule->is_go)
        return rule != NULL;
    if (walk->request->cpu != HL_CPU_X86_64)
        return !walk->is_return && rule->cfa_offset == 0;
    uint64_t own_frame = walk->now.values[walk->sp] + (uint64_t)rule->cfa_offset - 2 * WORD;
    return !walk->is_return && walk->now.values[walk->fp] != own_frame;
}

static bool keeps_frame_pointer(const walker *walk, const hl_cfi_rule *rule)
{
    /* On Arm it is part of the calling convention, whatever the rule counts from. */
    return walk->request->cpu == HL_CPU_ARM64 || (!rule->cfa_ops && rule->cfa_register == walk->fp);
}

/* Appends the rest of the chain, and says whether the walk had reached one of its links. Links are
 * told by their place on the stack, since recursion repeats addresses. */
static bool join_chain(const walker *walk, hl_calls *out)
{
    const hl_unwind_request *request = walk->request;
    size_t count = request->chain.len / WORD;
    size_t next = 1;
    for (uint64_t frame = request->registers.values[walk->fp]; frame != walk->now.values[walk->fp];
         next++)
        if (next >= count || !load(walk, frame, &frame))
            return false;
    for (size_t i = next; i < count; i++) {
        hl_call call = {hl_load_le64(request->chain.ptr + i * WORD), true};
        const hl_cfi_rule *rule;
        if (!request->find_code(request->context, call, &rule))
            return i > next;
        HL_PUSH(*out, call);
    }
    return next < count;
}

/* Code that keeps no frame pointer leaves any value in that register. */
static bool frame_pointer_is_on_stack(const walker *walk)
{
    const uint64_t largest_frame = 1 << 20;
    uint64_t frame = walk->now.values[walk->fp];
    return frame % WORD == 0 && frame - walk->now.values[walk->sp] < largest_frame;
}

static hl_unwound cause_of_end(const walker *walk, const hl_cfi_rule *rule, outcome step)
{
    /* A thread's first function leaves zero there. */
    bool leads_away = walk->now.values[walk->fp] && !frame_pointer_is_on_stack(walk);
    if (!rule && leads_away)
        return HL_UNWOUND_DEAD_END;
    if (step == ENDED)
        return HL_UNWOUND_WHOLE;
    return rule && rule->is_go && leads_away ? HL_UNWOUND_TO_GO : HL_UNWOUND_BEYOND_COPY;
}

hl_unwound hl_unwind(const hl_unwind_request *request, hl_calls *out)
{
    walker walk = {request, hl_stack_pointer_of(request->cpu), hl_frame_pointer_of(request->cpu),
                   .now = request->registers};
    walk.stack_start = walk.now.values[walk.sp];
    const hl_cfi_rule *rule = NULL;
    for (size_t depth = 0; depth < DEEPEST; depth++) {
        uint64_t word = (walk.now.values[walk.sp] - walk.stack_start) / WORD + 1;
        hl_call call = {walk.now.pc, walk.is_return, word <= UINT16_MAX ? (uint16_t)word : 0,
                        walk.now.values[walk.fp]};
        bool came_by_rule = rule != NULL;
        rule = NULL;
        if (!request->find_code(request->context, call, &rule) && depth)
            return came_by_rule || call.address == 0 ? HL_UNWOUND_WHOLE : HL_UNWOUND_DEAD_END;
        HL_PUSH(*out, call);
        bool by_rule = trusts_rule(&walk, rule);
        outcome step = by_rule ? step_by_rule(&walk, rule) : step_by_frame_pointer(&walk);
        if (step == STEPPED)
            continue;
        if (step == BEYOND_COPY && (!by_rule || keeps_frame_pointer(&walk, rule)) &&
            join_chain(&walk, out))
            return HL_UNWOUND_BY_CHAIN;
        return cause_of_end(&walk, rule, step);
    }
    return HL_UNWOUND_BEYOND_COPY;
}
