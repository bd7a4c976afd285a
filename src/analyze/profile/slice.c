#include "analyze/profile/slice.h"

#include "analyze/profile/view_frames.h"
#include "analyze/select.h"
#include "model/profile/heap_metrics.h"
#include "model/profile/signs.h"

typedef struct {
    const hl_profile *from;
    hl_profile *into;
    const hl_view_options *options;
    hl_view_frames frames;
    uint32_t *stacks, *labels, *metrics; /* Ids in `into`; HL_NONE for what is left out. */
} slicer;

static uint32_t copy_text(const slicer *slice, uint32_t id)
{
    return hl_profile_string(slice->into, hl_profile_text(slice->from, id));
}

static bool respells(const hl_view_options *options)
{
    return options->names != HL_NAMES_DEFAULT || options->demangling == HL_DEMANGLE_ALL;
}

static uint32_t copy_frame(slicer *slice, hl_frame frame)
{
    frame.name = respells(slice->options)
                     ? hl_profile_string(slice->into, hl_view_frames_name(&slice->frames, &frame))
                     : copy_text(slice, frame.name);
    frame.module = copy_text(slice, frame.module);
    frame.file = copy_text(slice, frame.file);
    return hl_profile_frame(slice->into, frame);
}

static uint32_t extend(const slicer *slice, uint32_t stack, uint32_t frame)
{
    hl_profile *into = slice->into;
    /* The inner call's line is kept, since that is where the time went. */
    if (slice->options->collapse_recursion && stack != HL_ROOT &&
        into->frames.at[into->tree.nodes.at[stack].frame].name == into->frames.at[frame].name)
        stack = into->tree.nodes.at[stack].parent;
    return hl_tree_child(&into->tree, stack, frame);
}

static void copy_stacks(slicer *slice)
{
    const hl_profile *from = slice->from;
    HL_AUTOFREE uint32_t *frames = HL_NEW(uint32_t, from->frames.len);
    for (size_t i = 0; i < from->frames.len; i++)
        frames[i] = copy_frame(slice, from->frames.at[i]);
    slice->stacks = HL_NEW(uint32_t, from->tree.nodes.len);
    for (size_t i = 1; i < from->tree.nodes.len; i++) {
        const hl_node *node = &from->tree.nodes.at[i];
        slice->stacks[i] = slice->stacks[node->parent];
        if (!(slice->frames.verdicts[node->frame] & HL_HIDDEN))
            slice->stacks[i] = extend(slice, slice->stacks[i], frames[node->frame]);
    }
    HL_AUTOFREE uint8_t *verdicts = hl_view_frames_judge_stacks(&slice->frames);
    for (size_t i = 0; i < from->tree.nodes.len; i++)
        if (!hl_verdict_keeps(verdicts[i], slice->options))
            slice->stacks[i] = HL_NONE;
}

static void copy_labels(slicer *slice)
{
    const hl_profile *from = slice->from;
    slice->labels = hl_alloc_ids(from->labels.len);
    for (size_t i = 0; i < from->labels.len; i++) {
        hl_labels labels = from->labels.at[i];
        if (!hl_select_thread(slice->options->thread, hl_profile_text(from, labels.thread),
                              labels.pid, labels.tid))
            continue;
        labels.thread = copy_text(slice, labels.thread);
        labels.input = copy_text(slice, labels.input);
        labels.tags = copy_text(slice, labels.tags);
        slice->labels[i] = hl_profile_labels(slice->into, labels);
    }
}

/* `only` is a metric, or HL_NONE for all. */
static void copy_metrics(slicer *slice, uint32_t only)
{
    const hl_profile *from = slice->from;
    slice->metrics = hl_alloc_ids(from->metrics.len);
    uint32_t subtracted = hl_subtracted_metric(from, only, slice->options->metric);
    for (size_t i = 0; i < from->metrics.len; i++) {
        const hl_metric *metric = &from->metrics.at[i];
        if (only != HL_NONE && i != only && i != subtracted && i != hl_variance_metric(from, only))
            continue;
        slice->metrics[i] = hl_profile_metric(slice->into, hl_profile_text(from, metric->name),
                                              hl_profile_text(from, metric->unit), metric->counted);
        slice->into->metrics.at[slice->metrics[i]].place = metric->place;
        slice->into->metrics.at[slice->metrics[i]].is_wait = metric->is_wait;
    }
}

static bool is_kept(const hl_row *row)
{
    return row->stack != HL_NONE && row->labels != HL_NONE && row->metric != HL_NONE;
}

/* `rows` are those of `from`, with the ids of `into`. */
static void copy_times(const slicer *slice, const hl_row *rows)
{
    const hl_sample_times *times = &slice->from->times;
    HL_AUTO(hl_sample_times) kept = {.tick_ns = times->tick_ns, .origin_ns = times->origin_ns};
    for (size_t i = 0; i < times->len; i++)
        if (is_kept(&rows[times->at[i].row]))
            HL_PUSH(kept, times->at[i]);
    hl_profile_add_times(slice->into, rows, &kept);
}

static bool copy_rows(const slicer *slice, hl_error *err)
{
    HL_AUTOFREE hl_row *rows = HL_NEW(hl_row, slice->from->rows.len);
    bool ok = true;
    for (size_t i = 0; ok && i < slice->from->rows.len; i++) {
        hl_row row = slice->from->rows.at[i];
        row.stack = slice->stacks[row.stack];
        row.labels = slice->labels[row.labels];
        row.metric = slice->metrics[row.metric];
        rows[i] = row;
        ok = !is_kept(&row) || hl_profile_add(slice->into, row, err);
    }
    if (ok)
        copy_times(slice, rows);
    return ok;
}

bool hl_profile_slice(const hl_profile *profile, const hl_view_options *options,
                      const hl_observer *observer, hl_profile **out, hl_error *err)
{
    *out = NULL;
    if (!options->metric && !options->focus && !options->ignore && !options->hide &&
        !options->thread && !options->collapse_recursion && !respells(options))
        return true;
    slicer slice = {profile, hl_profile_new(), options};
    uint32_t metric = HL_NONE;
    bool ok =
        hl_view_check_options(profile, options, err) &&
        (!options->metric || hl_select_metric(profile, options->metric, observer, &metric, err)) &&
        hl_view_frames_init(&slice.frames, profile, options, NULL, observer, err);
    if (ok) {
        copy_stacks(&slice);
        copy_labels(&slice);
        copy_metrics(&slice, metric);
        hl_profile_merge_facts(slice.into, slice.from);
        for (size_t i = 0; i < profile->runs.len; i++)
            HL_PUSH(slice.into->runs, profile->runs.at[i]);
        ok = hl_regex_check(options->thread, err) && copy_rows(&slice, err);
    }
    if (ok && slice.from->rows.len && slice.into->rows.len == 0)
        hl_notify(observer, HL_NOTICE_CHOICE, HL_NOTHING_LEFT);
    hl_view_frames_free(&slice.frames);
    free(slice.stacks);
    free(slice.labels);
    free(slice.metrics);
    *out = slice.into;
    return ok;
}
