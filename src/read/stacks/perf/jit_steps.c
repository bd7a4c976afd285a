#include "read/stacks/perf/jit_steps.h"

enum { WORD = 8 };

typedef struct {
    hl_perf_code *code;
    hl_jit_table *table;
    const hl_perf_process *process;
    const hl_perf_record *record;
    hl_registers registers;
    uint64_t sp, fp;
    bool has_v8;
} sample;

/* 0 outside the copy of the stack. */
static uint64_t word_at(const sample *taken, uint64_t address)
{
    hl_str stack = taken->record->sample.stack;
    uint64_t offset = address - taken->sp;
    return stack.len >= WORD && offset <= stack.len - WORD ? hl_load_le64(stack.ptr + offset) : 0;
}

static hl_jit_kind kind_of(const sample *taken, uint32_t id)
{
    return id == HL_NONE ? HL_JIT_UNKNOWN : taken->table->codes.at[id].kind;
}

static bool is_generated(const sample *taken, const hl_mapping *mapping)
{
    return mapping && mapping->module != HL_NONE &&
           taken->code->modules.at[mapping->module].kind == HL_MODULE_JIT;
}

static uint32_t logged_at(const sample *taken, uint64_t address)
{
    return hl_jit_code_at(taken->table, taken->process->pid, address, (int64_t)taken->record->time);
}

/* V8's builtins are in its own file. It maps them a second time, near the generated code, and runs
 * both, but logs only one. */
static uint32_t builtin_at(const sample *taken, const hl_mapping *mapping, uint64_t address)
{
    uint64_t offset = address - mapping->start + mapping->offset;
    for (size_t i = 0; taken->has_v8 && i < taken->process->mappings.len; i++) {
        const hl_mapping *view = &taken->process->mappings.at[i];
        if (view->module != mapping->module || offset - view->offset >= view->end - view->start)
            continue;
        uint32_t id = logged_at(taken, view->start + offset - view->offset);
        if (kind_of(taken, id) == HL_JIT_V8_BUILTIN || kind_of(taken, id) == HL_JIT_V8_HANDLER)
            return id;
    }
    return HL_NONE;
}

/* `mapping` is the address's, or null. */
static uint32_t code_at(const sample *taken, const hl_mapping *mapping, uint64_t address)
{
    return !mapping || is_generated(taken, mapping) ? logged_at(taken, address)
                                                    : builtin_at(taken, mapping, address);
}

/* The logs are asked again at the end. */
static uint32_t unknown_code_at(const sample *taken, uint64_t address)
{
    uint32_t pid = taken->process->pid;
    uint32_t id = hl_jit_handle_get(taken->table, pid, HL_JIT_ADDRESS, address);
    if (id == HL_NONE) {
        id = hl_jit_add_code(taken->table,
                             (hl_jit_code){address, (int64_t)taken->record->time, .pid = pid});
        hl_jit_handle_set(taken->table, pid, HL_JIT_ADDRESS, address, id);
    }
    return id;
}

/* A frame of HotSpot's interpreter has its method three words below the frame pointer. Seven to
 * nine words below, by version and processor, is the address of the bytecode that made its last
 * call. The innermost frame has its current bytecode in a register. */
static void find_java_bytecode(const sample *taken, hl_call call, uint64_t *place)
{
    enum { METHOD_SLOT = 3, FIRST_SLOT = 7, LAST_SLOT = 9, X86_R13 = 13, ARM_X22 = 22 };
    uint64_t method = word_at(taken, call.frame_pointer - (uint64_t)METHOD_SLOT * WORD);
    uint32_t id = hl_jit_handle_get(taken->table, taken->process->pid, HL_JIT_METHOD, method);
    if (id == HL_NONE)
        return;
    const hl_jit_code *bytecodes = &taken->table->codes.at[id];
    unsigned current = taken->code->origin.cpu == HL_CPU_X86_64 ? X86_R13 : ARM_X22;
    uint64_t at = call.is_return ? 0 : taken->registers.values[current];
    for (uint64_t slot = FIRST_SLOT; slot <= LAST_SLOT && at - bytecodes->start >= bytecodes->size;
         slot++)
        at = word_at(taken, call.frame_pointer - slot * WORD);
    uint64_t index = at - bytecodes->start;
    *place = hl_jit_place(id, index < bytecodes->size ? index : HL_NONE);
}

/* A frame of V8's interpreter has its array of bytecodes four words below the frame pointer. In the
 * upper half of the next word is the offset in that array of its last call. The innermost frame has
 * its current offset in a register. Arrays move, so their header's size is learnt from one that is
 * still where it was logged. */
static void find_script_bytecode(const sample *taken, uint32_t function, hl_call call,
                                 uint64_t *place)
{
    enum { ARRAY_SLOT = 4, OFFSET_SLOT = 5, LARGEST_HEADER = 128, X86_R9 = 9 };
    hl_jit_table *table = taken->table;
    uint32_t pid = taken->process->pid;
    uint32_t id = hl_jit_handle_get(table, pid, HL_JIT_FUNCTION, function);
    uint64_t saved = word_at(taken, call.frame_pointer - (uint64_t)OFFSET_SLOT * WORD);
    if (id == HL_NONE || (uint32_t)saved != 0) /* A frame of the baseline compiler's code. */
        return;
    const hl_jit_code *bytecodes = &table->codes.at[id];
    uint64_t array = word_at(taken, call.frame_pointer - (uint64_t)ARRAY_SLOT * WORD);
    if (bytecodes->start - array < LARGEST_HEADER)
        hl_jit_handle_set(table, pid, HL_JIT_HEADER, 0, (uint32_t)(bytecodes->start - array));
    uint64_t offset = (call.is_return ? saved >> 32 : taken->registers.values[X86_R9]) -
                      hl_jit_handle_get(table, pid, HL_JIT_HEADER, 0);
    if (offset < bytecodes->size)
        *place = hl_jit_place(id, offset);
}

/* `call` has a frame pointer of 0 where none is known. */
static hl_perf_step placed(const sample *taken, hl_perf_step step, hl_call call)
{
    uint64_t address = step.address - (step.flags & HL_SITE_RETURN);
    const hl_mapping *mapping = hl_perf_mapping_at(taken->process, address);
    uint32_t id = code_at(taken, mapping, address);
    if (id == HL_NONE && is_generated(taken, mapping))
        id = unknown_code_at(taken, address);
    if (id == HL_NONE)
        return step;
    hl_jit_kind kind = kind_of(taken, id);
    const hl_jit_code *code = &taken->table->codes.at[id];
    uint64_t place = hl_jit_place(id, code->positions.len ? address - code->start : 0);
    if (kind == HL_JIT_JVM_INTERPRETER)
        find_java_bytecode(taken, call, &place);
    else if (kind == HL_JIT_V8_FUNCTION && code->positions.len == 0)
        find_script_bytecode(taken, code->function, call, &place);
    return (hl_perf_step){place, HL_PERF_IN_LOGGED_CODE};
}

static bool is_function(hl_jit_kind kind)
{
    return kind != HL_JIT_V8_BUILTIN && kind != HL_JIT_V8_HANDLER && kind != HL_JIT_V8_OTHER &&
           kind != HL_JIT_JVM_STUB;
}

/* Following frame pointers skips the caller of innermost code that has no frame, as most bytecode
 * handlers and stubs have none. On x86-64 its return address is then on top of the stack, or under
 * the frame pointer that was just pushed. Returns that address, or 0. */
static uint64_t skipped_caller(const sample *taken, hl_jit_kind innermost)
{
    if (taken->code->origin.cpu != HL_CPU_X86_64 || innermost == HL_JIT_UNKNOWN)
        return 0;
    uint64_t top = word_at(taken, taken->sp);
    bool in_prologue = top == taken->fp && taken->sp != taken->fp;
    uint64_t address = in_prologue ? word_at(taken, taken->sp + WORD) : top;
    uint32_t caller = code_at(taken, hl_perf_mapping_at(taken->process, address - 1), address - 1);
    /* In a function's own frame, the top may hold the address of a call that is long over. */
    if (caller == HL_NONE || (is_function(innermost) && !in_prologue))
        return 0;
    /* Below its frame pointer, a stub of V8 has a small number where JavaScript has an address. */
    const uint64_t largest_marker = 0xff;
    bool is_stubs_frame = word_at(taken, taken->fp - WORD) - 1 < largest_marker;
    return kind_of(taken, caller) == HL_JIT_V8_FUNCTION && is_stubs_frame ? 0 : address;
}

/* `at` is the innermost of the user's steps, which is a place. */
static void mend_innermost(const sample *taken, hl_perf_steps *steps, size_t at)
{
    hl_jit_kind kind = kind_of(taken, (uint32_t)(steps->at[at].address >> 32));
    uint64_t caller = skipped_caller(taken, kind);
    if (caller) {
        HL_PUSH(*steps, (hl_perf_step){0});
        memmove(steps->at + at + 1, steps->at + at, (steps->len - at - 1) * sizeof *steps->at);
        steps->at[at + 1] =
            placed(taken, (hl_perf_step){caller, HL_PERF_IN_USER, HL_SITE_RETURN},
                   (hl_call){caller, kind != HL_JIT_V8_HANDLER, .frame_pointer = taken->fp});
    }
}

/* To interpret a function is that function's own time, as it is in the JVM. */
static void drop_handlers(const sample *taken, hl_perf_steps *steps)
{
    size_t kept = 0;
    for (size_t i = 0; i < steps->len; i++)
        if (steps->at[i].mode != HL_PERF_IN_LOGGED_CODE || i + 1 == steps->len ||
            kind_of(taken, (uint32_t)(steps->at[i].address >> 32)) != HL_JIT_V8_HANDLER)
            steps->at[kept++] = steps->at[i];
    steps->len = kept;
}

void hl_perf_place_jit_steps(hl_perf_stacks *stacks, hl_perf_code *code,
                             const hl_perf_process *process, const hl_perf_record *record)
{
    bool has_v8 = hl_jit_logs_cover(&code->jit_logs, process->pid, HL_JIT_OF_V8);
    hl_cpu cpu = code->origin.cpu;
    sample taken = {code, &code->jit_logs.table, process, record, .has_v8 = has_v8};
    bool was_unwound = record->sample.stack.len && hl_perf_registers(record, cpu, &taken.registers);
    taken.sp = taken.registers.values[hl_stack_pointer_of(cpu)];
    taken.fp = taken.registers.values[hl_frame_pointer_of(cpu)];

    hl_perf_steps *steps = &stacks->steps;
    size_t first_call = steps->len - (was_unwound ? stacks->calls.len : 0);
    for (size_t i = 0; i < steps->len; i++)
        if (steps->at[i].mode == HL_PERF_IN_USER)
            steps->at[i] = placed(&taken, steps->at[i],
                                  i < first_call ? (hl_call){0} : stacks->calls.at[i - first_call]);
    if (first_call < steps->len && !stacks->calls.at[0].is_return &&
        steps->at[first_call].mode == HL_PERF_IN_LOGGED_CODE)
        mend_innermost(&taken, steps, first_call);
    drop_handlers(&taken, steps);
}
