/* What `show` says of a trace. */
#include "present/summary.h"

#include <inttypes.h>

#include "analyze/why/graph.h"
#include "present/doubt_list.h"
#include "present/trace/sections.h"
#include "present/trace/span_tables.h"

/* How many rows people see. A trace with a section of its own field leaves less room. */
typedef struct {
    size_t spans, tracks, gaps;
} row_limits;

static hl_str track_title(hl_arena *arena, const hl_trace *trace, uint32_t index)
{
    const hl_track *track = &trace->tracks.at[index];
    const hl_process *process = &trace->processes.at[track->process];
    hl_buf title = {0};
    if (trace->processes.len > 1) {
        hl_process_label(trace, process, &title);
        hl_buf_add(&title, HL_S(" / "));
    }
    hl_track_label(trace, track, &title);
    return hl_str_from_buf(arena, &title);
}

static void add_tracks(hl_document *document, const hl_trace *trace, const hl_activity *activity,
                       const hl_recorded_time *recorded, size_t shown)
{
    if (activity->tracks.len > shown)
        hl_say_heading(document, "Tracks (the busiest %zu of %zu)", shown, activity->tracks.len);
    else if (activity->tracks.len)
        hl_say_heading(document, "Tracks");
    hl_table *table = hl_add_table(document, "busiest_tracks");
    for (size_t i = 0; i < activity->tracks.len && hl_table_rows(table) < shown; i++) {
        const hl_track_load *load = &activity->tracks.at[i];
        if (!load->has_calls)
            continue;
        hl_value name = hl_text(track_title(&document->arena, trace, load->track));
        int64_t duration = recorded->by_input[hl_track_process(trace, load->track)->input];
        HL_ADD_ROW(
            table, {"name", name}, {"busy_us", hl_us_of_ns(load->busy), "Busy", HL_AS_US},
            {"busy_share", hl_real(hl_fixed_share(load->busy, duration)), "%", HL_AS_PERCENT},
            {"spans", hl_count(load->spans), "Spans", HL_AS_NUMBER}, {NULL, name, "Track"});
    }
}

static hl_value name_of(hl_span_groups *names, uint32_t track, const hl_span *span,
                        bool is_left_out)
{
    return hl_text(is_left_out ? HL_LEFT_OUT_NAME
                               : hl_span_group_name(names, hl_span_group(names, track, span)));
}

static void add_gaps(hl_document *document, const hl_trace *trace, const hl_activity *activity,
                     const hl_view_options *view, size_t shown)
{
    if (activity->gap_count)
        hl_say_heading(document, "Longest gaps");
    hl_table *table = hl_add_table(document, "gaps");
    HL_AUTO(hl_span_groups) names = hl_span_groups_by_name(trace, view, true);
    HL_EACH_OF (const hl_gap, gap, activity->gaps, HL_MIN(activity->gap_count, shown))
        HL_ADD_ROW(table, {"duration_us", hl_us_of_ns(gap->duration), "Track idle", HL_AS_US},
                   {"start_us", hl_us_of_ns(gap->start - trace->origin), "Start", HL_AS_US},
                   {"track", hl_text(track_title(&document->arena, trace, gap->track)), "Track"},
                   {"after", name_of(&names, gap->track, &gap->before, gap->before_is_left_out),
                    "Previous span"},
                   {"before", name_of(&names, gap->track, &gap->after, gap->after_is_left_out),
                    "Next span"});
}

static void add_headline(hl_document *document, const hl_subject *subject,
                         const hl_span_ranking *ranking, const hl_activity *activity,
                         int64_t duration, int64_t recorded)
{
    const hl_capture *capture = subject->capture;
    const char *remark = capture->trace->synthetic_clock && !capture->trace->is_polled
                             ? " of frames laid end to end"
                             : "";
    bool are_apart = recorded < duration - duration / 100;
    hl_document_field(document, "format", hl_text(hl_str_of(capture->format)));
    hl_document_field(document, "kind", hl_text(HL_S("trace")));
    hl_add_span_totals(document, ranking);
    hl_document_field(document, "async_spans", hl_count(activity->async_spans));
    hl_document_field(document, "tracks", hl_count(activity->tracks.len));
    hl_document_field(document, "duration_us", hl_us_of_ns(duration));
    hl_document_field(document, "recorded_us", hl_us_of_ns(recorded));
    hl_document_field(document, "synthetic_clock", hl_bool(capture->trace->synthetic_clock));
    hl_document_field(document, "lost_events", hl_count(capture->lost_events));
    hl_document_field(document, "damaged", hl_count(capture->damaged));
    hl_say(document, "%s (%s): %s span%s on %zu track%s, over %s%s", subject->title.ptr,
           capture->format, hl_document_count(document, ranking->spans), hl_plural(ranking->spans),
           activity->tracks.len, hl_plural(activity->tracks.len),
           hl_document_duration(document, are_apart ? recorded : duration),
           are_apart ? ", without the time between the files" : remark);
}

/* Each track of such a trace runs one job at a time, and is only there if all others were busy. */
static void add_parallelism(hl_document *document, const hl_activity *activity, int64_t duration)
{
    hl_fixed busy = HL_SUM(hl_fixed, i, activity->tracks.len, activity->tracks.at[i].busy);
    double mean = hl_fixed_share(busy, duration);
    hl_document_field(document, "parallelism", hl_real(mean));
    hl_say(document, "Parallelism: on average %.2f jobs ran at once, in %zu slot%s.", mean,
           activity->tracks.len, hl_plural(activity->tracks.len));
}

static void add_advice(hl_document *document, const hl_subject *subject,
                       const hl_overview *overview, const hl_span_scope *scope)
{
    const hl_activity *activity = &overview->activity;
    const hl_capture *capture = subject->capture;
    hl_add_doubts(document, capture, NULL);
    const char *files = subject->files.ptr;
    hl_say_heading(document, "Next");
    if (overview->has_iterations)
        hl_say_command(document, "hotlap frames %s%s", files,
                       capture->runs ? "  # --ab compares its phases" : "");
    else if (capture->runs)
        hl_say_command(document, "hotlap frames %s --ab", files);
    if (hl_has_known_links(capture->trace))
        hl_say_command(document, "hotlap why %s", files);
    hl_say_command(document, "hotlap report %s -o report.html", files);
    hl_say_command(document, "hotlap flame %s -o flame.svg", files);
    if (activity->async_spans && !scope->with_async)
        hl_say_command(document, "hotlap top %s --async  # with its %" PRIu64 " async span%s",
                       files, activity->async_spans, hl_plural(activity->async_spans));
    hl_say_command(
        document, "hotlap convert %s --min-duration 100us -o small.json.gz  # for Perfetto", files);
}

/* Adds the sections of the trace's own field, if it has one. Says whether it did. */
static bool add_field_sections(hl_document *document, const hl_subject *subject,
                               const hl_span_scope *scope)
{
    const hl_trace *trace = subject->capture->trace;
    bool has_ranks = hl_summarise_ranks(document, trace, scope);
    /* Frames laid end to end have no real gaps, and their passes are the top spans. */
    return (!trace->synthetic_clock && hl_summarise_gpu(document, trace, scope)) || has_ranks;
}

bool hl_summarise_trace(hl_document *document, const hl_subject *subject,
                        const hl_span_scope *scope, hl_overview_meter *meter, hl_error *err)
{
    const hl_trace *trace = subject->capture->trace;
    row_limits limits = {HL_OVERVIEW_ROWS, 5, 3};
    HL_AUTO(hl_overview) overview = {0};
    bool ok = hl_overview_finish(meter, trace, scope, subject->observer, &overview, err);
    if (ok) {
        hl_span_ranking ranking = overview.ranking;
        hl_activity activity = overview.activity;
        int64_t duration = hl_window_overlap(&scope->window, trace->start, trace->end);
        hl_recorded_time recorded = hl_measure_recording(trace, &scope->window);
        add_headline(document, subject, &ranking, &activity, duration, recorded.any);
        if (hl_capture_traits(subject->capture).tracks_are_job_slots)
            add_parallelism(document, &activity, recorded.any);
        if (add_field_sections(document, subject, scope))
            limits = (row_limits){5, 3, 2};
        bool ranked_packets = hl_add_gc_sections(document, trace, scope);
        size_t first_general_part = document->parts.len;
        ranking.rows.len = HL_MIN(ranking.rows.len, limits.spans);
        if (ranking.rows.len)
            hl_say_heading(document, "Top spans");
        document->main_table = NULL;
        hl_add_span_ranking(document, "top_spans", &ranking, true);
        add_tracks(document, trace, &activity, &recorded, limits.tracks);
        add_gaps(document, trace, &activity, scope->view, limits.gaps);
        if (ranked_packets) /* These tables would only repeat the pauses and packets. */
            hl_document_keep_from_people(document, first_general_part);
        add_advice(document, subject, &overview, scope);
        free(recorded.by_input);
    }
    return ok;
}
