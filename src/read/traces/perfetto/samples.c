/* Stack samples: the PerfSample of traced_perf, Chrome's StreamingProfilePacket, and StackSample,
 * which any profiler can write. They share interned stacks, frames and mappings. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "read/stacks/modules.h"
#include "read/traces/perfetto/reader.h"

/* Tables of InternedData. */
enum {
    FUNCTIONS = 5,
    FRAMES,
    STACKS,
    BUILD_IDS = 16,
    PATHS,
    SOURCES,
    MAPPINGS,
    TASKS = 48,
    COUNTERS = 50
};
/* The fields of a CounterDescriptor. */
enum { COUNTER_NAME = 2, COUNTER_UNIT, COUNTER_UNIT_TEXT, COUNTER_MULTIPLIER };

static uint32_t keep(pf_reader *reader, hl_str message)
{
    return hl_strings_intern(&reader->system.kept, message);
}

static hl_str kept(const pf_reader *reader, uint32_t id)
{
    return hl_strings_get(&reader->system.kept, id == HL_NONE ? 0 : id);
}

static uint32_t find(const pf_reader *reader, uint32_t generation, uint32_t table, uint64_t id)
{
    return hl_map_get(&reader->interned, id, hl_pair(generation, HL_BYTES_TAG(table)));
}

static hl_str text_of(const pf_reader *reader, uint32_t generation, uint32_t table, uint64_t id)
{
    return hl_proto_last(kept(reader, find(reader, generation, table, id)), HL_PF_ENTRY_TEXT).bytes;
}

void pf_keep_for_samples(pf_reader *reader, const pf_sequence *sequence,
                         const hl_proto_field *entry)
{
    uint32_t table = entry->tag >> 3;
    if ((table >= FUNCTIONS && table <= STACKS) || (table >= BUILD_IDS && table <= MAPPINGS) ||
        table == TASKS || table == COUNTERS)
        hl_map_intern(&reader->interned, hl_proto_last(entry->bytes, HL_PF_ENTRY_ID).value,
                      hl_pair(sequence->generation, entry->tag), keep(reader, entry->bytes));
}

static void add_sample(pf_reader *reader, pf_sample sample)
{
    if (sample.stack == HL_NONE)
        pf_orphan(reader, "a sample's stack");
    else
        HL_PUSH(reader->system.samples, sample);
}

/* PerfEvents.Counter, as `perf list` spells it. */
static const char *const counter_names[] = {NULL,
                                            "cpu-clock",
                                            "page-faults",
                                            "task-clock",
                                            "context-switches",
                                            "cpu-migrations",
                                            "minor-faults",
                                            "major-faults",
                                            "alignment-faults",
                                            "emulation-faults",
                                            "cycles",
                                            "instructions",
                                            "cache-references",
                                            "cache-misses",
                                            "branch-instructions",
                                            "branch-misses",
                                            "bus-cycles",
                                            "stalled-cycles-frontend",
                                            "stalled-cycles-backend",
                                            "ref-cycles"};
enum { CPU_CLOCK = 1, TASK_CLOCK = 3 };

static bool is_clock(uint64_t counter)
{
    return counter == CPU_CLOCK || counter == TASK_CLOCK;
}

/* A CounterDescriptor. Without a `name` it is called after `counter`, unless that is 0. */
static uint32_t describe_counter(pf_reader *reader, hl_str name, uint64_t counter, hl_str unit)
{
    hl_buf *message = &reader->text;
    message->len = 0;
    size_t content = hl_proto_open(message, HL_BYTES_TAG(COUNTER_NAME));
    if (name.len)
        hl_buf_add(message, name);
    else if (counter >= HL_COUNT(counter_names))
        hl_buf_printf(message, "counter-%" PRIu64, counter);
    else if (counter)
        hl_buf_add_text(message, counter_names[counter]);
    hl_proto_close(message, content);
    hl_proto_put_bytes(message, HL_BYTES_TAG(COUNTER_UNIT_TEXT), unit);
    return keep(reader, hl_buf_str(message));
}

/* It names the event of a PerfSampleDefaults, unless that is a clock. */
static uint32_t counter_of_timebase(pf_reader *reader, hl_str defaults)
{
    enum { TIMEBASE = 1, TRACEPOINT = 3, COUNTER, NAME = 10, TRACEPOINT_NAME = 1 };
    hl_str timebase = pf_bytes(defaults, TIMEBASE);
    uint64_t counter = pf_number(timebase, COUNTER);
    hl_str name = pf_bytes(timebase, NAME);
    name = name.len ? name : pf_bytes(pf_bytes(timebase, TRACEPOINT), TRACEPOINT_NAME);
    return describe_counter(reader, name, is_clock(counter) ? 0 : counter, HL_S("samples"));
}

static uint32_t counter_of_follower(pf_reader *reader, hl_str event, uint32_t index)
{
    enum { COUNTER = 1, TRACEPOINT, NAME = 4, TRACEPOINT_NAME = 1 };
    uint64_t counter = pf_number(event, COUNTER);
    hl_str name = pf_bytes(event, NAME);
    name = name.len ? name : pf_bytes(pf_bytes(event, TRACEPOINT), TRACEPOINT_NAME);
    char numbered[32];
    snprintf(numbered, sizeof numbered, "follower-%" PRIu32, index + 1);
    return describe_counter(reader, name.len || counter ? name : hl_str_of(numbered), counter,
                            is_clock(counter) ? HL_S("nanoseconds") : HL_S("count"));
}

static void add_follower(pf_reader *reader, pf_sample sample, uint32_t counter, uint64_t weight)
{
    sample.counter = counter;
    sample.weight = weight;
    if (counter != HL_NONE)
        HL_PUSH(reader->system.followers, sample);
}

/* Each count is a processor's running total. */
static void read_perf_followers(pf_reader *reader, const pf_sequence *sequence, pf_sample sample,
                                hl_str message)
{
    enum { CPU = 1, COUNTS = 7, FOLLOWERS = HL_BYTES_TAG(4) };
    pf_system *system = &reader->system;
    pf_numbers counts = pf_numbers_of(message, COUNTS);
    hl_proto events = hl_proto_over(kept(reader, sequence->perf_defaults));
    hl_proto_field event;
    uint64_t count;
    for (uint32_t i = 0;
         pf_next_number(&counts, &count) && hl_proto_find(&events, FOLLOWERS, &event); i++) {
        uint32_t index =
            HL_INTERN(&system->last_count_indexes, hl_pair(sequence->machine, sequence->id),
                      hl_pair((uint32_t)pf_number(message, CPU), i), system->last_counts, 0);
        sample.series = index + 1;
        add_follower(reader, sample, counter_of_follower(reader, event.bytes, i), count);
    }
}

void pf_read_sample_defaults(pf_reader *reader, pf_sequence *sequence, hl_str message)
{
    enum { OF_PERF = 12, OF_STACK_SAMPLES = 100 };
    hl_str perf = pf_bytes(message, OF_PERF);
    sequence->perf_counter = perf.len ? counter_of_timebase(reader, perf) : 0;
    sequence->perf_defaults = keep(reader, perf);
    sequence->sample_defaults = keep(reader, pf_bytes(message, OF_STACK_SAMPLES));
}

static void read_perf_sample(pf_reader *reader, const pf_sequence *sequence, pf_sample sample,
                             hl_str message)
{
    enum { PID = 2, TID, STACK, UNWIND_ERROR = 16, LOST, SKIPPED, NO_ERROR = 1, OUT_OF_SCOPE = 4 };
    uint64_t skipped = pf_number(message, SKIPPED);
    hl_proto_field stack = hl_proto_last(message, HL_VARINT_TAG(STACK));
    reader->system.lost_samples += pf_number(message, LOST) + (skipped && skipped != OUT_OF_SCOPE);
    sample.pid = (uint32_t)pf_number(message, PID);
    sample.tid = (uint32_t)pf_number(message, TID);
    sample.stack = stack.tag ? find(reader, sample.generation, STACKS, stack.value) : HL_NONE;
    sample.counter = sequence->perf_counter;
    sample.is_broken = pf_number(message, UNWIND_ERROR) > NO_ERROR;
    read_perf_followers(reader, sequence, sample, message);
    if (stack.tag)
        add_sample(reader, sample);
}

static void read_chrome_samples(pf_reader *reader, pf_sequence *sequence, pf_sample sample,
                                hl_str message)
{
    enum { STACK = 1, STEP_US };
    if (sequence->thread != HL_NONE) {
        const pf_track *thread = &reader->tracks.at[sequence->thread];
        sample.pid = thread->pid;
        sample.tid = thread->tid;
        hl_ftrace_name_thread(&reader->system.ftrace, (uint32_t)thread->tid,
                              hl_trace_text(reader->trace, thread->name));
    }
    sample.time.clock = pf_clock_named(&reader->clocks, sequence, PF_MONOTONIC_CLOCK);
    pf_numbers stacks = pf_numbers_of(message, STACK);
    pf_numbers steps = pf_numbers_of(message, STEP_US);
    for (uint64_t stack, step; pf_next_number(&stacks, &stack);) {
        sequence->thread_time += pf_next_number(&steps, &step) ? (hl_fixed)(int64_t)step * 1000 : 0;
        sample.time.ns = (uint64_t)sequence->thread_time;
        sample.stack = find(reader, sample.generation, STACKS, stack);
        add_sample(reader, sample);
    }
}

/* A part of a StackSample stands in field `number`, or is interned under the id in the next. */
static uint32_t part_of(pf_reader *reader, const pf_sample *sample, hl_str message, uint32_t number,
                        uint32_t table)
{
    hl_proto_field id = hl_proto_last(message, HL_VARINT_TAG(number + 1));
    return id.tag ? find(reader, sample->generation, table, id.value)
                  : keep(reader, pf_bytes(message, number));
}

/* The weights' counters are interned, or stand in the sample, or else in the sequence's defaults.
 */
static void read_stack_followers(pf_reader *reader, const pf_sequence *sequence, pf_sample sample,
                                 hl_str message)
{
    enum {
        COUNTERS_HERE = HL_BYTES_TAG(12),
        COUNTER_IDS = 13,
        WEIGHTS,
        DEFAULTS = HL_BYTES_TAG(3)
    };
    pf_numbers weights = pf_numbers_of(message, WEIGHTS);
    pf_numbers ids = pf_numbers_of(message, COUNTER_IDS);
    hl_proto here = hl_proto_over(message);
    hl_proto defaults = hl_proto_over(kept(reader, sequence->sample_defaults));
    hl_proto_field field;
    for (uint64_t weight, id; pf_next_number(&weights, &weight);) {
        if (pf_next_number(&ids, &id))
            add_follower(reader, sample, find(reader, sample.generation, COUNTERS, id), weight);
        else if (hl_proto_find(&here, COUNTERS_HERE, &field) ||
                 hl_proto_find(&defaults, DEFAULTS, &field))
            add_follower(reader, sample, keep(reader, field.bytes), weight);
    }
}

static void read_stack_sample(pf_reader *reader, const pf_sequence *sequence, pf_sample sample,
                              hl_str message)
{
    enum { TASK = 1, STACK = 5, ERROR = 7, ERROR_ID, COUNTER, WEIGHT = 11, PID = 2, TID };
    enum { DEFAULT_COUNTER = 2 };
    hl_str task = kept(reader, part_of(reader, &sample, message, TASK, TASKS));
    sample.pid = pf_number(task, PID) ? (uint32_t)pf_number(task, PID) : HL_NO_ID;
    sample.tid = pf_number(task, TID) ? (uint32_t)pf_number(task, TID) : HL_NO_ID;
    sample.stack = part_of(reader, &sample, message, STACK, STACKS);
    sample.is_inline = pf_bytes(message, STACK).len;
    sample.is_broken = pf_bytes(message, ERROR).len || pf_number(message, ERROR_ID);
    hl_proto_field weight = hl_proto_last(message, HL_VARINT_TAG(WEIGHT));
    if (weight.tag) {
        sample.weight = weight.value;
        sample.counter = part_of(reader, &sample, message, COUNTER, COUNTERS);
        if (!sample.counter)
            sample.counter =
                keep(reader, pf_bytes(kept(reader, sequence->sample_defaults), DEFAULT_COUNTER));
    }
    read_stack_followers(reader, sequence, sample, message);
    add_sample(reader, sample);
}

void pf_read_samples(pf_reader *reader, pf_sequence *sequence, pf_stamp time,
                     const hl_proto_field *field)
{
    pf_sample sample = {time, 1, HL_NO_ID, HL_NO_ID, sequence->generation};
    if (field->tag == HL_PF_PACKET_PERF_SAMPLE)
        read_perf_sample(reader, sequence, sample, field->bytes);
    else if (field->tag == HL_PF_PACKET_CHROME_SAMPLES)
        read_chrome_samples(reader, sequence, sample, field->bytes);
    else if (field->tag == HL_PF_PACKET_STACK_SAMPLE)
        read_stack_sample(reader, sequence, sample, field->bytes);
    else
        HL_PUSH(reader->system.symbols, keep(reader, field->bytes));
}

typedef struct {
    pf_reader *reader;
    hl_profile *profile;
    const hl_read_request *request;
    hl_map stacks;  /* By message and generation. */
    hl_map symbols; /* By address and module: a kept AddressSymbols. */
    hl_buf path;
} builder;

static uint64_t module_key(hl_str path, hl_str build_id)
{
    return hl_digest_of(build_id.len ? build_id : path).low;
}

/* `traceconv symbolize` gives packets with the names of addresses, to append to the trace. */
static void index_symbols(builder *work)
{
    enum { PATH = 1, BUILD_ID, ADDRESSES, ADDRESS = 1 };
    pf_reader *reader = work->reader;
    for (size_t i = 0; i < reader->system.symbols.len; i++) {
        hl_str module = kept(reader, reader->system.symbols.at[i]);
        uint64_t key = module_key(pf_bytes(module, PATH), pf_bytes(module, BUILD_ID));
        hl_proto_field one;
        for (hl_proto at = hl_proto_over(module);
             hl_proto_find(&at, HL_BYTES_TAG(ADDRESSES), &one);)
            hl_map_intern(&work->symbols, pf_number(one.bytes, ADDRESS), key,
                          keep(reader, one.bytes));
    }
}

static uint32_t call(builder *work, uint32_t stack, hl_frame frame, hl_str name, hl_str file)
{
    if (!name.len || (frame.flags & HL_FRAME_UNKNOWN))
        frame.flags &= ~(uint32_t)HL_FRAME_SYMBOL;
    if (name.len)
        frame.name = hl_profile_string(work->profile, name);
    else
        frame = hl_unknown_frame(work->profile, frame, NULL);
    frame.file = hl_profile_string(work->profile, file);
    return hl_tree_child(&work->profile->tree, stack, hl_profile_frame(work->profile, frame));
}

/* A Line and an InlineCallstack's Frame have the same fields. */
static uint32_t call_line(builder *work, uint32_t stack, hl_frame frame, hl_str line)
{
    enum { FUNCTION = 1, SOURCE, LINE };
    frame.line = (uint32_t)pf_number(line, LINE);
    return call(work, stack, frame, pf_bytes(line, FUNCTION), pf_bytes(line, SOURCE));
}

/* The lines of an address go from the innermost inlined function outwards. */
static uint32_t call_lines(builder *work, uint32_t stack, hl_frame frame, hl_str symbols)
{
    enum { LINES = HL_BYTES_TAG(2) };
    HL_VEC(hl_str) lines = {0};
    hl_proto_field field;
    for (hl_proto at = hl_proto_over(symbols); hl_proto_find(&at, LINES, &field);)
        HL_PUSH(lines, field.bytes);
    for (; lines.len; frame.flags |= HL_FRAME_INLINED)
        stack = call_line(work, stack, frame, lines.at[--lines.len]);
    free(lines.at);
    return stack;
}

static uint32_t call_frame(builder *work, uint32_t stack, uint32_t generation, hl_str message)
{
    enum { FUNCTION = 2, MAPPING, ADDRESS, SOURCE, LINE, BUILD_ID = 2, PATH_PARTS = 7 };
    const pf_reader *reader = work->reader;
    hl_str mapping = kept(reader, find(reader, generation, MAPPINGS, pf_number(message, MAPPING)));
    work->path.len = 0;
    pf_numbers parts = pf_numbers_of(mapping, PATH_PARTS);
    for (uint64_t id; pf_next_number(&parts, &id);) {
        hl_str part = text_of(reader, generation, PATHS, id);
        hl_buf_add_text(&work->path, part.len && *part.ptr != '/' ? "/" : "");
        hl_buf_add(&work->path, part);
    }
    hl_str path = hl_buf_str(&work->path);
    hl_frame frame = {.module = hl_profile_string(work->profile, path), .flags = HL_FRAME_SYMBOL};
    frame.flags |= hl_str_eq(path, HL_S("/kernel")) ? HL_FRAME_KERNEL : 0U;
    uint64_t address = pf_number(message, ADDRESS);
    hl_str build_id = text_of(reader, generation, BUILD_IDS, pf_number(mapping, BUILD_ID));
    hl_str symbols = kept(reader, hl_map_get(&work->symbols, address, module_key(path, build_id)));
    uint32_t named = call_lines(work, stack, frame, symbols);
    if (named != stack)
        return named;
    hl_str name = text_of(reader, generation, FUNCTIONS, pf_number(message, FUNCTION));
    if (!name.len && work->request->addresses) {
        work->path.len = 0;
        hl_buf_printf(&work->path, "0x%" PRIx64, address);
        name = hl_buf_str(&work->path);
        frame.flags |= HL_FRAME_UNKNOWN;
    }
    frame.line = (uint32_t)pf_number(message, LINE);
    return call(work, stack, frame, name,
                text_of(reader, generation, SOURCES, pf_number(message, SOURCE)));
}

/* Both forms list their frames from the outermost. */
static uint32_t stack_of(builder *work, const pf_sample *sample)
{
    enum { INLINE_FRAME = HL_BYTES_TAG(1), FRAME_IDS = 2 };
    uint64_t variant = hl_pair(sample->generation, 2U * sample->is_inline + sample->is_broken);
    uint32_t stack = hl_map_get(&work->stacks, sample->stack, variant);
    if (stack != HL_NONE)
        return stack;
    const pf_reader *reader = work->reader;
    hl_str message = kept(reader, sample->stack);
    stack = sample->is_broken ? call(work, HL_ROOT, (hl_frame){.flags = HL_FRAME_BROKEN},
                                     HL_S("[broken stack]"), HL_S(""))
                              : HL_ROOT;
    hl_proto_field field;
    for (hl_proto at = hl_proto_over(message); hl_proto_find(&at, INLINE_FRAME, &field);)
        stack = call_line(work, stack, (hl_frame){0}, field.bytes);
    pf_numbers ids = pf_numbers_of(message, FRAME_IDS);
    for (uint64_t id; pf_next_number(&ids, &id);)
        stack = call_frame(work, stack, sample->generation,
                           kept(reader, find(reader, sample->generation, FRAMES, id)));
    if (stack == HL_ROOT)
        stack = call(work, stack, (hl_frame){0}, HL_S(""), HL_S(""));
    return hl_map_intern(&work->stacks, sample->stack, variant, stack);
}

static hl_row row_of(builder *work, const pf_sample *sample, uint32_t input)
{
    enum { NANOSECONDS = 1, BYTES = 4 };
    pf_reader *reader = work->reader;
    hl_str counter = kept(reader, sample->counter);
    hl_str name = pf_bytes(counter, COUNTER_NAME);
    hl_str unit = pf_bytes(counter, COUNTER_UNIT_TEXT);
    uint64_t known_unit = pf_number(counter, COUNTER_UNIT);
    if (known_unit == NANOSECONDS || known_unit == BYTES)
        unit = known_unit == BYTES ? HL_S("bytes") : HL_S("nanoseconds");
    else if (!unit.len)
        unit = counter.len ? HL_S("count") : HL_S("samples");
    uint64_t weight;
    if (__builtin_mul_overflow(sample->weight, HL_MAX(pf_number(counter, COUNTER_MULTIPLIER), 1),
                               &weight))
        weight = UINT64_MAX;

    const hl_ftrace_thread *thread =
        hl_ftrace_thread_of(&reader->system.ftrace, (uint32_t)sample->tid);
    hl_str title = hl_trace_text(reader->trace, thread->name ? thread->name : thread->process_name);
    hl_labels labels = {sample->pid, sample->tid, hl_profile_string(work->profile, title), input};
    hl_row row = {weight * HL_FIXED_ONE, 1, stack_of(work, sample)};
    row.labels = hl_profile_labels(work->profile, labels);
    row.metric = hl_profile_metric(work->profile, name.len ? name : HL_S("samples"), unit, true);
    return row;
}

HL_DEFINE_SORT(sort_by_time, pf_sample, a->time.ns < b->time.ns)

/* A sample weighs what a running total gained since the one before it in time. That is not the one
 * before it in the file, since traced_perf writes those that it need not unwind sooner. */
static void add_followers_to_samples(pf_system *system)
{
    sort_by_time(system->followers.at, system->followers.len);
    for (size_t i = 0; i < system->followers.len; i++) {
        pf_sample sample = system->followers.at[i];
        if (sample.series) {
            uint64_t *last = &system->last_counts.at[sample.series - 1];
            uint64_t total = sample.weight;
            sample.weight -= HL_MIN(*last, total);
            *last = total;
        }
        if (sample.stack != HL_NONE)
            HL_PUSH(system->samples, sample);
    }
}

bool pf_make_profile(pf_reader *reader, const char *file, const hl_read_request *request,
                     hl_capture *out, hl_error *err)
{
    pf_system *system = &reader->system;
    builder work = {reader, out->profile = hl_profile_new(), request};
    index_symbols(&work);
    /* After the samples, whose counter is then the first metric. */
    add_followers_to_samples(system);
    int64_t *times = HL_NEW(int64_t, system->samples.len);
    hl_window all = HL_EMPTY_WINDOW;
    for (size_t i = 0; i < system->samples.len; i++) {
        if (!pf_stamp_time(reader, system->samples.at[i].time, &times[i]))
            times[i] = i ? times[i - 1] : 0;
        hl_window_widen(&all, times[i], times[i]);
    }
    int64_t origin = HL_MIN(all.from, reader->trace->start);
    work.profile->times.origin_ns = origin;
    uint32_t input = hl_profile_string(work.profile, hl_str_of(file));
    bool ok = true;
    for (size_t i = 0; ok && i < system->samples.len; i++) {
        hl_row row = row_of(&work, &system->samples.at[i], input);
        if (hl_time_range_holds(&request->time, times[i] - origin))
            ok = request->needs.parts & HL_NEED_SAMPLE_TIMES
                     ? hl_profile_add_at(work.profile, row, times[i], err)
                     : hl_profile_add(work.profile, row, err);
    }
    hl_profile_add_recording(work.profile, 0, all.to - all.from, (hl_period){0});
    hl_report_lost_events(out, system->lost_samples, file, "Perfetto's sampler",
                          "lower its frequency, or raise its ring_buffer_pages", HL_NOTICE_DOUBT,
                          request->observer);
    free(times);
    hl_map_free(&work.stacks);
    hl_map_free(&work.symbols);
    hl_buf_free(&work.path);
    return ok;
}
