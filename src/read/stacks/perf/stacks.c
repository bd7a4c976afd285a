#include "read/stacks/perf/stacks.h"

#include "read/stacks/perf/jit_steps.h"

enum { WORD = 8 };

typedef struct {
    hl_perf_code *code;
    const hl_perf_process *process;
    const hl_mapping *last_mapping; /* That was found, or null. */
    bool is_logged;                 /* A log names the code that the process generates. */
} address_space;

static hl_perf_step step_of_call(hl_call call)
{
    return (hl_perf_step){call.address, HL_PERF_IN_USER,
                          HL_SITE_UNWOUND | (call.is_return ? HL_SITE_RETURN : 0), call.stack_word};
}

/* Neighbouring frames are mostly in one mapping. */
static inline const hl_mapping *mapping_at(address_space *space, uint64_t address)
{
    const hl_mapping *last = space->last_mapping;
    if (!last || address - last->start >= last->end - last->start)
        space->last_mapping = hl_perf_mapping_at(space->process, address);
    return space->last_mapping;
}

/* A guest's or a hypervisor's addresses are in no module that is known here. */
static inline hl_site_key key_of(address_space *space, hl_perf_step step)
{
    switch (step.mode) {
    case HL_PERF_IN_USER:
        return hl_site_key_in(space->code, mapping_at(space, step.address), step.address,
                              step.flags);
    case HL_PERF_IN_KERNEL:
        return (hl_site_key){step.address, HL_MODULE_KERNEL};
    case HL_STEP_IN_PYTHON:
        return (hl_site_key){step.address, HL_MODULE_PYTHON};
    case HL_PERF_IN_LOGGED_CODE:
        return (hl_site_key){step.address, HL_MODULE_LOGGED};
    default:
        return (hl_site_key){0, HL_MODULE_NONE};
    }
}

static uint32_t site_of(address_space *space, hl_perf_step step)
{
    hl_site_key key = key_of(space, step);
    return hl_perf_site_in(space->code, key.module, key.offset, key.flags);
}

static const hl_perf_module *module_of(address_space *space, hl_call call)
{
    return &space->code->modules.at[key_of(space, step_of_call(call)).module];
}

static bool find_code(void *context, hl_call call, const hl_cfi_rule **rule)
{
    address_space *space = context;
    /* Generated code has no rules, and if a log names it, its address needs no site either. */
    if (space->is_logged && module_of(space, call)->kind == HL_MODULE_JIT) {
        *rule = NULL;
        return true;
    }
    uint32_t site = site_of(space, step_of_call(call));
    *rule = hl_perf_site_rule(space->code, site);
    /* The agent may not have told of a JIT's latest mapping yet. */
    return space->code->sites.at[site].module != HL_MODULE_NONE ||
           hl_jit_code_at(&space->code->jit_logs.table, space->process->pid, call.address, 0) !=
               HL_NONE;
}

/* With `up_to_user` it stops at the user's addresses, and returns them. */
static hl_str follow_chain(hl_str chain, bool up_to_user, hl_perf_steps *out)
{
    HL_RESERVE(*out, chain.len / WORD);
    hl_perf_step *next = out->at + out->len;
    hl_str rest = {0};
    uint8_t mode = HL_PERF_IN_USER;
    uint8_t flags = 0;
    for (size_t at = 0; at < chain.len; at += WORD) {
        uint64_t address = hl_load_le64(chain.ptr + at);
        if (address < HL_PERF_FIRST_MARK) {
            *next++ = (hl_perf_step){address, mode, flags};
            flags = HL_SITE_RETURN;
            continue;
        }
        bool is_user = address == HL_PERF_USER_MARK || address == HL_PERF_DEFERRED_MARK;
        if (is_user && up_to_user) {
            rest = hl_str_from(chain, at + WORD);
            break;
        }
        mode = is_user ? HL_PERF_IN_USER : address == HL_PERF_KERNEL_MARK ? HL_PERF_IN_KERNEL : 0;
        flags = 0;
    }
    out->len = (size_t)(next - out->at);
    return rest;
}

/* Where a binary is missing, its rules are too, and that has a warning of its own. */
static bool has_no_rules_to_miss(address_space *space, hl_call call)
{
    const hl_perf_module *module = module_of(space, call);
    return module->kind == HL_MODULE_JIT || module->binary;
}

static hl_unwound unwind(hl_perf_stacks *stacks, address_space *space, hl_unwind_request *request)
{
    request->find_code = find_code;
    request->context = space;
    stacks->calls.len = 0;
    hl_unwound end = hl_unwind(request, &stacks->calls);
    stacks->beyond_copy += end == HL_UNWOUND_BEYOND_COPY;
    stacks->in_goroutines += end == HL_UNWOUND_TO_GO;
    stacks->dead_ends +=
        end == HL_UNWOUND_DEAD_END && has_no_rules_to_miss(space, HL_LAST(stacks->calls));
    size_t kept = 0;
    for (size_t i = 0; i < stacks->calls.len; i++) {
        if (space->code->has_agent && module_of(space, stacks->calls.at[i])->is_agent)
            continue;
        HL_PUSH(stacks->steps, step_of_call(stacks->calls.at[i]));
        stacks->calls.at[kept++] = stacks->calls.at[i];
    }
    stacks->calls.len = kept;
    return end;
}

static void find_steps(hl_perf_stacks *stacks, address_space *space, const hl_perf_record *record)
{
    const hl_perf_sample *sample = &record->sample;
    hl_unwind_request request;
    request.cpu = space->code->origin.cpu;
    bool unwinds = sample->stack.len && hl_perf_registers(record, request.cpu, &request.registers);
    stacks->foreign += sample->stack.len && !unwinds;
    stacks->steps.len = 0;
    request.chain = follow_chain(sample->chain, unwinds, &stacks->steps);
    request.stack = sample->stack;
    size_t links = stacks->steps.len + request.chain.len / WORD;
    bool ends_with_chain = !unwinds || unwind(stacks, space, &request) == HL_UNWOUND_BY_CHAIN;
    stacks->at_chain_limit +=
        ends_with_chain && stacks->chain_limit && links >= stacks->chain_limit;
    if (stacks->steps.len == 0 && record->header.type == HL_PERF_SAMPLE &&
        (record->event->fields & HL_SAMPLE_IP))
        HL_PUSH(stacks->steps, (hl_perf_step){sample->ip, record->header.misc & HL_PERF_MODE_MASK});
    if (space->is_logged)
        hl_perf_place_jit_steps(stacks, space->code, space->process, record);
}

/* Under Python, the native frames that were out of reach are the interpreter's, and no loss. */
static void find_steps_with_python(hl_perf_stacks *stacks, address_space *space,
                                   const hl_perf_record *record)
{
    uint64_t beyond_copy = stacks->beyond_copy;
    uint64_t at_chain_limit = stacks->at_chain_limit;
    uint64_t dead_ends = stacks->dead_ends;
    find_steps(stacks, space, record);
    if (!hl_perf_python_merge(&stacks->python, space->code, space->process, record, &stacks->steps))
        return;
    stacks->beyond_copy = beyond_copy;
    stacks->at_chain_limit = at_chain_limit;
    stacks->dead_ends = dead_ends;
}

static bool is_same_step(const hl_perf_step *a, const hl_perf_step *b)
{
    return a->address == b->address && a->mode == b->mode && a->flags == b->flags;
}

/* Asking for all sites first overlaps the waits for them. */
static void find_sites(address_space *space, const hl_perf_step *steps, size_t count,
                       uint32_t *sites)
{
    enum { AT_ONCE = 32 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        hl_site_key keys[AT_ONCE];
        size_t some = HL_MIN(count - first, AT_ONCE);
        for (size_t i = 0; i < some; i++) {
            keys[i] = key_of(space, steps[first + i]);
            hl_perf_prefetch_site(space->code, keys[i]);
        }
        for (size_t i = 0; i < some; i++)
            sites[first + i] =
                hl_perf_site_in(space->code, keys[i].module, keys[i].offset, keys[i].flags);
    }
}

hl_perf_path hl_perf_path_of(hl_perf_stacks *stacks, hl_perf_code *code,
                             const hl_perf_process *process, const hl_perf_record *record)
{
    address_space space = {code, process};
    space.is_logged = hl_jit_logs_cover(&code->jit_logs, process->pid, HL_JIT_OF_V8) ||
                      hl_jit_logs_cover(&code->jit_logs, process->pid, HL_JIT_OF_JVM);
    if (code->origin.name)
        find_steps(stacks, &space, record);
    else
        find_steps_with_python(stacks, &space, record);
    const hl_perf_step *steps = stacks->steps.at;
    size_t left = stacks->steps.len;
    uint32_t slot = record->tid % HL_PERF_PATH_SLOTS;
    hl_perf_last_stack *last = &stacks->last[slot];
    size_t known = last->version == process->version ? last->steps.len : 0;
    size_t shared = 0;
    while (left && shared < known && is_same_step(&last->steps.at[shared], &steps[left - 1]))
        shared++, left--;

    last->version = process->version;
    last->steps.len = shared;
    HL_RESERVE(last->steps, left);
    for (size_t i = 0; i < left; i++)
        last->steps.at[shared + i] = steps[left - 1 - i];
    last->steps.len += left;
    HL_RESERVE(stacks->sites, left);
    find_sites(&space, last->steps.at + shared, left, stacks->sites.at);
    return (hl_perf_path){stacks->sites.at, (uint32_t)left, (uint32_t)shared, slot};
}

void hl_perf_stacks_free(hl_perf_stacks *stacks)
{
    for (size_t i = 0; i < HL_COUNT(stacks->last); i++)
        free(stacks->last[i].steps.at);
    free(stacks->steps.at);
    free(stacks->sites.at);
    free(stacks->calls.at);
    hl_perf_python_free(&stacks->python);
}
