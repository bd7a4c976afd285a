#include "read/stacks/perf/records.h"

enum { WORD = 8, BRANCH_SIZE = 24, ABI_64 = 2 };
enum { READ_TIMES = 3, READ_ID = 4, READ_GROUP = 8, READ_LOST = 16 };
enum { BRANCHES_HAVE_INDEX = 1 << 17, BRANCHES_HAVE_COUNTERS = 1 << 19 };

static size_t words_for(uint64_t bits)
{
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static size_t trailer_words(const hl_perf_event *event)
{
    const uint64_t fields = HL_SAMPLE_TID | HL_SAMPLE_TIME | HL_SAMPLE_ID | HL_SAMPLE_STREAM_ID |
                            HL_SAMPLE_CPU | HL_SAMPLE_IDENTIFIER;
    return event->marks_all_records ? words_for(event->fields & fields) : 0;
}

/* All events of a recording have their id in the same place. */
static hl_perf_event *event_of(const hl_perf_events *events, hl_str body, bool is_sample)
{
    hl_perf_event *first = events->list.at;
    if (events->list.len <= 1 || !(first->fields & (HL_SAMPLE_ID | HL_SAMPLE_IDENTIFIER)) ||
        !(is_sample || first->marks_all_records))
        return first;
    uint64_t nearer = is_sample ? HL_SAMPLE_IP | HL_SAMPLE_TID | HL_SAMPLE_TIME | HL_SAMPLE_ADDR
                                : HL_SAMPLE_STREAM_ID | HL_SAMPLE_CPU;
    size_t skip =
        first->fields & HL_SAMPLE_IDENTIFIER ? 0 : WORD * words_for(first->fields & nearer);
    if (body.len < skip + WORD)
        return NULL;
    uint64_t id = hl_load_le64(body.ptr + (is_sample ? skip : body.len - skip - WORD));
    const hl_perf_counter *counter = hl_perf_events_counter(events, id);
    if (counter)
        return &events->list.at[counter->event];
    return is_sample && id ? NULL : first; /* What perf makes up itself has no id. */
}

static uint64_t optional(hl_cursor *in, uint64_t present)
{
    return present ? hl_cursor_u64(in) : 0;
}

static void read_thread(hl_cursor *in, hl_perf_record *out)
{
    out->pid = hl_cursor_u32(in);
    out->tid = hl_cursor_u32(in);
}

static void read_thread_and_time(hl_cursor *in, hl_perf_record *out)
{
    if (out->event->fields & HL_SAMPLE_TID)
        read_thread(in, out);
    out->time = optional(in, out->event->fields & HL_SAMPLE_TIME);
}

static void read_counts(hl_cursor *in, uint64_t format, hl_perf_sample *sample)
{
    size_t times = words_for(format & READ_TIMES);
    size_t words = 1 + words_for(format & (READ_ID | READ_LOST));
    uint64_t count = 1;
    sample->reading_id_at = WORD;
    if (format & READ_GROUP) {
        count = hl_cursor_u64(in);
        hl_cursor_items(in, times, WORD);
    } else {
        words += times;
        sample->reading_id_at += times * WORD;
    }
    sample->reading_size = words * WORD;
    sample->readings = hl_cursor_items(in, count, sample->reading_size);
    if (!(format & READ_ID))
        sample->readings.len = 0;
}

static void skip_branches(hl_cursor *in, uint64_t format)
{
    uint64_t count = hl_cursor_u64(in);
    optional(in, format & BRANCHES_HAVE_INDEX);
    hl_cursor_items(in, count, BRANCH_SIZE + (format & BRANCHES_HAVE_COUNTERS ? WORD : 0));
}

static void read_user_state(hl_cursor *in, const hl_perf_event *event, hl_perf_sample *sample)
{
    uint64_t abi = optional(in, event->fields & HL_SAMPLE_REGISTERS);
    sample->is_64_bit = abi == ABI_64;
    if (abi)
        sample->registers = hl_cursor_items(in, words_for(event->registers), WORD);
    uint64_t room = optional(in, event->fields & HL_SAMPLE_STACK);
    sample->stack = hl_cursor_items(in, room, 1);
    uint64_t used = optional(in, room);
    sample->stack.len = HL_MIN(sample->stack.len, used);
}

static void read_chain(hl_cursor *in, hl_perf_sample *sample)
{
    hl_str chain = sample->chain = hl_cursor_items(in, hl_cursor_u64(in), WORD);
    if (chain.len < 2 * WORD ||
        hl_load_le64(chain.ptr + chain.len - 2 * WORD) != HL_PERF_DEFERRED_MARK)
        return;
    sample->is_deferred = true;
    sample->cookie = hl_load_le64(chain.ptr + chain.len - WORD);
    sample->chain.len -= 2 * WORD;
}

/* Newer versions of `perf record --off-cpu` put the real thread, wait and stack in the raw data. */
static bool read_off_cpu(hl_str raw, hl_perf_record *out)
{
    hl_cursor in = {raw};
    read_thread(&in, out);
    out->sample.period = hl_cursor_u64(&in);
    out->sample.chain = hl_cursor_items(&in, hl_cursor_u64(&in), WORD);
    return !in.overrun;
}

/* The agent's raw data ends with the Python frames, and then their size. */
static hl_str take_python_frames(hl_str *raw)
{
    if (raw->len < WORD)
        return (hl_str){0};
    raw->len -= WORD;
    uint64_t size = HL_MIN(hl_load_le64(raw->ptr + raw->len), raw->len);
    raw->len -= size;
    return (hl_str){raw->ptr + raw->len, size};
}

static void read_sample(hl_cursor *in, hl_perf_record *out)
{
    const hl_perf_event *event = out->event;
    uint64_t fields = event->fields;
    hl_perf_sample *sample = &out->sample;
    static const hl_perf_sample empty; /* Copying is quicker than the instruction that clears. */
    *sample = empty;
    optional(in, fields & HL_SAMPLE_IDENTIFIER);
    sample->ip = optional(in, fields & HL_SAMPLE_IP);
    read_thread_and_time(in, out);
    hl_cursor_items(
        in,
        words_for(fields & (HL_SAMPLE_ADDR | HL_SAMPLE_ID | HL_SAMPLE_STREAM_ID | HL_SAMPLE_CPU)),
        WORD);
    sample->period = fields & HL_SAMPLE_PERIOD ? hl_cursor_u64(in) : HL_MAX(event->period, 1);
    if (fields & HL_SAMPLE_READ)
        read_counts(in, event->read_format, sample);
    if (fields & HL_SAMPLE_CALLCHAIN)
        read_chain(in, sample);
    if (fields & HL_SAMPLE_RAW) {
        sample->raw = hl_cursor_items(in, hl_cursor_u32(in), 1);
        if (hl_str_eq(event->name, HL_S(HL_PERF_OFF_CPU_EVENT)) && !read_off_cpu(sample->raw, out))
            in->overrun = true;
        if (event->agent_event)
            sample->python.frames = take_python_frames(&sample->raw);
    }
    if (fields & HL_SAMPLE_BRANCHES)
        skip_branches(in, event->branch_format);
    read_user_state(in, event, sample);
}

static void read_identity(hl_cursor *in, uint16_t misc, hl_file_identity *identity)
{
    if (misc & HL_PERF_HAS_BUILD_ID) {
        size_t size = hl_cursor_u32(in) & 0xff;
        hl_str id = hl_cursor_items(in, 1, sizeof identity->build_id);
        hl_identity_set_build_id(identity, hl_str_slice(id, 0, HL_MIN(size, id.len)));
        return;
    }
    identity->major = hl_cursor_u32(in);
    identity->minor = hl_cursor_u32(in);
    identity->inode = hl_cursor_u64(in);
    hl_cursor_u64(in); /* The inode's generation. */
}

static void read_mmap(hl_cursor *in, hl_perf_record *out)
{
    hl_perf_mmap *mmap = &out->mmap;
    *mmap = (hl_perf_mmap){0};
    read_thread(in, out);
    mmap->start = hl_cursor_u64(in);
    mmap->length = hl_cursor_u64(in);
    mmap->offset = hl_cursor_u64(in);
    if (out->header.type == HL_PERF_MMAP2) {
        read_identity(in, out->header.misc, &mmap->identity);
        hl_cursor_u64(in); /* Its protection and flags. */
    }
    mmap->path = hl_until_nul(in->rest);
}

/* Code that the kernel made at run time, such as a BPF program. Its removal has no length here. */
static void read_kernel_symbol(hl_cursor *in, hl_perf_mmap *symbol)
{
    enum { IS_REMOVED = 1 << 16 };
    *symbol = (hl_perf_mmap){hl_cursor_u64(in)};
    symbol->length = hl_cursor_u32(in);
    if (hl_cursor_u32(in) & IS_REMOVED)
        symbol->length = 0;
    symbol->path = hl_until_nul(in->rest);
}

static void read_other(hl_cursor *in, hl_perf_record *out)
{
    switch (out->header.type) {
    case HL_PERF_MMAP:
    case HL_PERF_MMAP2:
        read_mmap(in, out);
        break;
    case HL_PERF_COMM:
        read_thread(in, out);
        out->name = hl_until_nul(in->rest);
        break;
    case HL_PERF_FORK:
    case HL_PERF_EXIT:
        out->pid = hl_cursor_u32(in);
        out->parent.pid = hl_cursor_u32(in);
        out->tid = hl_cursor_u32(in);
        out->parent.tid = hl_cursor_u32(in);
        break;
    case HL_PERF_KERNEL_SYMBOL:
        read_kernel_symbol(in, &out->mmap);
        break;
    case HL_PERF_DEFERRED_CHAIN:
        out->sample = (hl_perf_sample){.cookie = hl_cursor_u64(in)};
        out->sample.chain = hl_cursor_items(in, hl_cursor_u64(in), WORD);
        break;
    case HL_PERF_LOST:
    case HL_PERF_LOST_SAMPLES:
        optional(in, out->header.type == HL_PERF_LOST);
        out->lost = hl_cursor_u64(in);
        break;
    default:
        break;
    }
}

bool hl_perf_decode(const hl_perf_events *events, hl_str bytes, hl_perf_record *out)
{
    hl_cursor in = {hl_str_from(bytes, HL_PERF_HEADER_SIZE)};
    out->header = hl_perf_header_at(bytes.ptr);
    out->event = event_of(events, in.rest, out->header.type == HL_PERF_SAMPLE);
    out->time = 0;
    out->pid = out->tid = HL_NONE;
    if (!out->event)
        return false;
    if (out->header.type == HL_PERF_SAMPLE) {
        read_sample(&in, out);
        return !in.overrun;
    }
    size_t trailer = WORD * trailer_words(out->event);
    if (trailer > in.rest.len)
        return false;
    if (trailer)
        read_thread_and_time(&(hl_cursor){hl_str_from(in.rest, in.rest.len - trailer)}, out);
    out->body = hl_str_slice(in.rest, 0, in.rest.len - trailer);
    read_other(&in, out);
    return !in.overrun;
}

/* The kernel numbers Arm's registers as DWARF does, and x86's otherwise. */
enum { X86_PC = 8, X86_DWARF_PC = 16, ARM_PC = 32, UNUSED = 0xff };
static const uint8_t x86_dwarf_numbers[] = {
    0,      3,      2,      1,      4, 5, 6,  7,  X86_DWARF_PC, UNUSED, UNUSED, UNUSED,
    UNUSED, UNUSED, UNUSED, UNUSED, 8, 9, 10, 11, 12,           13,     14,     15};

static unsigned dwarf_number(hl_cpu cpu, unsigned number)
{
    if (cpu == HL_CPU_X86_64)
        return number < HL_COUNT(x86_dwarf_numbers) ? x86_dwarf_numbers[number] : UNUSED;
    return number < ARM_PC ? number : UNUSED;
}

static unsigned pc_number(hl_cpu cpu)
{
    return cpu == HL_CPU_X86_64 ? X86_PC : ARM_PC;
}

uint64_t hl_perf_register_mask(hl_cpu cpu)
{
    uint64_t mask = (uint64_t)1 << pc_number(cpu);
    for (unsigned number = 0; number < ARM_PC; number++)
        mask |= (uint64_t)(dwarf_number(cpu, number) != UNUSED) << number;
    return mask;
}

bool hl_perf_registers(const hl_perf_record *record, hl_cpu cpu, hl_registers *out)
{
    uint64_t mask = record->event->registers;
    if (cpu == HL_CPU_OTHER || !record->sample.is_64_bit || !(mask >> pc_number(cpu) & 1))
        return false;
    *out = (hl_registers){0};
    for (hl_cursor in = {record->sample.registers}; mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        unsigned target = dwarf_number(cpu, number);
        uint64_t value = hl_cursor_u64(&in);
        if (number == pc_number(cpu))
            out->pc = value;
        if (target != UNUSED) {
            out->values[target] = value;
            out->known |= (uint32_t)1 << target;
        }
    }
    return out->known >> hl_stack_pointer_of(cpu) & 1;
}
