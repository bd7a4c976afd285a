#include "read/perf/stacks.h"

enum { WORD = 8 };

/* Words of a chain from the first of these up say whose addresses follow. */
#define FIRST_MARK ((uint64_t)-4095)
#define KERNEL_MARK ((uint64_t)-128)
#define USER_MARK ((uint64_t)-512)

typedef struct {
    hl_perf_code *code;
    const hl_perf_process *process;
} address_space;

static uint32_t site_of_call(const address_space *space, hl_call call)
{
    return hl_perf_site_at(space->code, space->process, call.address,
                           HL_SITE_UNWOUND | (call.is_return ? HL_SITE_RETURN : 0));
}

static bool find_code(void *context, hl_call call, const hl_cfi_rule **rule)
{
    const address_space *space = context;
    uint32_t site = site_of_call(space, call);
    *rule = hl_perf_site_rule(space->code, site);
    return space->code->sites.at[site].module != HL_MODULE_NONE;
}

/* A guest's or a hypervisor's addresses are in no module that is known here. */
static uint32_t site_in_mode(const address_space *space, unsigned mode, uint64_t address,
                             unsigned flags)
{
    if (mode != HL_PERF_IN_KERNEL && mode != HL_PERF_IN_USER)
        return hl_perf_site_in(space->code, HL_MODULE_NONE, 0, 0);
    return hl_perf_site_at(space->code, mode == HL_PERF_IN_USER ? space->process : NULL, address,
                           flags);
}

/* With `up_to_user` it stops at the user's addresses, and returns them. */
static hl_str follow_chain(hl_perf_stacks *stacks, const address_space *space, hl_str chain,
                           bool up_to_user)
{
    unsigned mode = HL_PERF_IN_USER;
    unsigned flags = 0;
    for (size_t at = 0; at < chain.len; at += WORD) {
        uint64_t word = hl_load_le64(chain.ptr + at);
        if (word == USER_MARK && up_to_user)
            return hl_str_from(chain, at + WORD);
        if (word >= FIRST_MARK) {
            mode = word == KERNEL_MARK ? HL_PERF_IN_KERNEL : word == USER_MARK ? HL_PERF_IN_USER : 0;
            flags = 0;
        } else {
            HL_PUSH(stacks->path, site_in_mode(space, mode, word, flags));
            flags = HL_SITE_RETURN;
        }
    }
    return (hl_str){0};
}

uint32_t hl_perf_stack_of(hl_perf_stacks *stacks, hl_perf_code *code,
                          const hl_perf_process *process, const hl_perf_record *record)
{
    const hl_perf_sample *sample = &record->sample;
    uint64_t fields = record->event->fields;
    address_space space = {code, process};
    hl_unwind_request request;
    bool unwinds =
        sample->stack.len && hl_perf_registers(record, code->origin.cpu, &request.registers);
    stacks->path.len = 0;
    request.chain = follow_chain(stacks, &space, sample->chain, unwinds);
    if (unwinds) {
        request.cpu = code->origin.cpu;
        request.stack = sample->stack;
        request.find_code = find_code;
        request.context = &space;
        stacks->calls.len = 0;
        stacks->unwound++;
        stacks->cut_short += !hl_unwind(&request, &stacks->calls);
        for (size_t i = 0; i < stacks->calls.len; i++)
            HL_PUSH(stacks->path, site_of_call(&space, stacks->calls.at[i]));
    }
    if (stacks->path.len == 0 && (fields & HL_SAMPLE_IP))
        HL_PUSH(stacks->path,
                site_in_mode(&space, record->header.misc & HL_PERF_MODE_MASK, sample->ip, 0));

    uint32_t node = HL_ROOT;
    for (size_t i = stacks->path.len; i--;)
        node = hl_tree_child(&stacks->tree, node, stacks->path.at[i]);
    return node;
}

void hl_perf_stacks_free(hl_perf_stacks *stacks)
{
    hl_tree_free(&stacks->tree);
    free(stacks->path.at);
    free(stacks->calls.at);
}
