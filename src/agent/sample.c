/* A sample: the registers, a copy of the stack, and the frame pointers beyond that copy. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "agent/parts.h"

enum { WORD = 8, PAGE = 4096 };

/* The kernel reads the mask before it rejects the nonsense operation. No sandbox forbids this. */
bool hl_agent_is_readable(uint64_t address)
{
    return address >= PAGE &&
           HL_SYSCALL(rt_sigprocmask, -1, address & ~(uint64_t)(WORD - 1), 0, WORD) == -EINVAL;
}

size_t hl_agent_read(void *to, uint64_t address, size_t size)
{
    static bool is_refused;
    if (!is_refused) {
        struct iovec mine = {to, size};
        struct iovec theirs = {hl_agent_pointer(address), size};
        long copied = HL_SYSCALL(process_vm_readv, HL_SYSCALL(gettid), &mine, 1, &theirs, 1);
        if (copied >= 0 || copied == -EFAULT)
            return copied < 0 ? 0 : (size_t)copied;
        is_refused = true;
    }
    size_t done = 0;
    while (done < size && hl_agent_is_readable(address + done)) {
        size_t piece = PAGE - (address + done) % PAGE;
        piece = piece < size - done ? piece : size - done;
        memcpy((char *)to + done, hl_agent_pointer(address + done), piece);
        done += piece;
    }
    return done;
}

void hl_agent_send_name(hl_agent_thread *thread, uint16_t misc, hl_agent_patience patience)
{
    char name[sizeof thread->name] = "";
    HL_SYSCALL(prctl, PR_GET_NAME, name);
    size_t same = 0;
    while (same < sizeof name && name[same] == thread->name[same])
        same++;
    hl_agent_record record;
    if (same == sizeof name || !hl_agent_begin(&record, patience))
        return;
    hl_agent_put(&record, &record.trailer, WORD); /* The process and the thread. */
    hl_agent_put(&record, name, sizeof name);
    hl_agent_end(&record, PERF_RECORD_COMM, misc);
    memcpy(thread->name, name, sizeof name);
}

/* The caller has made sure of the room. */
static uint64_t *put_word(hl_agent_record *record, uint64_t word)
{
    uint64_t *place = (void *)record->at;
    *place = word;
    record->at += WORD;
    return place;
}

/* The part of a thread's own stack that is in use, which can be read without a system call. It is
 * empty on any other stack, such as a coroutine's. */
typedef struct {
    uint64_t start, size;
} live_stack;

static size_t read_stack(live_stack stack, void *to, uint64_t address, size_t size)
{
    if (!stack.size)
        return hl_agent_read(to, address, size);
    uint64_t offset = address - stack.start;
    if (offset >= stack.size)
        return 0;
    size = size < stack.size - offset ? size : stack.size - offset;
    memcpy(to, hl_agent_pointer(address), size);
    return size;
}

/* As with the kernel's frames, what comes before the mark goes on top of the unwound stack. */
static void put_chain(hl_agent_record *record, const hl_agent_sample *sample, live_stack stack)
{
    const hl_agent_registers *registers = &sample->registers;
    uint64_t *count = put_word(record, sample->callee != 0);
    if (sample->callee)
        put_word(record, sample->callee);
    if (stack.size && stack.size <= hl_agent->settings.stack_bytes / 2)
        return;
    put_word(record, PERF_CONTEXT_USER);
    put_word(record, registers->values[HL_AGENT_PC]);
    uint64_t frame[2] = {registers->values[HL_AGENT_FP]}; /* The next one, and a return address. */
    for (*count += 2; *count <= HL_AGENT_LONGEST_CHAIN; ++*count) {
        uint64_t address = frame[0];
        if (read_stack(stack, frame, address, sizeof frame) != sizeof frame ||
            frame[0] == address || frame[1] >= (uint64_t)PERF_CONTEXT_MAX)
            break;
        put_word(record, frame[1]);
    }
}

/* The sample's data, then its Python frames, and a last word with the size of those. */
static void put_raw(hl_agent_record *record, const hl_agent_sample *sample, hl_agent_thread *thread)
{
    uint32_t *size = (void *)record->at;
    char *start = record->at += sizeof *size;
    hl_agent_put(record, sample->data, sample->data_size);
    while ((uintptr_t)record->at % WORD)
        *record->at++ = 0;
    size_t python_size =
        hl_agent_python_stack(&thread->python, record->trailer.tid, !sample->stamp, record->at,
                              (size_t)(record->end - record->at) - WORD);
    record->at += python_size;
    put_word(record, python_size);
    *size = (uint32_t)(record->at - start);
}

static void put_stack(hl_agent_record *record, const hl_agent_sample *sample, live_stack stack)
{
    uint64_t *size = put_word(record, 0);
    size_t room = (size_t)(record->end - record->at) - WORD;
    size_t most = room < hl_agent->settings.stack_bytes ? room : hl_agent->settings.stack_bytes;
    *size = sample->pack_stack
                ? sample->pack_stack(sample->packer, stack.start, stack.size, record->at, room)
                : read_stack(stack, record->at, stack.start, most) / WORD * WORD;
    record->at += *size;
    if (*size)
        put_word(record, *size);
}

bool hl_agent_send_sample(const hl_agent_sample *sample)
{
    hl_agent_thread *thread = sample->thread ? sample->thread : &hl_agent_self;
    const uint64_t *values = sample->registers.values;
    if (!sample->stamp)
        hl_agent_send_mappings(values[HL_AGENT_PC], sample->patience);
    if (!sample->stamp && hl_agent_wants(HL_AGENT_TASKS))
        hl_agent_send_name(thread, 0, sample->patience);
    live_stack stack = {values[HL_AGENT_SP]};
    if (stack.start >= thread->stack_low && stack.start < thread->stack_high &&
        (sample->stamp || hl_agent_is_readable(stack.start)))
        stack.size = thread->stack_high - stack.start;

    hl_agent_record record;
    if (!(sample->stamp ? hl_agent_begin_stamped(&record, *sample->stamp, sample->patience)
                        : hl_agent_begin(&record, sample->patience)))
        return false;
    put_word(&record, HL_AGENT_EVENT_ID + sample->event);
    put_word(&record, values[HL_AGENT_PC]);
    hl_agent_put(&record, &record.trailer, offsetof(hl_agent_trailer, event_id));
    put_word(&record, sample->weight);
    put_chain(&record, sample, stack);
    /* The raw data may take all the room but that of the registers, and a page of the stack. */
    const size_t reserved = sizeof sample->registers + PAGE;
    record.end -= reserved;
    put_raw(&record, sample, thread);
    record.end += reserved;
    put_word(&record, PERF_SAMPLE_REGS_ABI_64);
    hl_agent_put(&record, values, sizeof sample->registers);
    put_stack(&record, sample, stack);
    hl_agent_end(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    return true;
}
