/* The samples of a V8 profile. Each weighs the time until the next. */
#include "base/sort.h"
#include "read/stacks/v8/recording.h"

HL_DEFINE_SORT(sort_by_time, hl_v8_sample, a->time < b->time)

/* Beyond any clock, and such that the nanoseconds between two times fit 64 bits. */
#define LATEST_TIME (INT64_MAX / 2000 * HL_FIXED_ONE)

typedef struct {
    hl_fixed time;
    uint64_t samples;
} share;

typedef struct {
    hl_v8_recording *recording;
    uint32_t labels;
    uint32_t time_metric, count_metric; /* The first is HL_NONE if there are only hit counts. */
} committer;

void hl_v8_recording_free(hl_v8_recording *recording)
{
    free(recording->nodes.at);
    free(recording->links.at);
    free(recording->samples.at);
    hl_map_free(&recording->indexes);
}

bool hl_v8_add_samples(hl_v8_recording *recording, const hl_v8_columns *columns, bool all_or_none,
                       hl_error *err)
{
    hl_json_profile *file = recording->file;
    bool stamped = columns->stamps.len;
    HL_AUTOFREE hl_integers ids = {0};
    HL_AUTOFREE hl_integers lines = {0};
    HL_AUTOFREE hl_decimals times = {0};
    bool ok = hl_json_profile_integers(file, columns->samples, "samples", &ids, err) &&
              hl_json_profile_integers(file, columns->lines, "lines", &lines, err) &&
              hl_json_profile_decimals(file, stamped ? columns->stamps : columns->deltas,
                                       stamped ? "timestamps" : "timeDeltas", &times, err);
    size_t usable = all_or_none && ids.len != times.len ? 0 : HL_MIN(ids.len, times.len);
    for (size_t i = 0; ok && i < times.len; i++) {
        recording->clock = times.at[i] + (stamped ? 0 : recording->clock);
        ok = (recording->clock > -LATEST_TIME && recording->clock < LATEST_TIME) ||
             hl_json_profile_fail(file, columns->samples, err, "a sample's time is out of range");
        uint32_t line = lines.len == ids.len && i < usable ? hl_json_line_number(lines.at[i]) : 0;
        if (i < usable)
            HL_PUSH(recording->samples, (hl_v8_sample){recording->clock, ids.at[i], line});
    }
    for (size_t i = usable; i < ids.len; i++)
        hl_json_profile_skip(file, columns->samples);
    recording->has_end = stamped && times.len == ids.len + 1;
    recording->samples_text = ids.len ? columns->samples : recording->samples_text;
    return ok;
}

static uint32_t at_line(hl_profile *profile, uint32_t stack, uint32_t line)
{
    if (!line || stack == HL_ROOT)
        return stack;
    hl_node leaf = profile->tree.nodes.at[stack];
    hl_frame frame = profile->frames.at[leaf.frame];
    frame.line = frame.file ? line : 0;
    return hl_tree_child(&profile->tree, leaf.parent, hl_profile_frame(profile, frame));
}

/* Where a sample has no line, its weight goes to the lines of its node, and its time to a row of
 * the node itself. */
static void note_time(const committer *work, uint32_t stack, share sample, int64_t ns)
{
    hl_profile *profile = work->recording->file->profile;
    hl_row row = {.stack = stack, .labels = work->labels, .metric = work->time_metric};
    hl_sample_times_add(&profile->times,
                        hl_sample_time_of(ns, hl_profile_row(profile, row), 1, sample.time));
    row.metric = work->count_metric;
    hl_sample_times_add(&profile->times,
                        hl_sample_time_of(ns, hl_profile_row(profile, row), 1, HL_FIXED_ONE));
}

static bool add_share(const committer *work, uint32_t stack, uint32_t line, share part,
                      hl_error *err)
{
    hl_profile *profile = work->recording->file->profile;
    if (!part.time && !part.samples)
        return true;
    stack = at_line(profile, stack, line);
    hl_row timed = {part.time, part.samples, stack, work->labels, work->time_metric};
    hl_row counted = {part.samples * HL_FIXED_ONE, part.samples, stack, work->labels,
                      work->count_metric};
    return (work->time_metric == HL_NONE || hl_profile_add(profile, timed, err)) &&
           hl_profile_add(profile, counted, err);
}

static uint32_t ticks_of(hl_str position)
{
    int64_t ticks = hl_json_integer(hl_json_member(position, "ticks"));
    return ticks > 0 && ticks <= INT32_MAX ? (uint32_t)ticks : 0;
}

/* A file says only how many of a node's ticks fell on each line, so its weight is shared out in
 * that proportion. Rounding the running sum keeps the total exact. */
static bool share_among_lines(const committer *work, const hl_v8_node *node, share whole,
                              hl_error *err)
{
    hl_str positions = work->recording->file->request->time.given ? HL_S("") : node->ticks;
    hl_fixed all = 0;
    for (hl_json_walk at = hl_json_walk_of(positions); hl_json_walk_next(&at);)
        all += ticks_of(at.value);
    share given = {0};
    hl_fixed so_far = 0;
    for (hl_json_walk at = hl_json_walk_of(positions); all && hl_json_walk_next(&at);) {
        so_far += ticks_of(at.value);
        share due = {whole.time / HL_FIXED_ONE * so_far / all * HL_FIXED_ONE,
                     (uint64_t)((whole.samples * so_far + all / 2) / all)};
        due = so_far == all ? whole : due;
        uint32_t line = hl_json_line_number(hl_json_integer(hl_json_member(at.value, "line")));
        if (!add_share(work, node->stack, line,
                       (share){due.time - given.time, due.samples - given.samples}, err))
            return false;
        given = due;
    }
    return all || add_share(work, node->stack, 0, whole, err);
}

static bool weigh_samples(const committer *work, hl_fixed origin, share *shares, hl_error *err)
{
    hl_v8_recording *recording = work->recording;
    hl_json_profile *file = recording->file;
    size_t count = recording->samples.len;
    hl_v8_sample *samples = recording->samples.at;
    sort_by_time(samples, count);
    hl_fixed end = samples[count - 1].time;
    end = recording->has_end ? HL_MAX(end, recording->clock) : end;
    hl_fixed length_ns = (end - samples[0].time) / (HL_FIXED_ONE / 1000);
    file->profile->duration_ns = HL_MAX(file->profile->duration_ns, (int64_t)length_ns);
    for (size_t i = 0; i < count; i++) {
        hl_fixed since_ns = (samples[i].time - origin) / (HL_FIXED_ONE / 1000);
        if (!hl_time_range_holds(&file->request->time, (int64_t)since_ns))
            continue;
        uint32_t node = hl_map_get(&recording->indexes, (uint64_t)samples[i].node_id, 0);
        share own = {(i + 1 < count ? samples[i + 1].time : end) - samples[i].time, 1};
        bool has_stack = node != HL_NONE && recording->nodes.at[node].stack != HL_NONE;
        file->samples += has_stack;
        if (has_stack && (file->request->needs.parts & HL_NEED_ACTIVITY))
            note_time(work,
                      at_line(file->profile, recording->nodes.at[node].stack, samples[i].line), own,
                      (int64_t)since_ns);
        if (!has_stack) {
            hl_json_profile_skip(file, recording->samples_text);
        } else if (!samples[i].line) {
            shares[node].time += own.time;
            shares[node].samples++;
        } else if (!add_share(work, recording->nodes.at[node].stack, samples[i].line, own, err)) {
            return false;
        }
    }
    return true;
}

/* A profiler that was told to keep no samples still counts each node's hits. */
static bool take_hits(const hl_v8_recording *recording, share *shares)
{
    bool any = false;
    for (size_t i = 0; i < recording->nodes.len; i++) {
        const hl_v8_node *node = &recording->nodes.at[i];
        shares[i].samples = node->stack == HL_NONE ? 0 : (uint64_t)HL_MAX(node->hits, 0);
        any |= shares[i].samples != 0;
    }
    return any;
}

bool hl_v8_commit(hl_v8_recording *recording, hl_labels labels, hl_fixed origin, hl_error *err)
{
    hl_json_profile *file = recording->file;
    if (!hl_v8_resolve_nodes(recording, err))
        return false;
    HL_AUTOFREE share *shares = HL_NEW(share, recording->nodes.len);
    bool only_hits = !recording->samples_text.len && take_hits(recording, shares);
    committer work = {recording, hl_profile_labels(file->profile, labels), HL_NONE};
    if (!only_hits)
        work.time_metric = hl_profile_metric(file->profile, HL_S("microseconds"), HL_S("us"), true);
    work.count_metric = hl_profile_metric(file->profile, HL_S("samples"), HL_S("samples"), true);
    bool ok = !only_hits || !file->request->time.given ||
              hl_fail(err, HL_ERR_INPUT, "it has only hit counts, so --time cannot apply");
    ok = ok && (recording->samples.len == 0 || weigh_samples(&work, origin, shares, err));
    return ok && HL_ALL(i, recording->nodes.len,
                        !shares[i].samples ||
                            share_among_lines(&work, &recording->nodes.at[i], shares[i], err));
}
