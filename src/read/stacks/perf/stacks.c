#include "read/stacks/perf/stacks.h"

#include "read/stacks/perf/jit_steps.h"

enum { WORD = 8 };

typedef struct {
    hl_perf_code *code;
    const hl_perf_process *process;
} address_space;

static hl_perf_step step_of_call(hl_call call)
{
    return (hl_perf_step){call.address, HL_PERF_IN_USER,
                          HL_SITE_UNWOUND | (call.is_return ? HL_SITE_RETURN : 0), call.stack_word};
}

/* A guest's or a hypervisor's addresses are in no module that is known here. */
static uint32_t site_of(const address_space *space, hl_perf_step step)
{
    if (step.mode == HL_STEP_IN_PYTHON)
        return hl_perf_site_in(space->code, HL_MODULE_PYTHON, step.address, 0);
    if (step.mode == HL_PERF_IN_LOGGED_CODE)
        return hl_perf_site_in(space->code, HL_MODULE_LOGGED, step.address, 0);
    if (step.mode != HL_PERF_IN_KERNEL && step.mode != HL_PERF_IN_USER)
        return hl_perf_site_in(space->code, HL_MODULE_NONE, 0, 0);
    return hl_perf_site_at(space->code, step.mode == HL_PERF_IN_USER ? space->process : NULL,
                           step.address, step.flags);
}

static bool find_code(void *context, hl_call call, const hl_cfi_rule **rule)
{
    const address_space *space = context;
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
    hl_perf_step step = {.mode = HL_PERF_IN_USER};
    for (size_t at = 0; at < chain.len; at += WORD) {
        step.address = hl_load_le64(chain.ptr + at);
        if (step.address < HL_PERF_FIRST_MARK) {
            HL_PUSH(*out, step);
            step.flags = HL_SITE_RETURN;
        } else if (step.address != HL_PERF_USER_MARK && step.address != HL_PERF_DEFERRED_MARK) {
            step =
                (hl_perf_step){.mode = step.address == HL_PERF_KERNEL_MARK ? HL_PERF_IN_KERNEL : 0};
        } else if (up_to_user) {
            return hl_str_from(chain, at + WORD);
        } else {
            step = (hl_perf_step){.mode = HL_PERF_IN_USER};
        }
    }
    return (hl_str){0};
}

/* Where a binary is missing, its rules are too, and that has a warning of its own. */
static bool has_no_rules_to_miss(const address_space *space, hl_call call)
{
    uint32_t site = site_of(space, step_of_call(call));
    const hl_perf_module *module = &space->code->modules.at[space->code->sites.at[site].module];
    return module->kind == HL_MODULE_JIT || module->binary;
}

static bool is_in_agent(const address_space *space, hl_call call)
{
    if (!space->code->has_agent)
        return false;
    uint32_t site = site_of(space, step_of_call(call));
    return space->code->modules.at[space->code->sites.at[site].module].is_agent;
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
        if (is_in_agent(space, stacks->calls.at[i]))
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
    hl_jit_logs_follow(&space->code->jit_logs, (int64_t)record->time);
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

/* Leaves each step's site in its `node`. Asking for all memos first overlaps the waits for them. */
static void find_sites(const address_space *space, hl_perf_step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const hl_perf_step *step = &steps[i];
        const hl_perf_process *process = step->mode == HL_PERF_IN_USER ? space->process : NULL;
        hl_prefetch(
            hl_site_memo_for(space->code, step->address, hl_site_memo_key(process, step->flags)));
    }
    while (count--)
        steps[count].node = site_of(space, steps[count]);
}

uint32_t hl_perf_stack_of(hl_perf_stacks *stacks, hl_perf_code *code,
                          const hl_perf_process *process, const hl_perf_record *record)
{
    address_space space = {code, process};
    if (code->origin.name)
        find_steps(stacks, &space, record);
    else
        find_steps_with_python(stacks, &space, record);
    size_t left = stacks->steps.len;
    hl_perf_last_stack *last = &stacks->last[record->tid % HL_COUNT(stacks->last)];
    size_t known = last->version == process->version ? last->steps.len : 0;
    size_t shared = 0;
    for (; left && shared < known; shared++, left--)
        if (!is_same_step(&last->steps.at[shared], &stacks->steps.at[left - 1]))
            break;

    last->version = process->version;
    last->steps.len = shared;
    uint32_t node = shared ? HL_LAST(last->steps).node : HL_ROOT;
    hl_prefetch(&stacks->tree.nodes.at[node]);
    find_sites(&space, stacks->steps.at, left);
    while (left--) {
        hl_perf_step step = stacks->steps.at[left];
        hl_map_prefetch(&stacks->tree.later_children, hl_pair(node, step.node), 0);
        node = step.node = hl_tree_child(&stacks->tree, node, step.node);
        HL_PUSH(last->steps, step);
    }
    return node;
}

void hl_perf_stacks_free(hl_perf_stacks *stacks)
{
    hl_tree_free(&stacks->tree);
    for (size_t i = 0; i < HL_COUNT(stacks->last); i++)
        free(stacks->last[i].steps.at);
    free(stacks->steps.at);
    free(stacks->calls.at);
    hl_perf_python_free(&stacks->python);
}
