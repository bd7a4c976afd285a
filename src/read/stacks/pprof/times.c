/* The sample times and the runs that `hotlap record` adds to a pprof file. */
#include "read/stacks/pprof/reader.h"
#include "read/stacks/wait_clip.h"

/* So that a time plus a length cannot overflow. */
#define LATEST_NS (INT64_MAX / 2)

void hl_pprof_read_run(hl_pprof_reader *reader, hl_str words)
{
    enum { NUMBER, STARTED, DURATION, WORDS };
    uint64_t numbers[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        if (!hl_parse_u64(hl_str_take_word(&words), &numbers[i]) || numbers[i] > LATEST_NS)
            return;
    reader->mixes_runs |= numbers[NUMBER] != reader->profile->runs.len + 1;
    HL_PUSH(reader->profile->runs,
            (hl_recorded_run){(int64_t)numbers[STARTED], (int64_t)numbers[DURATION]});
}

/* How much of [from_ns, to_ns) lies in the range. */
static int64_t overlap_ns(const hl_time_range *range, int64_t from_ns, int64_t to_ns)
{
    from_ns = HL_MAX(from_ns, range->from_ns);
    to_ns = HL_MIN(to_ns, range->to_ns);
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* pprof keeps the comments of a file that it rewrites, and drops the samples' times. */
static bool has_times(const hl_pprof_reader *reader)
{
    hl_proto samples = hl_proto_over(reader->samples);
    hl_proto_field first;
    if (!hl_proto_find(&samples, HL_PP_SAMPLE, &first))
        return true;
    hl_proto fields = hl_proto_over(first.bytes);
    return hl_proto_find(&fields, HL_PP_SAMPLE_TIMES, &first);
}

static bool splits_tick(int64_t bound_ns, int64_t tick_ns)
{
    return bound_ns > 0 && bound_ns < INT64_MAX && bound_ns % tick_ns;
}

bool hl_pprof_settle_times(hl_pprof_reader *reader)
{
    hl_profile *profile = reader->profile;
    const hl_time_range *range = &reader->request->time;
    if (reader->mixes_runs || reader->joins_others)
        profile->runs.len = 0;
    if (reader->tick_ns && !has_times(reader))
        reader->tick_ns = 0;
    if (!range->given)
        return true;
    if (profile->heap.moments.len)
        return hl_fail(reader->err, HL_ERR_INPUT,
                       "--time cannot apply to a heap profile; `hotlap show` and `hotlap report` "
                       "draw its live memory over time");
    if (!reader->tick_ns)
        return hl_fail(reader->err, HL_ERR_INPUT,
                       "its samples have no times, so --time cannot apply; of pprof files, only "
                       "those that `hotlap record` saved have them, and not those of 0.1.0");
    if (splits_tick(range->from_ns, reader->tick_ns) || splits_tick(range->to_ns, reader->tick_ns))
        hl_notify(reader->request->observer, HL_NOTICE_CHOICE,
                  "%s: it keeps times to %g ms, so --time is rounded up to that", reader->name,
                  (double)reader->tick_ns / 1e6);
    reader->duration_ns = profile->runs.len ? 0 : overlap_ns(range, 0, reader->duration_ns);
    for (size_t i = 0; i < profile->runs.len; i++) {
        int64_t kept_ns = overlap_ns(range, 0, profile->runs.at[i].duration_ns);
        reader->duration_ns = HL_MIN(reader->duration_ns + kept_ns, LATEST_NS);
    }
    return true;
}

static bool keeps_times(const hl_pprof_reader *reader)
{
    return reader->request->needs.parts & HL_NEED_SAMPLE_TIMES;
}

bool hl_pprof_wants_times(const hl_pprof_reader *reader)
{
    return reader->tick_ns && (reader->request->time.given || keeps_times(reader));
}

/* `row.weight` is still a value of the file. A wait counts for its part inside --time. */
static bool add_entry(hl_pprof_reader *reader, const hl_pprof_column *column, hl_row row,
                      int64_t ns)
{
    const hl_time_range *range = &reader->request->time;
    uint64_t value = (uint64_t)row.weight;
    if (reader->profile->metrics.at[row.metric].is_wait ? !hl_clip_wait(range, &ns, &value)
                                                        : !hl_time_range_holds(range, ns))
        return true;
    row.weight = (hl_fixed)value * column->step;
    return keeps_times(reader) ? hl_profile_add_at(reader->profile, row, ns, reader->err)
                               : hl_profile_add(reader->profile, row, reader->err);
}

/* Takes each entry's weight from `unexplained`, which has an item for each column. */
static bool add_entries(hl_pprof_reader *reader, hl_str field, hl_row row, hl_fixed *unexplained)
{
    hl_proto numbers = hl_proto_over(field);
    uint64_t type;
    uint64_t is_wait;
    if (!hl_proto_varint(&numbers, &type) || !hl_proto_varint(&numbers, &is_wait) ||
        type >= reader->columns.len || reader->columns.at[type].only_counts)
        return hl_pprof_fail(reader, field, "a sample has times for no sample type");
    const hl_pprof_column *column = &reader->columns.at[type];
    row.metric = column->metric;
    reader->profile->metrics.at[row.metric].is_wait = is_wait;
    for (uint64_t tick = 0; numbers.at != numbers.end;) {
        uint64_t step;
        uint64_t samples;
        uint64_t weight;
        if (!hl_proto_varint(&numbers, &step) || !hl_proto_varint(&numbers, &samples) ||
            !hl_proto_varint(&numbers, &weight))
            return hl_pprof_fail(reader, field, "a sample's list of times is cut short");
        tick += step;
        if (tick > (uint64_t)(LATEST_NS / reader->tick_ns) || weight > LATEST_NS ||
            samples > UINT32_MAX)
            return hl_pprof_fail(reader, field, "a sample's time or weight is out of range");
        unexplained[type] -= weight;
        row.weight = weight;
        row.samples = column->counts == HL_NONE ? 0 : samples;
        if (!add_entry(reader, column, row, (int64_t)tick * reader->tick_ns))
            return false;
    }
    return true;
}

bool hl_pprof_add_timed(hl_pprof_reader *reader, hl_str sample, hl_row row, const int64_t *values)
{
    if (!reader->unexplained)
        reader->unexplained = HL_ARENA_NEW(&reader->arena, hl_fixed, reader->columns.len);
    for (size_t i = 0; i < reader->columns.len; i++)
        reader->unexplained[i] = reader->columns.at[i].only_counts ? 0 : values[i];
    reader->profile->times.tick_ns = HL_MAX(reader->profile->times.tick_ns, reader->tick_ns);
    reader->profile->times.are_saved = true;
    hl_proto fields = hl_proto_over(sample);
    for (hl_proto_field field; hl_proto_find(&fields, HL_PP_SAMPLE_TIMES, &field);)
        if (!add_entries(reader, field.bytes, row, reader->unexplained))
            return false;
    for (size_t i = 0; i < reader->columns.len; i++)
        if (reader->unexplained[i])
            return hl_pprof_fail(reader, sample, "a sample's times do not add up to its value");
    return true;
}
