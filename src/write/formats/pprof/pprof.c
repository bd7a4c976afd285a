/* The pprof writer: its samples with their labels, and the order of the whole. */
#include <inttypes.h>

#include "model/profile/tags.h"
#include "write/formats/pprof/writer.h"

void hl_pprof_write_comment(hl_pprof_writer *writer, const char *format, ...)
{
    HL_AUTO(hl_buf) text = {0};
    hl_buf_add(&text, HL_S(HL_PP_MARK));
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&text, format, args);
    va_end(args);
    hl_pprof_put_string(writer, hl_sink_buf(writer->sink), HL_PP_COMMENT, hl_buf_str(&text));
}

void hl_pprof_write_type(hl_pprof_writer *writer, uint32_t tag, hl_str type, hl_str unit)
{
    hl_buf *out = hl_sink_buf(writer->sink);
    size_t content = hl_proto_open(out, tag);
    hl_pprof_put_string(writer, out, HL_PP_TYPE_NAME, type);
    hl_pprof_put_string(writer, out, HL_PP_TYPE_UNIT, unit);
    hl_proto_close(out, content);
}

static void put_tag(hl_pprof_writer *writer, hl_buf *out, const hl_tag *tag)
{
    size_t content = hl_proto_open(out, HL_PP_SAMPLE_LABEL);
    hl_pprof_put_string(writer, out, HL_PP_LABEL_KEY, tag->key);
    hl_pprof_put_string(writer, out, HL_PP_LABEL_TEXT, tag->text);
    if (tag->number)
        hl_proto_put_varint(out, HL_PP_LABEL_NUMBER, (uint64_t)tag->number);
    hl_pprof_put_string(writer, out, HL_PP_LABEL_UNIT, tag->unit);
    hl_proto_close(out, content);
}

static void put_labels(hl_pprof_writer *writer, hl_buf *out, const hl_labels *labels)
{
    const hl_profile *profile = writer->profile;
    hl_tag tag;
    for (hl_str rest = hl_profile_text(profile, labels->tags); hl_tags_take(&rest, &tag);)
        put_tag(writer, out, &tag);
    if (labels->thread)
        put_tag(writer, out, &(hl_tag){HL_S("thread"), hl_profile_text(profile, labels->thread)});
    if (labels->pid != HL_NO_ID)
        put_tag(writer, out, &(hl_tag){HL_S("pid"), .number = labels->pid});
    if (labels->tid != HL_NO_ID)
        put_tag(writer, out, &(hl_tag){HL_S("tid"), .number = labels->tid});
}

static void gather_samples(hl_pprof_writer *writer)
{
    const hl_profile *profile = writer->profile;
    HL_AUTOFREE uint32_t *encodings = hl_alloc_ids(profile->labels.len);
    HL_AUTO(hl_buf) fields = {0};
    HL_AUTO(hl_map) ids = {0};
    writer->sample_of_row = HL_NEW(uint32_t, profile->rows.len);
    for (size_t i = 0; i < profile->rows.len; i++) {
        const hl_row *row = &profile->rows.at[i];
        if (encodings[row->labels] == HL_NONE) {
            fields.len = 0;
            put_labels(writer, &fields, &profile->labels.at[row->labels]);
            encodings[row->labels] = hl_strings_intern(&writer->labels, hl_buf_str(&fields));
        }
        hl_pprof_sample sample = {row->stack, encodings[row->labels]};
        uint32_t id =
            HL_INTERN(&ids, hl_pair(sample.stack, sample.labels), 0, writer->samples, sample);
        writer->sample_of_row[i] = id;
    }
}

static int by_sample_and_row(const void *context, uint32_t a, uint32_t b)
{
    const hl_pprof_writer *writer = context;
    uint32_t one = writer->profile->times.at[a].row;
    uint32_t other = writer->profile->times.at[b].row;
    return HL_COMPARE(hl_pair(writer->sample_of_row[one], one),
                      hl_pair(writer->sample_of_row[other], other));
}

/* Null after the last. */
static const hl_sample_time *next_time(const hl_pprof_writer *writer)
{
    const hl_sample_times *times = &writer->profile->times;
    return writer->time_order && writer->times_written < times->len
               ? &times->at[writer->time_order[writer->times_written]]
               : NULL;
}

static void put_times(hl_pprof_writer *writer, hl_buf *out, size_t sample)
{
    const hl_profile *profile = writer->profile;
    const hl_sample_time *time = next_time(writer);
    while (time && writer->sample_of_row[time->row] == sample) {
        uint32_t row = time->row;
        uint32_t metric = profile->rows.at[row].metric;
        size_t content = hl_proto_open(out, HL_PP_SAMPLE_TIMES);
        hl_proto_add_varint(out, writer->type_of_metric[metric]);
        hl_proto_add_varint(out, profile->metrics.at[metric].is_wait);
        for (int64_t previous = 0; time && time->row == row; time = next_time(writer)) {
            int64_t tick = time->ns / profile->times.tick_ns;
            hl_proto_add_varint(out, (uint64_t)(tick - previous));
            hl_proto_add_varint(out, time->samples);
            hl_proto_add_varint(out, time->weight);
            previous = tick;
            writer->times_written++;
        }
        hl_proto_close(out, content);
    }
}

static uint32_t sample_of_change(const hl_pprof_writer *writer, uint32_t change)
{
    return writer->sample_of_row[writer->profile->heap.changes.at[change].row];
}

static int by_sample(const void *context, uint32_t a, uint32_t b)
{
    return HL_COMPARE(sample_of_change(context, a), sample_of_change(context, b));
}

static void put_heap_changes(hl_pprof_writer *writer, hl_buf *out, size_t sample)
{
    const hl_profile *profile = writer->profile;
    const hl_heap_change *changes = profile->heap.changes.at;
    const uint32_t *order = writer->change_order;
    size_t first = writer->changes_written;
    size_t end = first;
    while (end < profile->heap.changes.len && sample_of_change(writer, order[end]) == sample)
        end++;
    if (end == first)
        return;
    size_t content = hl_proto_open(out, HL_PP_SAMPLE_HEAP);
    hl_proto_add_varint(out,
                        writer->type_of_metric[profile->rows.at[changes[order[first]].row].metric]);
    for (size_t i = first; i < end; i++) {
        int64_t bytes = changes[order[i]].bytes;
        hl_proto_add_varint(out, changes[order[i]].moment);
        hl_proto_add_varint(out, (uint64_t)bytes << 1 ^ (bytes < 0 ? UINT64_MAX : 0));
    }
    hl_proto_close(out, content);
    writer->changes_written = end;
}

static void write_heap_moments(hl_pprof_writer *writer)
{
    const hl_heap_history *history = &writer->profile->heap;
    HL_AUTO(hl_buf) moments = {0};
    for (size_t i = 0; i < history->moments.len; i++)
        hl_buf_printf(&moments, "\t%" PRId64 "\t%" PRIu64, history->moments.at[i].ns,
                      history->moments.at[i].resident_bytes);
    if (moments.len)
        hl_pprof_write_comment(writer, "heap\t%" PRIu32 "\t%" PRIu64 "%s", history->peak,
                               history->peak_resident_bytes, hl_buf_cstr(&moments));
}

static void write_samples(hl_pprof_writer *writer)
{
    hl_buf *out = hl_sink_buf(writer->sink);
    for (size_t i = 0; i < writer->samples.len && hl_sink_drain(writer->sink); i++) {
        size_t sample = hl_proto_open(out, HL_PP_SAMPLE);
        hl_pprof_put_stack(writer, out, writer->samples.at[i].stack);
        size_t values = hl_proto_open(out, HL_PACKED_TAG(HL_PP_SAMPLE_VALUE));
        for (size_t k = 0; k < writer->types.len; k++)
            hl_proto_add_varint(out, (uint64_t)writer->types.at[k].values[i]);
        hl_proto_close(out, values);
        hl_buf_add(out, hl_strings_get(&writer->labels, writer->samples.at[i].labels));
        put_times(writer, out, i);
        put_heap_changes(writer, out, i);
        hl_proto_close(out, sample);
    }
}

static void write_schedule(hl_pprof_writer *writer)
{
    const hl_schedule *schedule = &writer->profile->schedule;
    if (schedule->len == 0)
        return;
    HL_AUTOFREE uint32_t *samples = HL_NEW(uint32_t, writer->profile->tree.nodes.len);
    for (uint32_t i = 0; i < writer->samples.len; i++)
        samples[writer->samples.at[i].stack] = i + 1;
    hl_buf *out = hl_sink_buf(writer->sink);
    size_t content = hl_proto_open(out, HL_PP_SCHEDULE);
    for (size_t i = 0; i < schedule->len; i++) {
        const hl_thread_event *event = &schedule->at[i];
        int64_t step = event->ns - (i ? event[-1].ns : 0);
        hl_proto_add_varint(out, event->kind);
        hl_proto_add_varint(out, event->tid);
        hl_proto_add_varint(out, step < 0 ? ~((uint64_t)step << 1) : (uint64_t)step << 1);
        hl_proto_add_varint(out, samples[event->stack]);
        if (event->kind == HL_THREAD_RUNS)
            continue;
        hl_proto_add_varint(out, (uint64_t)event->duration_ns);
        hl_proto_add_varint(out, event->waker);
        hl_proto_add_varint(out, (uint64_t)event->woken_ns);
    }
    hl_proto_close(out, content);
}

static void write_facts(hl_pprof_writer *writer, const hl_capture *capture)
{
    const hl_profile *profile = writer->profile;
    hl_buf *out = hl_sink_buf(writer->sink);
    hl_pprof_write_comment(writer, "version\t%d", HL_PP_VERSION);
    hl_buf saved = {0};
    for (size_t i = 0; i < capture->doubts.list.len; i++) {
        saved.len = 0;
        hl_doubt_save(&saved, &capture->doubts.list.at[i]);
        hl_pprof_write_comment(writer, "doubt\t%s", hl_buf_cstr(&saved));
    }
    hl_buf_free(&saved);
    if (capture->lost_events)
        hl_pprof_write_comment(writer, "lost\t%" PRIu64, capture->lost_events);
    if (profile->rooted_at_threads)
        hl_pprof_write_comment(writer, "threads");
    if (profile->counts_spans)
        hl_pprof_write_comment(writer, "spans");
    if (profile->times.are_weighed)
        hl_pprof_write_comment(writer, "tick\t%" PRId64, profile->times.tick_ns);
    for (size_t i = 0; i < profile->runs.len; i++)
        hl_pprof_write_comment(writer, "run\t%zu\t%" PRId64 "\t%" PRId64, i + 1,
                               profile->runs.at[i].started_ns, profile->runs.at[i].duration_ns);
    write_heap_moments(writer);
    if (profile->started_ns)
        hl_proto_put_varint(out, HL_PP_TIME, (uint64_t)profile->started_ns);
    if (profile->duration_ns)
        hl_proto_put_varint(out, HL_PP_DURATION, (uint64_t)profile->duration_ns);
    /* Written even if empty, since pprof cannot merge files that have none. */
    hl_pprof_write_type(writer, HL_PP_PERIOD_TYPE, hl_profile_text(profile, profile->period.type),
                        hl_profile_text(profile, profile->period.unit));
    if (profile->period.length)
        hl_proto_put_varint(out, HL_PP_PERIOD, (uint64_t)profile->period.length);
}

bool hl_write_pprof(const hl_capture *capture, const hl_observer *observer, hl_sink *sink,
                    hl_error *err)
{
    hl_pprof_writer writer = {capture->profile, observer, sink};
    hl_sink_gzip(sink, ".pb");
    gather_samples(&writer);
    if (capture->profile->times.are_weighed)
        writer.time_order = hl_sorted_ids(capture->profile->times.len, by_sample_and_row, &writer);
    writer.change_order = hl_sorted_ids(capture->profile->heap.changes.len, by_sample, &writer);
    bool ok = hl_pprof_write_types(&writer, err);
    if (ok) {
        write_facts(&writer, capture);
        hl_pprof_find_chains(&writer);
        write_samples(&writer);
        write_schedule(&writer);
        hl_pprof_write_locations(&writer);
        for (uint32_t i = 0; i < hl_strings_count(&writer.strings) && hl_sink_drain(sink); i++)
            hl_proto_put_text(hl_sink_buf(sink), HL_PP_STRING, hl_strings_get(&writer.strings, i));
    }
    hl_strings_free(&writer.labels);
    hl_strings_free(&writer.strings);
    hl_arena_free(&writer.arena);
    free(writer.samples.at);
    free(writer.sample_of_row);
    free(writer.time_order);
    free(writer.change_order);
    free(writer.types.at);
    free(writer.chains.at);
    free(writer.steps);
    free(writer.locations.at);
    return ok;
}
