#include "read/stacks/printed_stacks.h"

#include <inttypes.h>

typedef struct hl_printed_reader {
    const hl_printed_syntax *syntax;
    const hl_read_request *request;
    const char *name;
    hl_capture *capture;
    uint64_t lines, used_lines, table_rows, unweighed, lost_events;
    hl_damage damage;
    hl_buf put_off;
    hl_reprints reprints;
} hl_printed_reader;

bool hl_is_address(hl_str text)
{
    uint64_t address;
    return hl_str_take(&text, HL_S("0x")) && hl_parse_hex(text, &address);
}

void hl_printed_end_run(hl_printed_worker *worker)
{
    if (worker->frames.len > (worker->run_ends.len ? HL_LAST(worker->run_ends) : 0))
        HL_PUSH(worker->run_ends, (uint32_t)worker->frames.len);
}

void hl_printed_drop_record(hl_printed_worker *worker)
{
    worker->keys.len = worker->frames.len = worker->run_ends.len = 0;
}

/* The role of a frame that is a plain key. Other roles are flags. */
#define AS_KEY HL_NONE

/* One text makes another frame as a key, in the kernel and outside it. */
static void push_frame(hl_printed_worker *worker, hl_str line, uint32_t role)
{
    hl_digest raw = hl_digest_of(line);
    raw.high ^= role;
    worker->printed =
        (hl_digest){worker->printed.low * 31 + raw.low, worker->printed.high * 31 + raw.high};
    uint32_t id = hl_stack_batch_recall(&worker->batch, raw);
    if (id == HL_NONE) {
        hl_frame_text frame = {line};
        if (role != AS_KEY) {
            frame = worker->reader->syntax->frame(line);
            frame.flags |= role;
        }
        id = hl_stack_batch_frame(&worker->batch, raw, &frame);
    }
    HL_PUSH(worker->path, id);
}

/* Where nothing tells two stacks apart, the first is the inner, as in `kstack, ustack`. */
static void push_runs(hl_printed_worker *worker, bool of_kernel)
{
    for (size_t run = worker->run_ends.len; run-- > 0;) {
        size_t first = run ? worker->run_ends.at[run - 1] : 0;
        size_t end = worker->run_ends.at[run];
        if (worker->reader->syntax->starts_kernel(worker->frames.at[end - 1]) != of_kernel)
            continue;
        while (end > first)
            push_frame(worker, worker->frames.at[--end], of_kernel ? HL_FRAME_KERNEL : 0);
    }
}

void hl_printed_add_record(hl_printed_worker *worker, hl_str metric, hl_fixed weight)
{
    hl_printed_end_run(worker);
    worker->used_lines += worker->frames.len + 1;
    worker->path.len = 0;
    worker->printed = (hl_digest){0};
    for (size_t i = 0; i < worker->keys.len; i++)
        push_frame(worker, worker->keys.at[i], AS_KEY);
    push_runs(worker, false);
    push_runs(worker, true);
    HL_PUSH(worker->records, worker->printed);
    hl_origin_text origin = {
        .pid = HL_NO_ID, .tid = HL_NO_ID, .metric = metric, .unit = HL_S("count")};
    hl_stack_batch *batch = &worker->batch;
    hl_stack_batch_add(batch, hl_stack_batch_stack(batch, worker->path.at, worker->path.len),
                       hl_stack_batch_origin(batch, &origin), weight);
    hl_printed_drop_record(worker);
}

static void parse(void *context, const hl_block *block)
{
    hl_printed_worker *worker = context;
    hl_lines_split(&worker->lines, block->text, worker->reader->request->tuning.scanner);
    worker->reader->syntax->parse(worker, block);
    hl_printed_drop_record(worker);
}

/* `block` is null for the lines that were put off. */
static bool commit(void *context, const hl_block *block, hl_error *err)
{
    hl_printed_worker *worker = context;
    hl_printed_reader *reader = worker->reader;
    hl_damage_move(&reader->damage, &worker->damage, reader->lines);
    reader->lines += worker->lines.ends.len;
    reader->lost_events += worker->lost_events;
    reader->unweighed += worker->unweighed;
    reader->used_lines += worker->used_lines;
    reader->table_rows += worker->table_rows;
    worker->table_rows = 0;
    hl_buf_add(&reader->put_off, hl_buf_str(&worker->put_off));
    worker->lost_events = worker->used_lines = worker->unweighed = worker->put_off.len = 0;
    if (!hl_stack_batch_commit(&worker->batch, reader->capture->profile, reader->name, err))
        return false;
    for (size_t i = 0; i < worker->records.len; i++)
        (block ? hl_reprints_add : hl_reprints_add_stray)(&reader->reprints, worker->records.at[i],
                                                          hl_stack_batch_row(&worker->batch, i));
    worker->records.len = 0;
    return true;
}

static void *worker_new(void *context)
{
    hl_printed_worker *worker = HL_NEW(hl_printed_worker, 1);
    worker->reader = context;
    hl_stack_batch_init(&worker->batch, false);
    return worker;
}

static void worker_free(void *context)
{
    HL_AUTOFREE hl_printed_worker *worker = context;
    hl_stack_batch_free(&worker->batch);
    hl_lines_free(&worker->lines);
    hl_buf_free(&worker->put_off);
    free(worker->keys.at);
    free(worker->frames.at);
    free(worker->run_ends.at);
    free(worker->path.at);
    free(worker->records.at);
}

static bool resume(hl_printed_reader *reader, hl_error *err)
{
    hl_printed_worker *worker = worker_new(reader);
    hl_str line;
    for (hl_str rest = hl_buf_str(&reader->put_off); hl_str_split(&rest, '\n', &line);)
        reader->syntax->resume(worker, line, reader->capture->profile);
    bool ok = commit(worker, NULL, err);
    worker_free(worker);
    return ok;
}

#define NEVER_FALL "its stacks are printed %u times with weights that never fall"

/* The prints have been added up, which is wrong for running totals. */
static bool settle_prints(const hl_printed_reader *reader, uint32_t metric, hl_error *err)
{
    const hl_printed_map *map = &reader->reprints.maps.at[metric];
    const hl_printed_syntax *syntax = reader->syntax;
    hl_prints_meaning meaning = hl_prints_meaning_of(map);
    unsigned prints = map->print + 1;
    if (meaning == HL_PRINTS_ADD_UP)
        return true;
    if (reader->request->format) {
        hl_notify(reader->request->observer, HL_NOTICE_DOUBT,
                  "%s: " NEVER_FALL ", and --from adds them up; if they are running totals, keep "
                  "only the last print",
                  reader->name, prints);
        return true;
    }
    if (meaning == HL_PRINTS_UNCLEAR)
        return hl_fail(err, HL_ERR_INPUT,
                       NEVER_FALL ", which may be running totals; if so, keep only the last print, "
                                  "and if the script calls %s after each, `--from %s` adds them up",
                       prints, syntax->clear, syntax->format);
    hl_notify(reader->request->observer, HL_NOTICE_DOUBT,
              "%s: " NEVER_FALL ", so they are running totals, and only the last print counts; if "
              "the script calls %s after each, `--from %s` adds them up",
              reader->name, prints, syntax->clear, syntax->format);
    return hl_reprints_keep_last(&reader->reprints, metric, reader->capture->profile, err);
}

static bool report(const hl_printed_reader *reader, hl_error *err)
{
    const hl_observer *observer = reader->request->observer;
    hl_profile *profile = reader->capture->profile;
    if (profile->metrics.len == 0 && (reader->unweighed || reader->table_rows))
        return hl_fail(
            err, HL_ERR_INPUT,
            "it has histograms, statistics or tables, and no stack with a single weight; "
            "aggregate stacks with count() or sum()");
    if (profile->metrics.len == 0 && reader->damage.count)
        return hl_damage_refuse(&reader->damage, reader->syntax->record, err);
    if (profile->metrics.len == 0) {
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s: it holds no stacks", reader->name);
        hl_profile_metric(profile, HL_S("count"), HL_S("count"), false);
    }
    if (reader->unweighed)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: stacks with a histogram or statistics for a value, left out: %" PRIu64,
                  reader->name, reader->unweighed);
    hl_damage_report(&reader->damage, reader->name, "skipped text that is no whole stack",
                     observer);
    hl_report_lost_events(reader->capture, reader->lost_events, reader->name, reader->syntax->tool,
                          "record at a lower rate, or with a larger buffer", HL_NOTICE_DOUBT,
                          observer);
    reader->capture->damaged = reader->damage.count;
    reader->capture->usable = reader->used_lines;
    return true;
}

bool hl_printed_read(hl_source *source, const hl_printed_syntax *syntax,
                     const hl_read_request *request, hl_capture *out, hl_error *err)
{
    if (request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "%s's stacks have no times, so --time cannot apply",
                       syntax->tool);
    const hl_block_steps steps = {syntax->cut, worker_new, worker_free, parse, commit};
    hl_printed_reader reader = {syntax, request, hl_source_name(source), out};
    out->profile = hl_profile_new();
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err) &&
              (!reader.put_off.len || resume(&reader, err)) && report(&reader, err);
    for (uint32_t metric = 0; ok && metric < reader.reprints.maps.len; metric++)
        ok = settle_prints(&reader, metric, err);
    hl_buf_free(&reader.put_off);
    hl_reprints_free(&reader.reprints);
    return ok;
}
