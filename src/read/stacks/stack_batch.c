#include "read/stacks/stack_batch.h"

enum { FEWEST_MEMOS = 1 << 11, MOST_MEMOS = 1 << 16, FRAMES_ON_TRUST = 40000 };

void hl_stack_batch_init(hl_stack_batch *batch, bool stacks_repeat)
{
    *batch = (hl_stack_batch){stacks_repeat, .memos = HL_NEW(hl_batch_memo, FEWEST_MEMOS),
                              .memo_mask = FEWEST_MEMOS - 1};
}

void hl_stack_batch_free(hl_stack_batch *batch)
{
    free(batch->memos);
    hl_map_free(&batch->frame_ids);
    hl_map_free(&batch->stack_ids);
    hl_map_free(&batch->origin_ids);
    hl_buf_free(&batch->key);
    hl_arena_free(&batch->scratch);
    free(batch->new_frames.at);
    free(batch->new_origins.at);
    free(batch->new_paths.at);
    free(batch->samples.at);
    free(batch->frames.at);
    free(batch->stacks.at);
    free(batch->paths.at);
    free(batch->origins.at);
}

/* The id in `ids` of three texts and two numbers. Says in `is_new` whether it was just made. */
static uint32_t intern(hl_stack_batch *batch, hl_map *ids, const hl_str texts[3], uint64_t first,
                       uint64_t second, bool *is_new)
{
    const uint64_t numbers[] = {first, second,
                                hl_pair((uint32_t)texts[0].len, (uint32_t)texts[1].len)};
    hl_buf_set(&batch->key, HL_BYTES_OF(numbers));
    for (int i = 0; i < 3; i++)
        hl_buf_add(&batch->key, texts[i]);
    hl_digest key = hl_digest_of(hl_buf_str(&batch->key));
    size_t fresh = ids->len;
    uint32_t id = hl_map_intern(ids, key.low, key.high, fresh);
    *is_new = id == fresh;
    return id;
}

static uint32_t remember(hl_stack_batch *batch, hl_digest raw, uint32_t id)
{
    if (++batch->misses == FEWEST_MEMOS / 2) {
        free(batch->memos);
        batch->memos = HL_NEW(hl_batch_memo, MOST_MEMOS);
        batch->memo_mask = MOST_MEMOS - 1;
    }
    batch->memos[raw.low & batch->memo_mask] =
        (hl_batch_memo){(uint32_t)(raw.low >> 32), id + 1, raw.high};
    return id;
}

uint32_t hl_stack_batch_frame(hl_stack_batch *batch, hl_digest raw, const hl_frame_text *frame)
{
    const hl_str texts[] = {frame->name, frame->module, frame->file};
    bool is_new;
    uint32_t id = intern(batch, &batch->frame_ids, texts, hl_pair(frame->line, frame->start_line),
                         frame->flags, &is_new);
    if (is_new)
        HL_PUSH(batch->new_frames, *frame);
    return remember(batch, raw, id);
}

uint32_t hl_stack_batch_sole_frame(hl_stack_batch *batch, hl_digest raw, const hl_frame_text *frame)
{
    uint32_t id = hl_map_get(&batch->frame_ids, raw.low, raw.high);
    if (id != HL_NONE) {
        batch->frames_met_again++;
        return remember(batch, raw, id);
    }
    id = (uint32_t)(batch->frames.len + batch->new_frames.len);
    HL_PUSH(batch->new_frames, *frame);
    /* The commit unites equal frames anyway, so the map grows only while it saves work. */
    if (batch->frame_ids.len < FRAMES_ON_TRUST + 2 * batch->frames_met_again)
        hl_map_intern(&batch->frame_ids, raw.low, raw.high, id);
    return remember(batch, raw, id);
}

uint32_t hl_stack_batch_origin(hl_stack_batch *batch, const hl_origin_text *origin)
{
    const hl_str texts[] = {origin->thread, origin->metric, origin->unit};
    bool is_new;
    uint32_t id = intern(batch, &batch->origin_ids, texts, (uint64_t)origin->pid,
                         (uint64_t)origin->tid, &is_new);
    if (is_new)
        HL_PUSH(batch->new_origins, *origin);
    return id;
}

uint32_t hl_stack_batch_stack(hl_stack_batch *batch, const uint32_t *frames, size_t depth)
{
    if (batch->stacks_repeat) {
        hl_digest key = hl_digest_of((hl_str){(const char *)frames, depth * sizeof *frames});
        uint32_t id = hl_map_intern(&batch->stack_ids, key.low, key.high, batch->stack_count);
        if (id != batch->stack_count)
            return id;
    }
    HL_PUSH(batch->new_paths, (uint32_t)depth);
    HL_RESERVE(batch->new_paths, depth);
    if (depth)
        memcpy(batch->new_paths.at + batch->new_paths.len, frames, depth * sizeof *frames);
    batch->new_paths.len += depth;
    return batch->stack_count++;
}

static void commit_frames(hl_stack_batch *batch, hl_profile *profile)
{
    size_t count = batch->new_frames.len;
    if (count == 0)
        return;
    HL_RESERVE(batch->frames, count);
    enum { AT_ONCE = 64, TEXTS = 3 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const hl_frame_text *some = batch->new_frames.at + first;
        size_t length = HL_MIN(count - first, AT_ONCE);
        hl_str texts[TEXTS * AT_ONCE];
        uint32_t ids[TEXTS * AT_ONCE];
        hl_frame frames[AT_ONCE];
        for (size_t i = 0; i < length; i++) {
            texts[TEXTS * i] = some[i].name;
            texts[TEXTS * i + 1] = some[i].module;
            texts[TEXTS * i + 2] = some[i].file;
        }
        hl_strings_intern_all(&profile->strings, texts, TEXTS * length, ids);
        for (size_t i = 0; i < length; i++)
            frames[i] = (hl_frame){ids[TEXTS * i], ids[TEXTS * i + 1], ids[TEXTS * i + 2],
                                   some[i].line,   some[i].flags,      some[i].start_line};
        hl_profile_add_frames(profile, frames, length,
                              batch->frames.at + batch->frames.len + first);
    }
    batch->frames.len += count;
    batch->new_frames.len = 0;
}

static void commit_origins(hl_stack_batch *batch, hl_profile *profile, const char *input)
{
    HL_EACH (const hl_origin_text, text, batch->new_origins) {
        hl_labels labels = {.pid = text->pid, .tid = text->tid};
        labels.thread = hl_profile_string(profile, text->thread);
        labels.input = hl_profile_string(profile, hl_str_of(input));
        hl_batch_origin origin = {.labels = hl_profile_labels(profile, labels)};
        origin.metric = hl_profile_metric(profile, text->metric, text->unit, text->counted);
        HL_PUSH(batch->origins, origin);
    }
    batch->new_origins.len = 0;
}

static void commit_paths(hl_stack_batch *batch, hl_profile *profile)
{
    batch->paths.len = 0;
    for (size_t at = 0; at < batch->new_paths.len;) {
        uint32_t depth = batch->new_paths.at[at++];
        uint32_t *frames = batch->new_paths.at + at;
        for (size_t i = 0; i < depth; i++)
            frames[i] = batch->frames.at[frames[i]];
        HL_PUSH(batch->paths, (hl_path){frames, depth});
        at += depth;
    }
    hl_tree_add_paths(&profile->tree, batch->paths.at, batch->paths.len);
    for (size_t i = 0; i < batch->paths.len; i++)
        HL_PUSH(batch->stacks, batch->paths.at[i].node);
    batch->new_paths.len = 0;
}

hl_row hl_stack_batch_row(const hl_stack_batch *batch, size_t index)
{
    const hl_batch_sample *sample = &batch->samples.at[index];
    hl_batch_origin origin = batch->origins.at[sample->origin];
    return (hl_row){sample->weight, 1, batch->stacks.at[sample->stack], origin.labels,
                    origin.metric};
}

static bool commit_samples(hl_stack_batch *batch, hl_profile *profile, hl_error *err)
{
    enum { AHEAD = 12 };
    for (size_t i = 0; i < batch->samples.len + AHEAD; i++) {
        if (i < batch->samples.len) {
            hl_row coming = hl_stack_batch_row(batch, i);
            hl_profile_prefetch(profile, &coming);
        }
        if (i < AHEAD)
            continue;
        hl_row row = hl_stack_batch_row(batch, i - AHEAD);
        int64_t ns = batch->samples.at[i - AHEAD].ns;
        if (!(ns == HL_UNTIMED ? hl_profile_add(profile, row, err)
                               : hl_profile_add_at(profile, row, ns, err)))
            return false;
    }
    batch->samples.len = 0;
    return true;
}

bool hl_stack_batch_commit(hl_stack_batch *batch, hl_profile *profile, const char *input,
                           hl_error *err)
{
    commit_frames(batch, profile);
    commit_origins(batch, profile, input);
    commit_paths(batch, profile);
    hl_arena_free(&batch->scratch);
    if (!commit_samples(batch, profile, err))
        return false;
    if (!batch->stacks_repeat)
        batch->stacks.len = batch->stack_count = 0;
    return true;
}
