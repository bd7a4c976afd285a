/* /proc gives a blocked thread's stack pointer and program counter, and not its frame pointer. So
 * unwinding would end at the first function whose rule counts from that, as every rule does in the
 * C library of some distributions. But the frame pointer lies a fixed distance above the stack
 * pointer, and on x86-64 the function's prologue says how far. */
#include "read/stacks/perf/blocked.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/word.h"

enum { WORD = 8, LONGEST_FUNCTION = 16 * 1024, LONGEST_PROLOGUE = 80, MOST_FRAMES = 64 };

/* The sum of the operands of `sub $N, %rsp` after the last `mov %rsp, %rbp` in `code`. */
static uint32_t size_of_locals(hl_str code)
{
    size_t at = code.len;
    while (at && !hl_str_starts(hl_str_from(code, at), HL_S("\x48\x89\xe5")))
        at--;
    uint32_t size = 0;
    for (size_t end = HL_MIN(at + LONGEST_PROLOGUE, code.len); at < end; at++) {
        hl_str rest = hl_str_from(code, at);
        if (hl_str_take(&rest, HL_S("\x48\x83\xec")) && rest.len)
            return size + (uint8_t)rest.ptr[0];
        if (hl_str_starts(rest, HL_S("\x48\x83\xc4\x80"))) /* add $-128, %rsp */
            return size + 128;
        if (!hl_str_take(&rest, HL_S("\x48\x81\xec")) || rest.len < sizeof size)
            continue;
        uint32_t step = hl_cursor_u32(&(hl_cursor){rest});
        size += step;
        if (step != 4096) /* Large frames are made a page at a time. */
            break;
    }
    return size;
}

/* From the stack pointer to the frame pointer, at a site whose rule counts from the latter. */
static uint32_t frame_size(hl_perf_replay *replay, uint32_t id, const hl_cfi_rule *rule)
{
    uint32_t size = hl_map_get(&replay->waits.frame_sizes, id, 0);
    if (size != HL_NONE)
        return size;
    const hl_site *site = &replay->code.sites.at[id];
    char code[LONGEST_FUNCTION];
    size_t wanted = HL_MIN(site->offset, sizeof code);
    int fd = open(replay->code.modules.at[site->module].path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? 0 : pread(fd, code, wanted, (off_t)(site->offset - wanted));
    if (fd >= 0)
        close(fd);
    int32_t lowest_saved = -2 * WORD;
    for (size_t i = 0; i < rule->recipe_count; i++)
        lowest_saved = HL_MIN(lowest_saved, rule->recipes[i].ops ? 0 : rule->recipes[i].offset);
    size = size_of_locals((hl_str){code, (size_t)HL_MAX(length, 0)}) + (uint32_t)-lowest_saved -
           2 * WORD;
    return hl_map_intern(&replay->waits.frame_sizes, id, 0, size);
}

static bool saves(const hl_cfi_rule *rule, unsigned number)
{
    return HL_ANY(i, rule->recipe_count, rule->recipes[i].target == number);
}

/* The frame pointer as an offset in the copy of the stack, or HL_NONE if it is not needed or cannot
 * be found. A guess must be followed by a return address. */
static uint32_t find_frame_pointer(hl_perf_replay *replay, const hl_perf_process *process,
                                   const hl_glimpse *glimpse)
{
    hl_perf_code *code = &replay->code;
    unsigned fp = hl_frame_pointer_of(HL_CPU_X86_64);
    uint64_t pc = glimpse->pc;
    uint64_t sp = 0;
    for (int depth = 0; depth < MOST_FRAMES; depth++) {
        uint32_t site =
            hl_perf_site_at(code, process, pc, HL_SITE_UNWOUND | (depth ? HL_SITE_RETURN : 0));
        const hl_cfi_rule *rule = hl_perf_site_rule(code, site);
        if (!rule || rule->cfa_ops || rule->cfa_offset < WORD)
            break;
        bool by_fp = rule->cfa_register == fp;
        bool has_frame = by_fp || (rule->is_go && rule->cfa_offset >= 2 * WORD);
        if (!has_frame && saves(rule, fp))
            break;
        sp += by_fp ? (uint64_t)frame_size(replay, site, rule) + 2 * WORD
                    : (uint64_t)rule->cfa_offset;
        if (sp > glimpse->stack.len)
            break;
        pc = hl_load_le64(glimpse->stack.ptr + sp - WORD);
        const hl_mapping *caller = hl_perf_mapping_at(process, pc);
        if (has_frame)
            return caller && caller->module != HL_NONE ? (uint32_t)sp - 2 * WORD : HL_NONE;
    }
    return HL_NONE;
}

uint32_t hl_perf_stack_of_blocked(hl_perf_replay *replay, const hl_perf_thread *thread,
                                  const hl_glimpse *glimpse, uint64_t time)
{
    /* The kernel's numbers for them, in which order a sample has their values. */
    enum { X86_FP = 6, X86_SP, X86_PC, ARM_SP = 31, ARM_PC };
    bool is_x86 = replay->code.origin.cpu == HL_CPU_X86_64;
    uint32_t frame = is_x86 ? find_frame_pointer(replay, thread->process, glimpse) : HL_NONE;
    const uint64_t values[] = {glimpse->sp + frame, glimpse->sp, glimpse->pc};
    hl_perf_event event = {.fields = HL_SAMPLE_IP};
    event.registers = is_x86 ? 1U << X86_SP | 1U << X86_PC | (uint64_t)(frame != HL_NONE) << X86_FP
                             : (uint64_t)1 << ARM_SP | (uint64_t)1 << ARM_PC;
    hl_str registers = {(const char *)values, sizeof values};
    hl_perf_record record = {
        {HL_PERF_SAMPLE, HL_PERF_IN_USER},
        &event,
        time,
        thread->process->pid,
        thread->tid,
        .sample = {glimpse->pc,
                   .registers = hl_str_from(registers, frame == HL_NONE ? sizeof *values : 0),
                   .stack = glimpse->stack, .is_64_bit = true, .python = {glimpse->python}}};
    replay->samples++;
    return hl_perf_replay_stack(replay, thread->process, &record);
}
