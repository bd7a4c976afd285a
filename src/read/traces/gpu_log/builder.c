#include "read/traces/gpu_log/builder.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/sort.h"
#include "model/trace/build.h"
#include "read/read.h"
#include "read/traces/gpu_log/labels.h"

/* Which encoders a frame has is kept as a list of stretches of consecutive indexes, which is
 * short in a real log. A frame with more than this many uses a hash table. */
enum { MOST_STRETCHES = 32 };

typedef struct {
    uint64_t segment, first, last;
    uint32_t older;
} stretch;

typedef struct {
    uint64_t number, largest_area;
    int64_t first_start, last_start, last_end;
    int64_t shift; /* From the log's START to the trace's clock. */
    uint32_t encoders, stretches, newest_stretch;
    uint32_t totals; /* HL_NONE with no frame line. */
} log_frame;

typedef struct {
    hl_pass_shape shape;
    uint64_t colour_area;
    uint64_t sized_against; /* The largest area for which `size` holds. */
    hl_pass_size size;
    uint32_t name, classes[HL_SIZES][2]; /* Each 0 until it is first needed. */
} known_shape;

struct hl_log_builder {
    hl_trace *trace;
    uint32_t track;
    unsigned needs;
    uint32_t keys[HL_ENCODER_KEYS];
    hl_buf scratch;

    hl_map shape_ids;
    HL_VEC(known_shape) shapes;

    HL_VEC(log_frame) all;
    hl_ids order; /* Of those with encoders, by their first. */
    hl_map number_ids;
    hl_ids newest; /* For each number, the frame that takes its lines. */
    uint32_t current;
    HL_VEC(hl_totals_line) totals;
    HL_VEC(stretch) stretches;
    hl_map scattered;
    uint64_t repeats, first_repeat;
};

/* Memory that is never touched costs nothing, while growing by steps copies and leaves holes. */
static void reserve_for(const hl_log_builder *builder, uint64_t file_size)
{
    enum { SHORT_LINE = 100, USUAL_ARGS = 20, MOST_RESERVED = 1 << 21 };
    size_t encoders = (size_t)HL_MIN(file_size / SHORT_LINE, MOST_RESERVED);
    HL_RESERVE(builder->trace->tracks.at[builder->track].spans, encoders);
    if (builder->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS))
        hl_buf_reserve_table(&builder->trace->arg_bytes, encoders * USUAL_ARGS);
}

hl_log_builder *hl_log_builder_new(hl_trace *trace, const hl_read_request *request,
                                   uint64_t file_size)
{
    hl_log_builder *builder = HL_NEW(hl_log_builder, 1);
    *builder = (hl_log_builder){trace, .needs = request->needs.parts, .current = HL_NONE};
    for (hl_encoder_key key = 0; key < HL_ENCODER_KEYS; key++)
        builder->keys[key] = hl_trace_string(trace, hl_str_of(hl_encoder_keys[key]));
    uint32_t process = hl_trace_process(trace, hl_numbered((int64_t)request->file_index + 1));
    builder->track = hl_trace_thread(trace, process, hl_numbered(1));
    trace->processes.at[process].name = hl_trace_string(trace, HL_S("GPU"));
    trace->tracks.at[builder->track].name = hl_trace_string(trace, HL_S("Encoders"));
    trace->tracks.at[builder->track].iterations = &hl_encoded_iterations;
    trace->synthetic_clock = true;
    reserve_for(builder, file_size);

    known_shape compute = {.name = hl_trace_string(trace, HL_S(HL_COMPUTE_LABEL))};
    compute.size = HL_SIZE_TINY;
    compute.classes[HL_SIZE_TINY][false] = compute.name;
    HL_PUSH(builder->shapes, compute);
    return builder;
}

void hl_log_builder_free(hl_log_builder *builder)
{
    hl_buf_free(&builder->scratch);
    hl_map_free(&builder->shape_ids);
    hl_map_free(&builder->number_ids);
    hl_map_free(&builder->scattered);
    free(builder->shapes.at);
    free(builder->all.at);
    free(builder->order.at);
    free(builder->newest.at);
    free(builder->totals.at);
    free(builder->stretches.at);
    free(builder);
}

static inline void put(const hl_log_builder *builder, hl_encoder_key key, uint64_t value,
                       hl_buf *out)
{
    hl_args_put_uint(out, HL_KEY_ID(builder->keys[key]), value);
}

static void put_real(const hl_log_builder *builder, hl_encoder_key key, hl_log_real value,
                     hl_buf *out)
{
    hl_args_put_exact(out, HL_KEY_ID(builder->keys[key]),
                      value.thousandths * (HL_FIXED_ONE / 1000) + value.billionths);
}

static void put_format(const hl_log_builder *builder, hl_encoder_key key, uint64_t format,
                       hl_buf *out)
{
    hl_buf name = {0};
    hl_pixel_format_name(format, &name);
    hl_args_put_text(out, HL_ARG_TEXT, HL_KEY_ID(builder->keys[key]), hl_buf_str(&name));
    hl_buf_free(&name);
}

static void put_details(const hl_log_builder *builder, const hl_encoder_line *line, hl_buf *out)
{
    put(builder, HL_ENCODER_ITERATION, line->frame, out);
    put(builder, HL_ENCODER_INDEX, line->index, out);
    put(builder, HL_ENCODER_SEGMENT, line->segment, out);
    put(builder, HL_ENCODER_PASS, line->pass, out);
    if (!line->is_pass) {
        put(builder, HL_ENCODER_COPIES, line->copies, out);
        put(builder, HL_ENCODER_UPDATES, line->updates, out);
        put(builder, HL_ENCODER_DISPATCHES, line->dispatches, out);
        return;
    }
    put(builder, HL_ENCODER_WIDTH, line->shape.width, out);
    put(builder, HL_ENCODER_HEIGHT, line->shape.height, out);
    put(builder, HL_ENCODER_COLORS, line->shape.colors, out);
    put(builder, HL_ENCODER_DEPTH, line->shape.depth, out);
    put(builder, HL_ENCODER_LOADS, line->loads, out);
    if (line->shape.color_format)
        put_format(builder, HL_ENCODER_COLOR_FORMAT, line->shape.color_format, out);
    if (line->shape.depth_format)
        put_format(builder, HL_ENCODER_DEPTH_FORMAT, line->shape.depth_format, out);
}

void hl_log_builder_put_args(const hl_log_builder *builder, const hl_encoder_line *line,
                             uint32_t order, hl_buf *out)
{
    if (!(builder->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)))
        return;
    put(builder, HL_ENCODER_ORDER, order, out);
    if (line->is_pass)
        put(builder, HL_ENCODER_DRAWS, line->draws, out);
    if (line->is_pass && line->has_traffic) {
        put(builder, HL_ENCODER_LOAD_KB, line->load_kb, out);
        put(builder, HL_ENCODER_STORE_KB, line->store_kb, out);
    }
    if (line->us.billionths)
        put_real(builder, HL_ENCODER_EXACT_US, line->us, out);
    if (line->start_us.billionths)
        put_real(builder, HL_ENCODER_EXACT_START_US, line->start_us, out);
    if (builder->needs & HL_NEED_ARGS)
        put_details(builder, line, out);
    hl_args_put_end(out);
    hl_args_pad(out);
}

hl_digest hl_log_shape_key(const hl_pass_shape *shape)
{
    if ((shape->width | shape->height | shape->colors | shape->depth | shape->color_format |
         shape->depth_format) >>
        21)
        return hl_digest_of(HL_BYTES_OF(*shape));
    return (hl_digest){shape->width << 42 | shape->height << 21 | shape->colors,
                       shape->depth << 42 | shape->color_format << 21 | shape->depth_format};
}

uint32_t hl_log_builder_shape(hl_log_builder *builder, const hl_pass_shape *shape)
{
    hl_digest key = hl_log_shape_key(shape);
    uint32_t id = hl_map_intern(&builder->shape_ids, key.low, key.high, builder->shapes.len);
    if (id == builder->shapes.len) {
        builder->scratch.len = 0;
        hl_shape_label(shape, &builder->scratch);
        known_shape known = {*shape, shape->colors ? shape->width * shape->height : 0};
        known.size = HL_SIZE_TINY;
        known.name = hl_trace_string(builder->trace, hl_buf_str(&builder->scratch));
        HL_PUSH(builder->shapes, known);
    }
    return id;
}

/* The frame that takes the lines of `number`; with `anew`, one that has none yet. */
static log_frame *find_frame(hl_log_builder *builder, uint64_t number, bool anew)
{
    uint32_t id = hl_map_intern(&builder->number_ids, number, 0, builder->newest.len);
    if (id == builder->newest.len)
        HL_PUSH(builder->newest, HL_NONE);
    if (anew || builder->newest.at[id] == HL_NONE) {
        builder->newest.at[id] = (uint32_t)builder->all.len;
        HL_PUSH(builder->all, (log_frame){number, 0, INT64_MAX, INT64_MIN, INT64_MIN,
                                          .newest_stretch = HL_NONE, .totals = HL_NONE});
    }
    builder->current = builder->newest.at[id];
    return &builder->all.at[builder->current];
}

/* Notes that the current frame has this encoder. False if it had it already. */
static bool claim(hl_log_builder *builder, log_frame *frame, const hl_log_encoder *encoder)
{
    for (uint32_t at = frame->newest_stretch; at != HL_NONE; at = builder->stretches.at[at].older) {
        const stretch *held = &builder->stretches.at[at];
        if (held->segment == encoder->segment && held->first <= encoder->index &&
            encoder->index <= held->last)
            return false;
    }
    if (frame->stretches == MOST_STRETCHES) {
        uint64_t identity[] = {builder->current, encoder->segment, encoder->index};
        hl_digest key = hl_digest_of(HL_BYTES_OF(identity));
        size_t known = builder->scattered.len;
        return hl_map_intern(&builder->scattered, key.low, key.high, known) == known;
    }
    stretch *newest = frame->stretches ? &builder->stretches.at[frame->newest_stretch] : NULL;
    if (newest && newest->segment == encoder->segment && encoder->index &&
        newest->last == encoder->index - 1) {
        newest->last++;
        return true;
    }
    HL_PUSH(builder->stretches,
            (stretch){encoder->segment, encoder->index, encoder->index, frame->newest_stretch});
    frame->newest_stretch = (uint32_t)builder->stretches.len - 1;
    frame->stretches++;
    return true;
}

/* For a wrong guess, as in a frame that began in an earlier block. */
static uint32_t copy_with_order(hl_log_builder *builder, const hl_log_encoder *encoder,
                                uint32_t order)
{
    hl_args args = hl_trace_args(builder->trace, encoder->args);
    const char *end = args.at + encoder->args_len;
    hl_args_step(&args, &(hl_arg){0});
    builder->scratch.len = 0;
    put(builder, HL_ENCODER_ORDER, order, &builder->scratch);
    hl_buf_add(&builder->scratch, (hl_str){args.at, (size_t)(end - args.at)});
    return hl_trace_add_args(builder->trace, hl_buf_str(&builder->scratch));
}

/* Until the log ends, a frame can gain encoders, which change its place and their classes. So a
 * span waits with its frame in `parent`, its shape in `name` and `many_draws` in `category`. */
void hl_log_builder_add(hl_log_builder *builder, const hl_log_encoder *encoder)
{
    log_frame *frame = builder->current == HL_NONE ? NULL : &builder->all.at[builder->current];
    if (!frame || frame->number != encoder->frame)
        frame = find_frame(builder, encoder->frame, false);
    while (!claim(builder, frame, encoder)) {
        if (builder->repeats++ == 0)
            builder->first_repeat = encoder->frame;
        frame = find_frame(builder, encoder->frame, true);
    }
    if (frame->encoders == 0)
        HL_PUSH(builder->order, builder->current);
    hl_span span = {encoder->start,      encoder->duration,          encoder->shape,
                    encoder->many_draws, .parent = builder->current, .flags = HL_SPAN_PASS};
    span.args = encoder->args && encoder->order != frame->encoders
                    ? copy_with_order(builder, encoder, frame->encoders)
                    : encoder->args;
    HL_PUSH(builder->trace->tracks.at[builder->track].spans, span);
    frame->encoders++;
    frame->first_start = HL_MIN(frame->first_start, span.start);
    frame->last_start = HL_MAX(frame->last_start, span.start);
    frame->last_end = HL_MAX(frame->last_end, hl_span_end(&span));
    frame->largest_area = HL_MAX(frame->largest_area, builder->shapes.at[span.name].colour_area);
}

void hl_log_builder_add_totals(hl_log_builder *builder, const hl_totals_line *totals)
{
    find_frame(builder, totals->frame, false)->totals = (uint32_t)builder->totals.len;
    HL_PUSH(builder->totals, *totals);
}

void hl_log_builder_drop_unfinished(hl_log_builder *builder)
{
    if (builder->order.len < 2 || builder->all.at[HL_LAST(builder->order)].totals != HL_NONE ||
        builder->all.at[builder->order.at[builder->order.len - 2]].totals == HL_NONE)
        return;
    uint32_t last = builder->order.at[--builder->order.len];
    hl_track *track = &builder->trace->tracks.at[builder->track];
    size_t kept = 0;
    for (size_t i = 0; i < track->spans.len; i++)
        if (track->spans.at[i].parent != last)
            track->spans.at[kept++] = track->spans.at[i];
    track->spans.len = kept;
}

static uint32_t frame_args(hl_log_builder *builder, const log_frame *frame)
{
    hl_buf *list = &builder->scratch;
    list->len = 0;
    put(builder, HL_ENCODER_ITERATION, frame->number, list);
    hl_args_put_int(list, HL_KEY_ID(builder->keys[HL_ENCODER_START_NS]), frame->first_start);
    if (frame->totals != HL_NONE) {
        put_real(builder, HL_ENCODER_RENDER_MS, builder->totals.at[frame->totals].render_ms, list);
        put_real(builder, HL_ENCODER_COMPUTE_MS, builder->totals.at[frame->totals].compute_ms,
                 list);
    }
    return hl_trace_take_args(builder->trace, list);
}

static bool place_frames(hl_log_builder *builder, hl_error *err)
{
    hl_trace *trace = builder->trace;
    hl_mark mark = {.track = builder->track, .phase = 'i'};
    mark.name = hl_trace_string(trace, hl_str_of(hl_encoded_iterations.name));
    mark.category = hl_trace_string(trace, hl_str_of(hl_encoded_iterations.category));
    for (size_t i = 0; i < builder->order.len; i++) {
        log_frame *frame = &builder->all.at[builder->order.at[i]];
        frame->shift = mark.time - frame->first_start;
        if (frame->last_end + frame->shift >= HL_TIME_LIMIT)
            return hl_fail(err, HL_ERR_INPUT,
                           "up to frame %" PRIu64 " the frames last over 70 years; check the log",
                           frame->number);
        mark.args = frame_args(builder, frame);
        hl_trace_add_mark(trace, mark);
        hl_trace_cover(trace, mark.time, frame->last_end + frame->shift);
        /* An encoder of no length must not start where the next frame does. */
        mark.time = HL_MAX(frame->last_end, frame->last_start + 1) + frame->shift;
    }
    return true;
}

static uint32_t class_of(hl_log_builder *builder, known_shape *known, uint64_t largest_area,
                         bool many_draws)
{
    if (known->sized_against != largest_area) {
        known->sized_against = largest_area;
        known->size = hl_size_of_pass(&known->shape, largest_area);
    }
    uint32_t *label = &known->classes[known->size][many_draws];
    if (!*label) {
        builder->scratch.len = 0;
        hl_class_label(&known->shape, known->size, many_draws, &builder->scratch);
        *label = hl_trace_string(builder->trace, hl_buf_str(&builder->scratch));
    }
    return *label;
}

HL_DEFINE_SORT(sort_by_start, hl_span, a->start < b->start)

/* Puts each encoder on the first track that is free when it starts. */
static void spread_over_lanes(const hl_log_builder *builder)
{
    enum { MOST_LANES = 256 };
    hl_trace *trace = builder->trace;
    hl_track first = trace->tracks.at[builder->track];
    sort_by_start(first.spans.at, first.spans.len);
    int64_t free_from[MOST_LANES] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < first.spans.len; i++) {
        hl_span span = first.spans.at[i];
        int64_t lane = 0;
        while (lane + 1 < MOST_LANES && free_from[lane] > span.start)
            lane++;
        free_from[lane] = hl_span_end(&span);
        if (lane == 0) {
            first.spans.at[kept++] = span;
            continue;
        }
        uint32_t track = hl_trace_thread(trace, first.process, hl_numbered(lane + 1));
        trace->tracks.at[track].name = first.name;
        hl_trace_add_span(trace, track, span);
    }
    trace->tracks.at[builder->track].spans.len = kept;
}

static void warn_of_lost_encoders(const hl_log_builder *builder, const char *file,
                                  const hl_observer *observer)
{
    size_t count = 0;
    const log_frame *first = NULL;
    for (size_t i = 0; i < builder->order.len; i++) {
        const log_frame *frame = &builder->all.at[builder->order.at[i]];
        if (frame->totals != HL_NONE &&
            builder->totals.at[frame->totals].encoders != frame->encoders && count++ == 0)
            first = frame;
    }
    if (first)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: frames whose frame line counts other encoders than were read: %zu; "
                  "frame %" PRIu64 " says %" PRIu64 " and has %" PRIu32,
                  file, count, first->number, builder->totals.at[first->totals].encoders,
                  first->encoders);
}

bool hl_log_builder_finish(hl_log_builder *builder, const char *file, const hl_observer *observer,
                           hl_error *err)
{
    if (!place_frames(builder, err))
        return false;
    hl_track *track = &builder->trace->tracks.at[builder->track];
    for (size_t i = 0; i < track->spans.len; i++) {
        hl_span *span = &track->spans.at[i];
        const log_frame *frame = &builder->all.at[span->parent];
        known_shape *known = &builder->shapes.at[span->name];
        span->start += frame->shift;
        span->name = known->name;
        span->category = class_of(builder, known, frame->largest_area, span->category);
    }
    if (builder->needs & HL_NEED_LANES)
        spread_over_lanes(builder);
    if (builder->repeats)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: it seems to hold more than one run; frames whose number repeats, each "
                  "counted apart: %" PRIu64 ", the first is frame %" PRIu64,
                  file, builder->repeats, builder->first_repeat);
    warn_of_lost_encoders(builder, file, observer);
    return true;
}
