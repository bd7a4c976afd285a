/* Trace Event JSON. It has no boundaries to find, so blocks are cut where an event likely starts
 * and parsed on that guess. The commit checks the guess, and parses again if it was wrong. */
#include <inttypes.h>

#include "model/trace/build.h"
#include "read/format.h"
#include "read/stacks/v8/in_trace.h"
#include "read/traces/ftrace/text.h"
#include "read/traces/packed/sift.h"
#include "read/traces/settle_trace.h"
#include "read/traces/trace_buffers.h"
#include "read/traces/trace_json/outline.h"

typedef struct {
    const hl_read_request *request;
    hl_trace *trace;
    hl_outline outline;
    hl_buf leftover; /* Text that earlier blocks could not finish. */
    size_t retry_at; /* It is tried again at this length, so that a huge event stays linear. */
    hl_batch_tally tally;
    hl_buf v8_events;
    hl_ftrace_text system_trace;
    hl_span_store *store; /* Has the spans until the end, if the command has a sieve. */
} json_reader;

typedef struct {
    json_reader *reader;
    hl_event_batch batch;
    size_t taken;
} json_worker;

static size_t cut(const void *reader, hl_str text)
{
    (void)reader;
    enum { LOOK_BACK = 64 * 1024 };
    for (size_t at = text.len; at-- > 1 && text.len - at < LOOK_BACK;)
        if (text.ptr[at] == '{' && hl_event_likely_starts(text, at))
            return at;
    return text.len;
}

static void parse(void *context, const hl_block *block)
{
    json_worker *worker = context;
    hl_outline_piece piece = {block->text, block->offset, block->last, &worker->batch};
    worker->taken = block->offset ? hl_outline_take_events(&piece) : 0;
}

/* How many bytes of a JSON string's inside are whole lines, each ending in an escaped newline. */
static size_t escaped_lines_size(hl_str text)
{
    for (size_t end = text.len; end >= 2; end--) {
        size_t backslashes = 0;
        while (text.ptr[end - 1] == 'n' && backslashes + 2 <= end &&
               text.ptr[end - 2 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2)
            return end;
    }
    return 0;
}

static void read_system_lines(json_reader *reader)
{
    hl_buf *waiting = &reader->outline.system_trace;
    hl_json_text lines = {{waiting->ptr, escaped_lines_size(hl_buf_str(waiting))}, true};
    if (!lines.raw.len)
        return;
    if (lines.raw.len > 2 || reader->system_trace.lines) /* An empty string is no trace. */
        hl_ftrace_text_add(&reader->system_trace,
                           hl_json_decode(lines, &reader->outline.scratch.text));
    waiting->len -= lines.raw.len;
    memmove(waiting->ptr, waiting->ptr + lines.raw.len, waiting->len);
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    json_worker *worker = context;
    json_reader *reader = worker->reader;
    hl_buf *leftover = &reader->leftover;
    if (leftover->len || reader->outline.place != HL_IN_EVENTS) {
        hl_event_batch_reset(&worker->batch);
        worker->taken = 0;
    }
    hl_buf_add(leftover, hl_str_from(block->text, worker->taken));
    uint64_t end = block->offset + block->text.len;
    if (leftover->len && (leftover->len >= reader->retry_at || block->last)) {
        hl_outline_piece piece = {hl_buf_str(leftover), end - leftover->len, block->last,
                                  &worker->batch};
        size_t taken = hl_outline_take(&reader->outline, &piece);
        leftover->len -= taken;
        memmove(leftover->ptr, leftover->ptr + taken, leftover->len);
        reader->retry_at = HL_MIN(2 * leftover->len, HL_RECORD_LIMIT);
        if (leftover->len > HL_RECORD_LIMIT)
            return hl_fail(err, HL_ERR_INPUT,
                           "the event at byte %" PRIu64
                           " is longer than the limit of %zu MiB, or is never closed",
                           end - leftover->len, HL_RECORD_LIMIT >> 20);
    }
    hl_buf_add(&reader->v8_events, hl_buf_str(&worker->batch.v8_events));
    hl_event_batch_commit(&worker->batch, reader->trace, reader->store, &reader->tally);
    read_system_lines(reader);
    return true;
}

static void *worker_new(void *context)
{
    json_worker *worker = HL_NEW(json_worker, 1);
    worker->reader = context;
    worker->batch.needs = hl_trace_parts_needed(worker->reader->request);
    hl_event_batch_reset(&worker->batch);
    return worker;
}

static void worker_free(void *context)
{
    json_worker *worker = context;
    hl_event_batch_free(&worker->batch);
    free(worker);
}

static bool detect(hl_str head)
{
    hl_json json = hl_json_over(head);
    bool is_list = hl_json_take(&json, '[');
    if (!hl_json_take(&json, '{') || (hl_json_peek(&json) != '"' && !hl_json_take(&json, '}')))
        return false;
    if (is_list)
        return hl_str_contains(head, HL_S("\"ph\""));
    return hl_str_contains(head, HL_S("\"traceEvents\"")) ||
           hl_str_contains(head, HL_S("\"systemTraceEvents\""));
}

/* Returns whether it had events. */
static bool finish_system_trace(json_reader *reader, const char *name, hl_capture *out)
{
    const hl_observer *observer = reader->request->observer;
    hl_ftrace_text *text = &reader->system_trace;
    if (text->lines && !text->event_lines)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: left out systemTraceEvents, which holds no ftrace events", name);
    hl_ftrace_text_finish(text, out, name, observer);
    return text->ftrace.events.len;
}

static void report_unread(const json_reader *reader, const char *name)
{
    const struct {
        bool present;
        const char *what;
    } parts[] = {
        {reader->outline.has_samples || reader->tally.other_samples, "the stack samples"},
        {reader->tally.memory_dumps, "the memory dumps"},
        {reader->outline.dropped_large && reader->request->needs.converts, "metadata of over 4 MB"},
    };
    for (size_t i = 0; i < HL_COUNT(parts); i++)
        if (parts[i].present)
            hl_notify(reader->request->observer, HL_NOTICE_CHOICE,
                      "%s: left out %s, which hotlap does not analyse", name, parts[i].what);
}

enum { KINETO_SCHEMA = 1 };

static int64_t integer_at(hl_args args, const char *path)
{
    hl_arg arg;
    bool found = hl_args_find(args, hl_str_of(path), &arg);
    return found && (arg.kind == HL_ARG_INT || arg.kind == HL_ARG_BOOL) ? HL_MAX(arg.integer, 0)
                                                                        : 0;
}

static hl_args list_at(hl_args args, const char *path)
{
    hl_arg arg;
    bool found = hl_args_find(args, hl_str_of(path), &arg) && arg.kind == HL_ARG_ARRAY;
    return found ? arg.inside : (hl_args){0};
}

/* Chrome's JSON is exported from a Perfetto recording, and keeps that one's statistics. */
static void report_chrome(hl_args facts, const char *file, const hl_observer *observer)
{
    hl_buffer_losses losses = {0};
    hl_args buffers = list_at(facts, "metadata.trace_processor_stats.traced_buf");
    for (hl_arg buffer; hl_args_next(&buffers, &buffer);) {
        if (buffer.kind != HL_ARG_OBJECT)
            continue;
        losses.discarded += (uint64_t)integer_at(buffer.inside, "chunks_discarded");
        losses.overwritten += (uint64_t)integer_at(buffer.inside, "chunks_overwritten");
        losses.gaps += (uint64_t)integer_at(buffer.inside, "trace_writer_packet_loss");
    }
    hl_report_buffer_losses(&losses, file, observer);
}

/* Where PyTorch's profiler keeps its log in the file, that has a list for each severity. */
static void report_kineto(hl_args facts, const char *file, const hl_observer *observer)
{
    int64_t version = integer_at(facts, "schemaVersion");
    if (version > KINETO_SCHEMA)
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: its schemaVersion is %" PRId64 ", and hotlap knows PyTorch's traces up to "
                  "%d; what has changed since may be misread",
                  file, version, KINETO_SCHEMA);
    hl_args warnings = list_at(facts, "WARNING");
    for (hl_arg line; hl_args_next(&warnings, &line);) {
        if (line.kind == HL_ARG_TEXT &&
            hl_str_contains(line.text, HL_S("Exceeded max GPU buffer"))) {
            hl_notify(observer, HL_NOTICE_DAMAGE,
                      "%s: the GPU's part of the trace ends early, since the profiler's buffers "
                      "filled up; profile fewer steps",
                      file);
            return;
        }
    }
}

/* Tells what the members beside the events say about them: that the recorder lost some, or that
 * the format is newer than this reader. */
static void report_facts(hl_args facts, const char *file, const hl_observer *observer)
{
    report_chrome(facts, file, observer);
    report_kineto(facts, file, observer);
    if (integer_at(facts, "viztracer_metadata.overflow"))
        hl_notify(observer, HL_NOTICE_DOUBT,
                  "%s: the start of the trace is missing: viztracer's buffer wrapped around, so "
                  "the earliest calls count as their callers' self time; raise its "
                  "--tracer_entries",
                  file);
}

static void report(json_reader *reader, const char *name, hl_capture *out)
{
    const hl_observer *observer = reader->request->observer;
    const hl_batch_tally *tally = &reader->tally;
    hl_damage_report(&tally->malformed, name, "skipped text that is no whole event", observer);
    hl_damage_report(&tally->unusable, name, "skipped events that lack a usable ph, ts, dur or id",
                     observer);
    hl_damage_report(&tally->bad_args, name, "dropped arguments that are not JSON", observer);
    out->damaged += tally->malformed.count + tally->unusable.count + tally->bad_args.count;
    out->usable += tally->events;
    if (tally->v8_events)
        hl_v8_mention_samples(name, reader->request);
    if (tally->overflowed)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: the trace ends early: its buffer filled up; record with a larger buffer",
                  name);
    if (!reader->outline.keeps_all)
        report_unread(reader, name);
    /* A bare list may be left open, so that a tracer can be killed at any time. */
    if (reader->outline.has_object && reader->outline.place != HL_OUTSIDE) {
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s: the JSON is cut off; its whole events were read",
                  name);
        out->damaged++;
    }
}

static bool read_trace_json(hl_source *source, const hl_read_request *request, hl_capture *out,
                            hl_error *err)
{
    static const hl_block_steps steps = {cut,   worker_new, worker_free,
                                         parse, commit,     .wants_fragment = true};
    const char *name = hl_source_name(source);
    json_reader reader = {request, hl_trace_open_input(&out->trace, name), {HL_OUTSIDE}};
    /* Only the first file's facts survive a merge, and another's ids would be looked up in them. */
    reader.outline.keeps_all = (request->needs.parts & HL_NEED_UNREAD) && request->file_count <= 1;
    reader.system_trace.ftrace = (hl_ftrace){reader.trace, request->needs.parts};
    reader.store = hl_store_for_sieve(request);
    hl_batch_tally *tally = &reader.tally;
    tally->malformed.in_bytes = tally->unusable.in_bytes = tally->bad_args.in_bytes = true;
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err);
    if (ok && !finish_system_trace(&reader, name, out) && tally->events == 0)
        ok = hl_damage_refuse(tally->malformed.count ? &tally->malformed : &tally->unusable,
                              "trace event", err);
    if (ok) {
        report(&reader, name, out);
        reader.trace->facts = hl_trace_take_args(reader.trace, &reader.outline.facts);
        report_facts(hl_trace_args(reader.trace, reader.trace->facts), name, request->observer);
    }
    if (ok && reader.store)
        ok = hl_sift(reader.store, reader.trace, request, err);
    hl_span_store_free(reader.store);
    if (ok && reader.v8_events.len)
        ok = hl_v8_read_events(hl_buf_str(&reader.v8_events), name, request, out, err);
    hl_ftrace_free(&reader.system_trace.ftrace);
    hl_buf_free(&reader.v8_events);
    hl_buf_free(&reader.leftover);
    hl_buf_free(&reader.outline.facts);
    hl_buf_free(&reader.outline.system_trace);
    hl_buf_free(&reader.outline.large_key);
    hl_buf_free(&reader.outline.large_value);
    hl_json_scratch_free(&reader.outline.scratch);
    return ok;
}

const hl_format hl_format_trace_json = {"trace-event", detect, read_trace_json,
                                        .ignores_lines = true};
