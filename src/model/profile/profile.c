#include "model/profile/profile.h"

#include "base/hash.h"
#include "model/profile/arcs.h"

hl_profile *hl_profile_new(void)
{
    hl_profile *profile = HL_NEW(hl_profile, 1);
    hl_tree_init(&profile->tree);
    return profile;
}

void hl_profile_drop_indexes(hl_profile *profile)
{
    hl_index_free(&profile->strings.index);
    hl_map_free(&profile->frame_ids);
    hl_map_free(&profile->row_ids);
    hl_map_free(&profile->stack_ids);
    free(profile->first_frames.at);
    free(profile->first_rows.at);
    profile->first_frames = profile->first_rows = (hl_ids){0};
}

void hl_profile_free(hl_profile *profile)
{
    if (!profile)
        return;
    hl_profile_drop_indexes(profile);
    hl_strings_free(&profile->strings);
    hl_tree_free(&profile->tree);
    free(profile->frames.at);
    free(profile->builds.at);
    free(profile->labels.at);
    free(profile->metrics.at);
    free(profile->rows.at);
    hl_sample_times_free(&profile->times);
    hl_heap_history_free(&profile->heap);
    free(profile->runs.at);
    free(profile->schedule.at);
    free(profile->calls.at);
    hl_map_free(&profile->call_ids);
    hl_map_free(&profile->label_ids);
    hl_map_free(&profile->metric_ids);
    free(profile);
}

uint32_t hl_profile_string(hl_profile *profile, hl_str text)
{
    return hl_strings_intern(&profile->strings, text);
}

/* The id of an equal frame, which if there is none becomes `fresh`. */
static uint32_t index_frame(hl_profile *profile, const hl_frame *frame, hl_digest key, size_t fresh)
{
    uint32_t *first = hl_id_at(&profile->first_frames, frame->name);
    if (*first == HL_NONE)
        return *first = (uint32_t)fresh;
    if (memcmp(&profile->frames.at[*first], frame, sizeof *frame) == 0)
        return *first;
    return hl_map_intern(&profile->frame_ids, key.low, key.high, fresh);
}

static uint32_t intern_frame(hl_profile *profile, const hl_frame *frame, hl_digest key)
{
    size_t unindexed = profile->first_frames.len ? 0 : profile->frames.len;
    for (size_t i = 0; i < unindexed; i++) {
        const hl_frame *known = &profile->frames.at[i];
        index_frame(profile, known, hl_digest_of(HL_BYTES_OF(*known)), i);
    }
    uint32_t id = index_frame(profile, frame, key, profile->frames.len);
    if (id == profile->frames.len)
        HL_PUSH(profile->frames, *frame);
    return id;
}

uint32_t hl_profile_frame(hl_profile *profile, hl_frame frame)
{
    return intern_frame(profile, &frame, hl_digest_of(HL_BYTES_OF(frame)));
}

void hl_profile_add_frames(hl_profile *profile, const hl_frame *frames, size_t count, uint32_t *ids)
{
    enum { AT_ONCE = 32 };
    hl_map_reserve(&profile->frame_ids, count - HL_MIN(count, profile->strings.texts.len));
    HL_RESERVE(profile->frames, count);
    for (size_t first = 0; first < count; first += AT_ONCE) {
        hl_digest keys[AT_ONCE];
        size_t some = HL_MIN(count - first, AT_ONCE);
        for (size_t i = 0; i < some; i++) {
            keys[i] = hl_digest_of(HL_BYTES_OF(frames[first + i]));
            hl_map_prefetch(&profile->frame_ids, keys[i].low, keys[i].high);
        }
        for (size_t i = 0; i < some; i++)
            ids[first + i] = intern_frame(profile, &frames[first + i], keys[i]);
    }
}

void hl_profile_add_paths(hl_profile *profile, hl_path *paths, size_t count)
{
    enum { AT_ONCE = 128 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        hl_path *some = paths + first;
        size_t length = HL_MIN(count - first, AT_ONCE);
        hl_digest keys[AT_ONCE];
        for (size_t i = 0; i < length; i++) {
            keys[i] = hl_digest_of(
                (hl_str){(const char *)some[i].frames, some[i].depth * sizeof(uint32_t)});
            hl_map_prefetch(&profile->stack_ids, keys[i].low, keys[i].high);
        }
        hl_path unknown[AT_ONCE];
        size_t misses = 0;
        for (size_t i = 0; i < length; i++) {
            unknown[misses] = some[i];
            some[i].node = hl_map_get(&profile->stack_ids, keys[i].low, keys[i].high);
            misses += some[i].node == HL_NONE;
        }
        hl_tree_add_paths(&profile->tree, unknown, misses);
        for (size_t i = 0, next = 0; i < length && next < misses; i++)
            if (some[i].node == HL_NONE)
                some[i].node = hl_map_intern(&profile->stack_ids, keys[i].low, keys[i].high,
                                             unknown[next++].node);
    }
}

uint32_t hl_profile_labels(hl_profile *profile, hl_labels labels)
{
    hl_digest key = hl_digest_of(
        (hl_str){(const char *)&labels, offsetof(hl_labels, tags) + sizeof labels.tags});
    return HL_INTERN(&profile->label_ids, key.low, key.high, profile->labels, labels);
}

bool hl_profile_has_metric(const hl_profile *profile, hl_str name)
{
    return HL_ANY(i, profile->metrics.len,
                  hl_str_eq(hl_profile_text(profile, profile->metrics.at[i].name), name));
}

uint32_t hl_profile_metric(hl_profile *profile, hl_str name, hl_str unit, bool counted)
{
    hl_metric metric = {.counted = counted};
    metric.name = hl_profile_string(profile, name);
    metric.unit = hl_profile_string(profile, unit);
    uint32_t id =
        HL_INTERN(&profile->metric_ids, metric.name, metric.unit, profile->metrics, metric);
    profile->metrics.at[id].counted &= counted;
    return id;
}

bool hl_profile_count(hl_profile *profile, const hl_row *row, hl_error *err)
{
    hl_metric *metric = &profile->metrics.at[row->metric];
    if (__builtin_add_overflow(metric->total, row->weight, &metric->total) ||
        __builtin_add_overflow(metric->samples, row->samples, &metric->samples))
        return hl_fail(err, HL_ERR_INPUT, "the weights of %s add up to more than 1e29",
                       hl_profile_text(profile, metric->name).ptr);
    return true;
}

/* The id of the row with the same key, which if there is none becomes `fresh`. */
static inline uint32_t index_row(hl_profile *profile, const hl_row *row, size_t fresh)
{
    if (row->labels || row->metric)
        return hl_map_intern(&profile->row_ids, hl_pair(row->stack, row->labels), row->metric,
                             fresh);
    uint32_t *first = hl_id_at(&profile->first_rows, row->stack);
    return *first == HL_NONE ? *first = (uint32_t)fresh : *first;
}

/* The row with the same key, which starts without weight if it is new. */
static inline uint32_t place_row(hl_profile *profile, const hl_row *row)
{
    size_t unindexed = profile->first_rows.len || profile->row_ids.len ? 0 : profile->rows.len;
    for (size_t i = 0; i < unindexed; i++)
        index_row(profile, &profile->rows.at[i], i);
    uint32_t id = index_row(profile, row, profile->rows.len);
    if (id == profile->rows.len)
        HL_PUSH(profile->rows, (hl_row){0, 0, row->stack, row->labels, row->metric});
    return id;
}

static inline bool add_to(hl_profile *profile, uint32_t id, const hl_row *row, hl_error *err)
{
    if (!hl_profile_count(profile, row, err))
        return false;
    profile->rows.at[id].weight += row->weight;
    profile->rows.at[id].samples += row->samples;
    return true;
}

bool hl_profile_add(hl_profile *profile, hl_row row, hl_error *err)
{
    return add_to(profile, place_row(profile, &row), &row, err);
}

uint32_t hl_profile_row(hl_profile *profile, hl_row row)
{
    return place_row(profile, &row);
}

void hl_profile_add_call(hl_profile *profile, hl_stated_call call)
{
    hl_digest key = hl_digest_of((hl_str){(const char *)&call, offsetof(hl_stated_call, count)});
    uint32_t id = hl_map_intern(&profile->call_ids, key.low, key.high, profile->calls.len);
    if (id == profile->calls.len) {
        HL_PUSH(profile->calls, call);
        return;
    }
    hl_stated_call *known = &profile->calls.at[id];
    known->count += call.count;
    known->self = hl_saturating_add(known->self, call.self);
    known->total = hl_saturating_add(known->total, call.total);
}

bool hl_profile_add_at(hl_profile *profile, hl_row row, int64_t ns, hl_error *err)
{
    uint32_t id = place_row(profile, &row);
    hl_sample_times_add(&profile->times, hl_sample_time_of(ns, id, row.samples, row.weight));
    return add_to(profile, id, &row, err);
}

void hl_profile_add_times(hl_profile *profile, const hl_row *rows, const hl_sample_times *times)
{
    profile->times.tick_ns = times->tick_ns;
    profile->times.origin_ns = times->origin_ns;
    profile->times.are_weighed = times->are_weighed;
    for (size_t i = 0; i < times->len; i++) {
        hl_sample_time time = times->at[i];
        time.row = place_row(profile, &rows[time.row]);
        hl_sample_times_add(&profile->times, time);
    }
}

/* Each row waits for memory twice, for its key and for its figures, so each wait is begun for many
 * rows together. */
bool hl_profile_add_all(hl_profile *profile, const hl_row *rows, size_t count, hl_error *err)
{
    enum { AT_ONCE = 32 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const hl_row *some = rows + first;
        size_t length = HL_MIN(count - first, AT_ONCE);
        uint32_t ids[AT_ONCE];
        for (size_t i = 0; i < length; i++)
            hl_profile_prefetch(profile, &some[i]);
        for (size_t i = 0; i < length; i++) {
            ids[i] = place_row(profile, &some[i]);
            hl_prefetch(&profile->rows.at[ids[i]]);
        }
        for (size_t i = 0; i < length; i++)
            if (!add_to(profile, ids[i], &some[i], err))
                return false;
    }
    return true;
}

static uint32_t copy_string(hl_profile *into, const hl_profile *from, uint32_t id)
{
    return hl_profile_string(into, hl_profile_text(from, id));
}

/* For each frame of `from`, its id in `into`. */
static uint32_t *copy_frames(hl_profile *into, const hl_profile *from)
{
    HL_AUTOFREE hl_frame *frames = hl_realloc(NULL, from->frames.len, sizeof *frames);
    uint32_t *places = hl_alloc_ids(hl_strings_count(&from->strings)); /* In `used`. */
    HL_VEC(hl_str) used = {0};
    HL_EACH (const hl_frame, frame, from->frames) {
        const uint32_t texts[] = {frame->name, frame->module, frame->file};
        for (size_t k = 0; k < HL_COUNT(texts); k++) {
            if (places[texts[k]] == HL_NONE) {
                places[texts[k]] = (uint32_t)used.len;
                HL_PUSH(used, hl_profile_text(from, texts[k]));
            }
        }
    }
    HL_AUTOFREE uint32_t *strings = HL_NEW(uint32_t, used.len);
    hl_strings_intern_all(&into->strings, used.at, used.len, strings);
    for (size_t i = 0; i < from->frames.len; i++) {
        frames[i] = from->frames.at[i];
        frames[i].name = strings[places[frames[i].name]];
        frames[i].module = strings[places[frames[i].module]];
        frames[i].file = strings[places[frames[i].file]];
    }
    free(used.at);
    free(places);
    uint32_t *ids = HL_NEW(uint32_t, from->frames.len);
    hl_profile_add_frames(into, frames, from->frames.len, ids);
    return ids;
}

void hl_profile_add_recording(hl_profile *profile, int64_t started_ns, int64_t duration_ns,
                              hl_period period)
{
    /* Separate recordings share no clock, so their lengths add up. */
    if (__builtin_add_overflow(profile->duration_ns, duration_ns, &profile->duration_ns))
        profile->duration_ns = 0;
    if (started_ns && (!profile->started_ns || started_ns < profile->started_ns))
        profile->started_ns = started_ns;
    /* pprof's own merge also keeps the longest. */
    const hl_period *known = &profile->period;
    if (!known->type ||
        (period.type == known->type && period.unit == known->unit && period.length > known->length))
        profile->period = period;
}

void hl_profile_add_build(hl_profile *profile, hl_module_build build)
{
    for (size_t i = 0; i < profile->builds.len; i++)
        if (profile->builds.at[i].module == build.module && profile->builds.at[i].id == build.id)
            return;
    if (build.id)
        HL_PUSH(profile->builds, build);
}

void hl_profile_merge_facts(hl_profile *into, const hl_profile *from)
{
    for (size_t i = 0; i < from->builds.len; i++) {
        uint32_t module = copy_string(into, from, from->builds.at[i].module);
        hl_profile_add_build(
            into, (hl_module_build){module, copy_string(into, from, from->builds.at[i].id)});
    }
    into->files += from->files;
    into->rooted_at_threads |= from->rooted_at_threads;
    into->counts_spans |= from->counts_spans;
    into->has_base |= from->has_base;
    hl_period period = {.type = copy_string(into, from, from->period.type),
                        .length = from->period.length};
    period.unit = copy_string(into, from, from->period.unit);
    hl_profile_add_recording(into, from->started_ns, from->duration_ns, period);
}

/* The last three give the ids in `into`. */
static void merge_calls(hl_profile *into, const hl_profile *from, const uint32_t *frames,
                        const uint32_t *labels, const uint32_t *metrics)
{
    for (size_t i = 0; i < from->calls.len; i++) {
        hl_stated_call call = from->calls.at[i];
        call.callee = frames[call.callee];
        call.labels = labels[call.labels];
        call.metric = metrics[call.metric];
        if (call.caller != HL_NONE) {
            call.caller = frames[call.caller];
            call.site = frames[call.site];
        }
        if (call.metric != HL_NONE)
            hl_profile_add_call(into, call);
    }
}

bool hl_profile_merge(hl_profile *into, const hl_profile *from, size_t first, size_t count,
                      hl_error *err)
{
    hl_sample_times_free(&into->times);
    into->schedule.len = 0;
    hl_heap_history_free(&into->heap);
    into->runs.len = 0;
    HL_AUTOFREE uint32_t *frames = copy_frames(into, from);
    HL_AUTOFREE uint32_t *stacks = hl_tree_merge(&into->tree, &from->tree, frames);
    HL_AUTOFREE uint32_t *labels = HL_NEW(uint32_t, from->labels.len);
    for (size_t i = 0; i < from->labels.len; i++) {
        hl_labels copy = from->labels.at[i];
        copy.thread = copy_string(into, from, copy.thread);
        copy.input = copy_string(into, from, copy.input);
        copy.tags = copy_string(into, from, copy.tags);
        labels[i] = hl_profile_labels(into, copy);
    }
    HL_AUTOFREE uint32_t *metrics = hl_alloc_ids(from->metrics.len);
    for (size_t i = first; i < first + count; i++) {
        const hl_metric *metric = &from->metrics.at[i];
        metrics[i] = hl_profile_metric(into, hl_profile_text(from, metric->name),
                                       hl_profile_text(from, metric->unit), metric->counted);
        into->metrics.at[metrics[i]].files += metric->files;
        if (!into->metrics.at[metrics[i]].place)
            into->metrics.at[metrics[i]].place = metric->place;
    }
    bool ok = true;
    hl_row batch[256];
    size_t waiting = 0;
    for (size_t i = 0; ok && i < from->rows.len; i++) {
        hl_row row = from->rows.at[i];
        row.stack = stacks[row.stack];
        row.labels = labels[row.labels];
        row.metric = metrics[row.metric];
        batch[waiting] = row;
        waiting += row.metric != HL_NONE;
        if (waiting == HL_COUNT(batch) || i + 1 == from->rows.len) {
            ok = hl_profile_add_all(into, batch, waiting, err);
            waiting = 0;
        }
    }
    merge_calls(into, from, frames, labels, metrics);
    hl_profile_merge_facts(into, from);
    return ok;
}
