/* A pprof file's samples. They go into the profile in batches, so that waits for memory overlap. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/word.h"
#include "model/profile/tags.h"
#include "read/stacks/pprof/reader.h"

/* A location can stand for many frames, so a short sample could otherwise ask for any depth. */
enum { BATCH_FRAMES = 16 * 1024, BATCH_SAMPLES = 512, DEEPEST_STACK = 1 << 24 };

typedef struct {
    hl_pprof_reader *reader;
    uint32_t input;
    hl_stack_stream *stream; /* That takes the samples, or null. */
    uint32_t *sole_frames;   /* By small location id; HL_NONE unless it has just one. */

    /* The batch. */
    hl_ids frames, labels;
    HL_VEC(hl_path) paths;
    HL_VEC(int64_t) values;
    HL_VEC(hl_row) rows;
    hl_pprof_messages timed;   /* Its samples, if their times are wanted. */
    hl_pprof_messages of_heap; /* Its samples, if the profile has a history of live memory. */

    hl_map label_ids; /* By the digest of a sample's labels as they are encoded. */
    HL_VEC(hl_tag) tags;
    hl_buf packed;
} sampler;

static bool is_any_of(hl_str key, const char *words)
{
    hl_str word;
    for (hl_str rest = hl_str_of(words); hl_str_split(&rest, ',', &word);)
        if (hl_str_eq(key, word))
            return true;
    return false;
}

/* Takes a thread's name or id from a tag. True if it is spelt as the writer will spell it, so that
 * the tag itself can go. */
static bool names_thread(hl_profile *profile, const hl_tag *tag, hl_labels *labels)
{
    if (tag->text.len && is_any_of(tag->key, "thread,thread name,thread_name,thread_comm,comm")) {
        bool is_own = hl_str_eq(tag->key, HL_S("thread"));
        if (is_own || !labels->thread)
            labels->thread = hl_profile_string(profile, tag->text);
        return is_own;
    }
    bool is_pid = hl_str_eq(tag->key, HL_S("pid"));
    uint64_t id = (uint64_t)tag->number;
    if ((!is_pid && !is_any_of(tag->key, "tid,thread id,thread_id")) ||
        (tag->text.len && !hl_parse_u64(tag->text, &id)))
        return false;
    *(is_pid ? &labels->pid : &labels->tid) = (int64_t)id;
    return !tag->text.len && is_any_of(tag->key, "pid,tid");
}

static hl_tag read_tag(hl_pprof_reader *reader, hl_str message)
{
    hl_pprof_numbers label = hl_pprof_read_numbers(reader, message, "label");
    hl_tag tag = {.number = (int64_t)HL_PPROF_NUMBER(label, HL_PP_LABEL_NUMBER)};
    tag.key = hl_pprof_text(reader, message, HL_PPROF_NUMBER(label, HL_PP_LABEL_KEY));
    tag.text = hl_pprof_text(reader, message, HL_PPROF_NUMBER(label, HL_PP_LABEL_TEXT));
    tag.unit = hl_pprof_text(reader, message, HL_PPROF_NUMBER(label, HL_PP_LABEL_UNIT));
    return tag;
}

/* `fields` is the part of a sample that has its labels. */
static bool push_labels(sampler *batch, hl_str fields)
{
    hl_digest key = fields.len ? hl_digest_of(fields) : (hl_digest){0};
    uint32_t id = hl_map_get(&batch->label_ids, key.low, key.high);
    if (id != HL_NONE) {
        HL_PUSH(batch->labels, id);
        return true;
    }
    hl_profile *profile = batch->reader->profile;
    hl_labels labels = {HL_NO_ID, HL_NO_ID, .input = batch->input};
    batch->tags.len = batch->packed.len = 0;
    hl_proto proto = hl_proto_over(fields);
    for (hl_proto_field field; hl_proto_find(&proto, HL_PP_SAMPLE_LABEL, &field);) {
        hl_tag tag = read_tag(batch->reader, field.bytes);
        profile->has_base |= hl_str_eq(tag.key, HL_S("pprof::base")); /* From -diff_base. */
        if (!names_thread(profile, &tag, &labels))
            HL_PUSH(batch->tags, tag);
    }
    hl_tags_pack(batch->tags.at, batch->tags.len, &batch->packed);
    labels.tags = hl_profile_string(profile, hl_buf_str(&batch->packed));
    id = hl_profile_labels(profile, labels);
    HL_PUSH(batch->labels, hl_map_intern(&batch->label_ids, key.low, key.high, id));
    return !batch->reader->failed;
}

/* A bit for each of up to 64 bytes that ends a varint. It reads whole words. */
static inline uint64_t varint_ends(const char *at, size_t count)
{
    uint64_t ends = 0;
    for (size_t i = 0; i < count; i += 8)
        ends |= hl_word_top_bits(~hl_load_le64(at + i)) << i;
    return ends & UINT64_MAX >> (64 - count);
}

/* Takes locations while they are of the usual kind, with a small id and one frame. Their ends are
 * found first, so that none waits for the length of the one before. */
static void push_plain_frames(sampler *batch, hl_proto *ids)
{
    const uint32_t *sole_frames = batch->sole_frames;
    size_t small_count = batch->reader->location_index.small_count;
    hl_str file = batch->reader->file;
    if (file.ptr + file.len - ids->end < 8)
        return;
    HL_RESERVE(batch->frames, (size_t)(ids->end - ids->at));
    uint32_t *out = batch->frames.at + batch->frames.len;
    for (bool more = true; more && ids->at < ids->end;) {
        uint64_t ends = varint_ends(ids->at, HL_MIN((size_t)(ids->end - ids->at), 64));
        size_t start = 0;
        for (; ends; ends &= ends - 1) {
            size_t last = (size_t)__builtin_ctzll(ends);
            const unsigned char *at = (const unsigned char *)ids->at + start;
            size_t id = (at[0] & 0x7fU) | ((size_t)at[1] << 7 & (start - last));
            if (last - start > 1 || id >= small_count || sole_frames[id] == HL_NONE)
                break;
            *out++ = sole_frames[id];
            start = last + 1;
        }
        ids->at += start;
        more = start && !ends;
    }
    batch->frames.len = (size_t)(out - batch->frames.at);
}

static bool push_frames(sampler *batch, hl_str ids)
{
    hl_pprof_reader *reader = batch->reader;
    hl_proto proto = hl_proto_over(ids);
    while (proto.at != proto.end) {
        push_plain_frames(batch, &proto);
        if (proto.at == proto.end)
            break;
        uint64_t id;
        if (!hl_proto_varint(&proto, &id))
            return hl_pprof_fail(reader, ids, "a sample's list of locations is cut short");
        uint32_t location = hl_pprof_find(&reader->location_index, id);
        if (location == HL_NONE)
            return hl_pprof_fail(reader, ids,
                                 "a sample is at location %" PRIu64 ", which does not exist", id);
        const uint32_t *bounds = &reader->first_frame.at[location];
        if (batch->frames.len > DEEPEST_STACK + BATCH_FRAMES)
            return hl_pprof_fail(reader, ids, "a stack is deeper than the limit of %d frames",
                                 DEEPEST_STACK);
        HL_RESERVE(batch->frames, bounds[1] - bounds[0]);
        for (uint32_t i = bounds[0]; i < bounds[1]; i++)
            batch->frames.at[batch->frames.len++] = reader->frames.at[i];
    }
    return true;
}

static bool push_values(sampler *batch, hl_str values)
{
    hl_proto proto = hl_proto_over(values);
    while (proto.at != proto.end) {
        uint64_t value;
        if (!hl_proto_varint(&proto, &value))
            return hl_pprof_fail(batch->reader, values, "a sample's list of values is cut short");
        HL_PUSH(batch->values, (int64_t)value);
    }
    return true;
}

static bool push_sample(sampler *batch, hl_str message)
{
    hl_pprof_reader *reader = batch->reader;
    size_t frames_before = batch->frames.len;
    size_t values_before = batch->values.len;
    hl_str labels = {0};
    hl_proto proto = hl_proto_over(message);
    const char *start = proto.at;
    for (hl_proto_field field; hl_proto_next(&proto, &field); start = proto.at) {
        uint32_t packed = (field.tag & 7) == HL_WIRE_VARINT ? HL_PACKED_TAG(field.tag) : field.tag;
        if ((packed == HL_PACKED_TAG(HL_PP_SAMPLE_LOCATION) && !push_frames(batch, field.bytes)) ||
            (packed == HL_PACKED_TAG(HL_PP_SAMPLE_VALUE) && !push_values(batch, field.bytes)))
            return false;
        if (field.tag == HL_PP_SAMPLE_LABEL) {
            labels.ptr = labels.ptr ? labels.ptr : start;
            labels.len = (size_t)(proto.at - labels.ptr);
        }
    }
    if (proto.state != HL_PROTO_SOUND)
        return hl_pprof_fail(reader, message, "a sample has a field of a wrong length or type");
    if (batch->values.len - values_before != reader->columns.len)
        return hl_pprof_fail(reader, message, "a sample has %zu values for %zu sample types",
                             batch->values.len - values_before, reader->columns.len);
    HL_PUSH(batch->paths, (hl_path){.depth = (uint32_t)(batch->frames.len - frames_before)});
    if (hl_pprof_wants_times(reader))
        HL_PUSH(batch->timed, message);
    if (reader->profile->heap.moments.len)
        HL_PUSH(batch->of_heap, message);
    return push_labels(batch, labels);
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void push_rows(sampler *batch, size_t sample)
{
    hl_pprof_reader *reader = batch->reader;
    const int64_t *values = &batch->values.at[sample * reader->columns.len];
    for (size_t i = 0; i < reader->columns.len; i++) {
        hl_pprof_column *column = &reader->columns.at[i];
        int64_t count = column->counts == HL_NONE ? 0 : values[column->counts];
        if (column->only_counts || (values[i] == 0 && count == 0))
            continue;
        bool negative = (values[i] ? values[i] : count) < 0;
        hl_row row = {magnitude(values[i]) * column->step,
                      (count < 0) == negative ? magnitude(count) : 0, batch->paths.at[sample].node,
                      batch->labels.at[sample],
                      negative ? hl_pprof_negative_metric(reader, column) : column->metric};
        HL_PUSH(batch->rows, row);
    }
}

static bool stream_rows(sampler *batch)
{
    for (size_t i = 0; i < batch->rows.len; i++)
        if (!hl_profile_count(batch->reader->profile, &batch->rows.at[i], batch->reader->err))
            return false;
    batch->stream->take(batch->stream, batch->paths.at, batch->rows.at, batch->rows.len);
    return true;
}

static bool add_rows(sampler *batch)
{
    hl_pprof_reader *reader = batch->reader;
    for (size_t i = 0; i < batch->timed.len; i++) {
        hl_row row = {.stack = batch->paths.at[i].node, .labels = batch->labels.at[i]};
        if (!hl_pprof_add_timed(reader, batch->timed.at[i], row,
                                &batch->values.at[i * reader->columns.len]))
            return false;
    }
    for (size_t i = 0; i < batch->of_heap.len; i++) {
        hl_row row = {.stack = batch->paths.at[i].node, .labels = batch->labels.at[i]};
        if (!hl_pprof_add_heap_changes(reader, batch->of_heap.at[i], row))
            return false;
    }
    for (size_t i = batch->timed.len; i < batch->paths.len; i++)
        push_rows(batch, i);
    return batch->stream
               ? stream_rows(batch)
               : hl_profile_add_all(reader->profile, batch->rows.at, batch->rows.len, reader->err);
}

static bool commit(sampler *batch)
{
    hl_profile *profile = batch->reader->profile;
    HL_RESERVE(batch->frames, 1);
    uint32_t *frames = batch->frames.at;
    for (size_t i = 0; i < batch->paths.len; i++) {
        hl_path *path = &batch->paths.at[i];
        hl_reverse_ids(frames, path->depth);
        path->frames = frames;
        path->node = batch->stream ? (uint32_t)i : HL_ROOT;
        frames += path->depth;
        if (batch->reader->is_dropped)
            path->depth = hl_pprof_pruned_depth(batch->reader, path->frames, path->depth);
    }
    if (batch->reader->joins_others)
        hl_profile_add_paths(profile, batch->paths.at, batch->paths.len);
    else if (!batch->stream)
        hl_tree_add_paths(&profile->tree, batch->paths.at, batch->paths.len);
    for (size_t i = 0; hl_pprof_wants_schedule(batch->reader) && i < batch->paths.len; i++)
        HL_PUSH(batch->reader->sample_stacks, batch->paths.at[i].node);
    bool ok = add_rows(batch);
    batch->frames.len = batch->labels.len = batch->paths.len = 0;
    batch->values.len = batch->rows.len = batch->timed.len = batch->of_heap.len = 0;
    return ok;
}

static void prepare(sampler *batch)
{
    enum { MOST_SAMPLES_GUESSED = 1 << 13 };
    const hl_pprof_reader *reader = batch->reader;
    const hl_pprof_index *index = &reader->location_index;
    batch->sole_frames = hl_alloc_ids(index->small_count);
    for (size_t id = 0; id < index->small_count; id++) {
        const uint32_t *bounds =
            index->small[id] == HL_NONE ? NULL : &reader->first_frame.at[index->small[id]];
        if (bounds && bounds[1] == bounds[0] + 1)
            batch->sole_frames[id] = reader->frames.at[bounds[0]];
    }
    hl_profile *profile = reader->profile;
    hl_stack_stream *stream = hl_pprof_wants_times(reader) || hl_pprof_wants_schedule(reader)
                                  ? NULL
                                  : reader->request->stacks;
    batch->stream = stream && stream->start(stream, profile) ? stream : NULL;
    if (batch->stream || reader->joins_others)
        hl_heap_history_free(&profile->heap);
    /* Most files are small, and growing their tables by steps would take a tenth of the time. */
    size_t samples = HL_MIN(reader->sample_count, MOST_SAMPLES_GUESSED);
    size_t rows = HL_MIN(samples * profile->metrics.len, 4 * MOST_SAMPLES_GUESSED);
    hl_map_reserve(&profile->row_ids, rows);
    HL_RESERVE(profile->rows, rows);
    hl_map_reserve(&profile->tree.later_children, samples);
    HL_RESERVE(profile->tree.nodes, 8 * samples);
    HL_RESERVE(batch->frames, 2 * BATCH_FRAMES);
}

bool hl_pprof_read_samples(hl_pprof_reader *reader)
{
    hl_str input =
        reader->request->needs.forgets & HL_FORGET_FILES ? HL_S("") : hl_str_of(reader->name);
    sampler batch = {reader, hl_profile_string(reader->profile, input)};
    prepare(&batch);
    hl_proto proto = hl_proto_over(reader->samples);
    bool ok = true;
    for (hl_proto_field field; ok && hl_proto_find(&proto, HL_PP_SAMPLE, &field);) {
        ok = push_sample(&batch, field.bytes);
        if (ok && (batch.frames.len >= BATCH_FRAMES || batch.paths.len >= BATCH_SAMPLES ||
                   proto.at == proto.end)) {
            ok = commit(&batch);
            hl_progress(reader->request->observer, reader->name,
                        (uint64_t)(proto.at - reader->file.ptr), reader->file.len);
        }
    }
    /* pprof keeps the comments of a file that it rewrites, and drops the samples' histories. */
    if (reader->profile->heap.changes.len == 0)
        hl_heap_history_free(&reader->profile->heap);
    free(batch.sole_frames);
    free(batch.frames.at);
    free(batch.labels.at);
    free(batch.paths.at);
    free(batch.values.at);
    free(batch.rows.at);
    free(batch.timed.at);
    free(batch.of_heap.at);
    free(batch.tags.at);
    hl_map_free(&batch.label_ids);
    hl_buf_free(&batch.packed);
    return ok;
}
