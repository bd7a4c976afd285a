/* The timeline log that MMTk's capture.py records with bpftrace. log.h describes the steps. */
#include <inttypes.h>

#include "read/format.h"
#include "read/traces/mmtk/log.h"

static const char *const warnings[HL_MMTK_FINDINGS] = {
    [HL_MMTK_NO_RECORD] = "skipped lines that are not NAME,PHASE,THREAD,TIME",
    [HL_MMTK_BAD_FIELD] = "skipped records with a field that is missing, no number or out of range",
    [HL_MMTK_BAD_PHASE] = "skipped records whose phase is neither one letter nor \"meta\"",
    [HL_MMTK_BAD_TYPE_LINE] = "skipped @type_name lines with no id or no colon",
    [HL_MMTK_CUT_LINE] = "skipped a last record that has no newline, and may be cut short",
    [HL_MMTK_ODD_PHASE] = "records with a phase that trace viewers do not know",
    [HL_MMTK_ODD_SEMANTICS] = "references of an unknown kind, shown as (Unknown)",
    [HL_MMTK_LOST_END] = "GCs and packets whose end was lost, marked incomplete and in no total",
    [HL_MMTK_LOST_BEGIN] = "skipped ends whose begin was lost",
    [HL_MMTK_LOST_BOTH] = "packets with another's end, marked incomplete and in no total",
    [HL_MMTK_NO_TARGET] = "meta records with no open GC or packet to add to",
    [HL_MMTK_NO_TYPE_LINE] = "packet types with no @type_name line, named (unknown:ID)",
};

static void report_choices(const hl_mmtk_log *log, const char *file)
{
    const hl_damage *above = &log->findings[HL_MMTK_ABOVE_MARKER];
    if (above->count)
        hl_notify(log->request->observer, HL_NOTICE_CHOICE,
                  "%s: skipped records above the CUT_HERE line: %" PRIu64 ", from line %" PRIu64,
                  file, above->count, above->first_line);
    const hl_damage *unused = &log->findings[HL_MMTK_FIELDS_UNUSED];
    if (unused->count)
        hl_notify(log->request->observer, HL_NOTICE_CHOICE,
                  "%s: left out the fields of a binding's records: %" PRIu64 ", from line %" PRIu64
                  ": \"%s\"; -x HANDLER.py or --keep-fields keeps them",
                  file, unused->count, unused->first_line, unused->excerpt);
}

static void report(const hl_mmtk_log *log, const char *file, hl_capture *out)
{
    const hl_observer *observer = log->request->observer;
    out->lost_events = log->lost_events;
    if (log->lost_events)
        hl_report_doubt(observer, HL_NOTICE_DAMAGE, HL_LOST_EVENTS, file,
                        "record again with a larger BPFTRACE_PERF_RB_PAGES",
                        "bpftrace lost %" PRIu64 " events, the first at line %" PRIu64,
                        log->lost_events, log->findings[HL_MMTK_LOSS_REPORT].first_line);
    for (size_t i = 0; i < HL_MMTK_FINDINGS; i++) {
        if (!warnings[i])
            continue;
        bool killed = i == HL_MMTK_NO_TYPE_LINE && log->type_lines.len == 0;
        hl_damage_report(&log->findings[i], file,
                         killed ? "the capture was cut short before bpftrace printed the packets' "
                                  "names; packet types named (unknown:ID)"
                                : warnings[i],
                         observer);
        out->damaged += log->findings[i].count;
        out->stranded += i > HL_MMTK_CUT_LINE ? log->findings[i].count : 0;
    }
    out->usable = log->logged + log->type_lines.len;
    report_choices(log, file);
}

static bool refuse(const hl_mmtk_log *log, hl_error *err)
{
    const hl_damage *first = NULL;
    for (size_t i = 0; i < HL_MMTK_FINDINGS; i++)
        if (log->findings[i].count && (!first || log->findings[i].first_line < first->first_line))
            first = &log->findings[i];
    if (first)
        return hl_fail(err, HL_ERR_INPUT,
                       "no MMTk records were found, and line %" PRIu64
                       " cannot be used: \"%s\"; check that this is what capture.py printed",
                       first->first_line, first->excerpt);
    return hl_fail(err, HL_ERR_INPUT,
                   "no MMTk records were found; check that the program ran a GC while bpftrace "
                   "was attached to its library");
}

static bool read_log(hl_source *source, const hl_read_request *request, hl_capture *out,
                     hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    const char *file = hl_source_name(source);
    hl_mmtk_log log = {request, hl_trace_open_input(&out->trace, file)};
    hl_mmtk_changes changes = {0};
    bool ok = hl_mmtk_tokenize(&log, source, head, err) && (log.logged || refuse(&log, err));
    if (ok) {
        hl_mmtk_builder *build = hl_mmtk_builder_new(&log, &changes);
        hl_mmtk_link(&log, build);
        ok = !request->handler || hl_mmtk_run_handler(&log, &changes, err);
        if (ok)
            hl_mmtk_build(build);
        hl_mmtk_builder_free(build);
    }
    if (ok)
        report(&log, file, out);
    for (size_t i = 0; i < log.slabs.len; i++)
        hl_buf_free(&log.slabs.at[i]);
    free(log.slabs.at);
    free(log.chunks.at);
    free(changes.events.at);
    free(changes.replacement);
    free(changes.added.at);
    free(log.records.at);
    hl_buf_free(&log.texts);
    free(log.type_lines.at);
    free(log.next.at);
    free(log.offers.at);
    return ok;
}

const hl_format hl_format_mmtk = {"mmtk", hl_mmtk_detect, read_log, .tags_records = true};
