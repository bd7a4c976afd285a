/* The Metal GPU encoder log: [gpuprof] and [ab] lines among a game host's other output. */
#include <inttypes.h>

#include "base/number.h"
#include "model/trace/build.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/gpu_log/builder.h"

static const struct {
    const char *name, *unit;
} phase_metrics[HL_PHASE_VALUES] = {
    {"gpu_p50", "ms"},   {"gpu_p90", "ms"},   {"gpu_mean", "ms"},
    {"frame_p50", "ms"}, {"frame_p90", "ms"}, {"frame_mean", "ms"},
    {"load_mb", "MB"},   {"store_mb", "MB"},  {"passes", "count"},
};

typedef struct {
    uint64_t lines, encoders, without_traffic, without_formats;
    hl_damage damage, phase_tails;
} tally;

typedef struct {
    const hl_read_request *request;
    hl_log_builder *builder;
    hl_capture *capture;
    tally tally;
    uint64_t last_phase, phase_restarts;
    hl_buf scratch;
} log_reader;

typedef struct {
    hl_totals_line line;
    size_t encoders_before;
} parsed_totals;

typedef struct {
    log_reader *reader;
    hl_lines lines;
    tally tally;
    HL_VEC(hl_log_encoder) encoders; /* With the worker's own shape ids, and offsets in `args`. */
    hl_buf args, last_line, short_line;
    HL_VEC(parsed_totals) totals;
    HL_VEC(hl_phase_line) phases;
    /* These last from block to block. Shape N is at N - 1, since 0 is no render pass. */
    hl_log_parser parser;
    hl_map shape_ids;
    HL_VEC(hl_pass_shape) shapes;
    hl_ids shared_shape_ids;
} log_worker;

static bool detect(hl_str head)
{
    return hl_log_has_record(head);
}

/* A log can mix its line endings. A CR at the very end may be half of a CRLF. */
static size_t cut(const void *reader, hl_str text)
{
    size_t whole = hl_cut_at_line(reader, text);
    if (whole || text.len == 0)
        return whole;
    size_t last_cr = hl_str_find_last_byte(hl_str_slice(text, 0, text.len - 1), '\r');
    return last_cr == HL_NOWHERE ? 0 : last_cr + 1;
}

static uint32_t own_shape_id(log_worker *worker, const hl_pass_shape *shape)
{
    hl_digest key = hl_log_shape_key(shape);
    uint32_t id = hl_map_intern(&worker->shape_ids, key.low, key.high, worker->shapes.len + 1);
    if (id > worker->shapes.len)
        HL_PUSH(worker->shapes, *shape);
    return id;
}

static void keep_encoder(log_worker *worker, hl_encoder_line *line)
{
    HL_RESERVE(worker->encoders, 1);
    hl_log_encoder *encoder = &worker->encoders.at[worker->encoders.len++];
    *encoder = (hl_log_encoder){line->frame,          line->index,
                                line->segment,        line->start_us.thousandths,
                                line->us.thousandths, .args = (uint32_t)worker->args.len};
    if (worker->encoders.len > 1 && encoder[-1].frame == line->frame)
        encoder->order = encoder[-1].order + 1;
    if (line->is_pass) {
        if (!line->shape_id)
            line->shape_id = own_shape_id(worker, &line->shape);
        encoder->shape = line->shape_id;
        encoder->many_draws = line->draws > 2;
        worker->tally.without_traffic += !line->has_traffic;
        worker->tally.without_formats += !line->has_formats;
    }
    hl_log_builder_put_args(worker->reader->builder, line, encoder->order, &worker->args);
    encoder->args_len = (uint32_t)worker->args.len - encoder->args;
}

static hl_str padded(log_worker *worker, hl_str text)
{
    size_t after =
        (size_t)(worker->lines.text.ptr + worker->lines.text.len - (text.ptr + text.len));
    if (after >= HL_LOG_PADDING)
        return text;
    /* A phase points into its line until the commit. Of the lines that end this near the end of
     * the block only the first can be long enough to hold one. */
    hl_buf *copy = text.len >= HL_LOG_PADDING ? &worker->last_line : &worker->short_line;
    hl_buf_set(copy, text);
    hl_buf_repeat(copy, '\n', HL_LOG_PADDING);
    return (hl_str){copy->ptr, text.len};
}

static void parse_line(log_worker *worker, hl_str text)
{
    uint64_t number = ++worker->tally.lines;
    hl_log_line line;
    hl_log_line_parse(&worker->parser, padded(worker, text), &line);
    if (line.damaged)
        hl_damage_add(&worker->tally.damage, number, text);
    if (line.kind == HL_LOG_ENCODER) {
        keep_encoder(worker, line.encoder);
    } else if (line.kind == HL_LOG_TOTALS) {
        HL_PUSH(worker->totals, (parsed_totals){line.totals, worker->encoders.len});
    } else if (line.kind == HL_LOG_PHASE) {
        HL_PUSH(worker->phases, line.phase);
        if (line.phase.tail_is_damaged)
            hl_damage_add(&worker->tally.phase_tails, number, text);
    }
}

static void parse(void *context, const hl_block *block)
{
    log_worker *worker = context;
    worker->tally = (tally){0};
    worker->encoders.len = worker->args.len = worker->totals.len = worker->phases.len = 0;
    hl_lines_split(&worker->lines, block->text, worker->reader->request->tuning.scanner);
    bool has_cr = hl_str_find_byte(block->text, '\r') != HL_NOWHERE;
    for (size_t i = 0; i < worker->lines.ends.len; i++) {
        hl_str line = hl_lines_get(&worker->lines, i);
        if (!has_cr || line.len == 0)
            parse_line(worker, line);
        else
            for (hl_str piece; hl_str_split(&line, '\r', &piece);)
                parse_line(worker, piece);
    }
}

static void commit_frames(log_worker *worker)
{
    hl_log_builder *builder = worker->reader->builder;
    for (size_t id = worker->shared_shape_ids.len; id <= worker->shapes.len; id++)
        HL_PUSH(worker->shared_shape_ids,
                id ? hl_log_builder_shape(builder, &worker->shapes.at[id - 1]) : 0);
    uint32_t args = hl_trace_add_args(worker->reader->capture->trace, hl_buf_str(&worker->args));
    for (size_t i = 0, done = 0; i <= worker->totals.len; i++) {
        bool is_last = i == worker->totals.len;
        for (; done < (is_last ? worker->encoders.len : worker->totals.at[i].encoders_before);
             done++) {
            hl_log_encoder *encoder = &worker->encoders.at[done];
            encoder->shape = worker->shared_shape_ids.at[encoder->shape];
            encoder->args = hl_args_id_at(args, encoder->args);
            hl_log_builder_add(builder, encoder);
        }
        if (!is_last)
            hl_log_builder_add_totals(builder, &worker->totals.at[i].line);
    }
}

static void commit_phase(log_reader *reader, const hl_phase_line *line)
{
    if (reader->capture->runs) {
        reader->phase_restarts += line->phase <= reader->last_phase;
    } else {
        reader->capture->runs = HL_NEW(hl_runs, 1);
        for (size_t i = 0; i < HL_PHASE_VALUES; i++)
            hl_runs_metric(reader->capture->runs, hl_str_of(phase_metrics[i].name),
                           hl_str_of(phase_metrics[i].unit), false);
    }
    hl_runs *runs = reader->capture->runs;
    reader->last_phase = line->phase;
    reader->scratch.len = 0;
    hl_format_u64(&reader->scratch, line->phase);
    hl_runs_add(runs, HL_S("frame"), line->config);
    hl_runs_add_label(runs, HL_S(HL_PHASE_LABEL), hl_buf_str(&reader->scratch));
    for (uint32_t i = 0; i < line->value_count; i++) {
        hl_log_real value = line->values[i];
        hl_runs_add_value(runs, i, ((double)value.thousandths * 1e6 + value.billionths) / 1e9);
    }
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)block, (void)err;
    log_worker *worker = context;
    log_reader *reader = worker->reader;
    commit_frames(worker);
    for (size_t i = 0; i < worker->phases.len; i++)
        commit_phase(reader, &worker->phases.at[i]);

    tally *all = &reader->tally;
    hl_damage_move(&all->damage, &worker->tally.damage, all->lines);
    hl_damage_move(&all->phase_tails, &worker->tally.phase_tails, all->lines);
    all->lines += worker->tally.lines;
    all->encoders += worker->encoders.len;
    all->without_traffic += worker->tally.without_traffic;
    all->without_formats += worker->tally.without_formats;
    return true;
}

static void *worker_new(void *reader)
{
    log_worker *worker = HL_NEW(log_worker, 1);
    worker->reader = reader;
    return worker;
}

static void worker_free(void *context)
{
    log_worker *worker = context;
    hl_lines_free(&worker->lines);
    hl_buf_free(&worker->args);
    hl_buf_free(&worker->last_line);
    hl_buf_free(&worker->short_line);
    hl_map_free(&worker->shape_ids);
    free(worker->encoders.at);
    free(worker->totals.at);
    free(worker->phases.at);
    free(worker->shapes.at);
    free(worker->shared_shape_ids.at);
    free(worker);
}

static bool report(const log_reader *reader, const char *file, hl_error *err)
{
    const tally *all = &reader->tally;
    const hl_observer *observer = reader->request->observer;
    if (all->encoders == 0 && !reader->capture->runs) {
        if (all->damage.count)
            return hl_damage_refuse(&all->damage, "whole [gpuprof] or [ab] record", err);
        return hl_fail(err, HL_ERR_INPUT,
                       "it is no trace that hotlap knows (for a profile, use `hotlap top`), and "
                       "has no encoder or phase lines; " HL_ENCODER_HINT ", and "
                       "[ab] lines when started with DM_AB set to the frames per phase");
    }
    hl_damage_report(&all->damage, file, "lines with a damaged record, which was skipped",
                     observer);
    hl_damage_report(&all->phase_tails, file,
                     "phase lines with damaged per-frame figures, of which only the times count",
                     observer);
    reader->capture->damaged = all->damage.count + all->phase_tails.count;
    const hl_runs *phases = reader->capture->runs;
    reader->capture->usable = all->encoders + (phases ? phases->measurements.len : 0);
    if (reader->phase_restarts)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: the A/B phase number goes back, so the phases of %" PRIu64
                  " runs are pooled",
                  file, reader->phase_restarts + 1);
    if (all->without_traffic || all->without_formats)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: render passes with no load and store fields, which count as 0 MB: %" PRIu64
                  "; with no fmt field, which get shapes of their own: %" PRIu64,
                  file, all->without_traffic, all->without_formats);
    return true;
}

static bool read_log(hl_source *source, const hl_read_request *request, hl_capture *out,
                     hl_error *err)
{
    static const hl_block_steps steps = {cut, worker_new, worker_free, parse, commit};
    const char *file = hl_source_name(source);
    hl_trace *trace = hl_trace_open_input(&out->trace, file);
    log_reader reader = {request, hl_log_builder_new(trace, request, hl_source_size(source)), out};
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err) &&
              report(&reader, file, err);
    if (request->growing)
        hl_log_builder_drop_unfinished(reader.builder);
    ok = ok && hl_log_builder_finish(reader.builder, file, request->observer, err);
    hl_log_builder_free(reader.builder);
    hl_buf_free(&reader.scratch);
    return ok;
}

const hl_format hl_format_gpu_log = {"gpu-log", detect, read_log, .tags_records = true};
