#include "read/traces/trace_json/remarks.h"

#include <inttypes.h>

#include "read/traces/trace_buffers.h"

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

void hl_report_trace_facts(hl_args facts, const char *file, const hl_observer *observer)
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
