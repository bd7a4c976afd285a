#include "present/frames/report.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/frames/display.h"
#include "analyze/frames/streams.h"
#include "base/sort.h"
#include "present/frames/tables.h"
#include "present/input_tables.h"

enum {
    MOST_ITERATIONS_LISTED = 100,
    SLOWEST_LISTED = 10,
    WORST_HITCHES = 5,
    LIVE_HITCHES = 2,
    FEWEST_FOR_SPARKLINE = 3,
    FEWEST_FOR_HISTOGRAM = 10,
};

typedef struct {
    hl_document *document;
    const hl_iterations *iterations;
    const hl_iteration_report_options *options;
    double *times_us; /* Of the selected iterations. */
    hl_iteration_distribution times;
    hl_iteration_patterns patterns;
    hl_iteration_display display;
} report;

static const char *stream_name(const report *r)
{
    hl_buf name = {0};
    hl_iterations_describe_stream(r->iterations->trace, r->iterations->all.at[0].track, &name);
    return hl_str_from_buf(&r->document->arena, &name).ptr;
}

/* Iterations that overlap or leave gaps do not come at 1 / their mean time. */
static bool has_rate(const report *r)
{
    return !r->iterations->kind->link;
}

/* Polls are evenly spread over time and not over iterations, so their rates are what averages. */
static double rate_of(const report *r)
{
    if (!r->iterations->trace->is_polled)
        return 1e6 / r->times.mean_us;
    double sum = HL_SUM(double, i, r->times.iterations, 1e6 / r->times_us[i]);
    return sum / (double)r->times.iterations;
}

static void add_summary_data(const report *r)
{
    const hl_iteration_distribution *times = &r->times;
    double budget_us = r->options->budget_us;
    HL_ADD_OBJECT(r->document, "summary", {"frames", hl_count(times->iterations)},
                  {"mean_ms", hl_ms_of_us(times->mean_us)}, {"min_ms", hl_ms_of_us(times->min_us)},
                  {"p50_ms", hl_ms_of_us(times->p50_us)}, {"p90_ms", hl_ms_of_us(times->p90_us)},
                  {"p99_ms", hl_ms_of_us(times->p99_us)}, {"p999_ms", hl_ms_of_us(times->p999_us)},
                  {"max_ms", hl_ms_of_us(times->max_us)},
                  {"fps", has_rate(r) ? hl_six_places(rate_of(r)) : HL_NULL},
                  {"low_1_fps", has_rate(r) ? hl_six_places(1e6 / times->slowest_1_us) : HL_NULL},
                  {"low_01_fps", has_rate(r) ? hl_six_places(1e6 / times->slowest_01_us) : HL_NULL},
                  {"budget_ms", budget_us > 0 ? hl_ms_of_us(budget_us) : HL_NULL},
                  {"over_budget", budget_us > 0 ? hl_count(times->over_budget) : HL_NULL});
    hl_document_field(
        r->document, "lows",
        hl_text(HL_S("1000 / the mean time in ms of the slowest 1% or 0.1% of frames")));
}

static uint64_t number_at(const report *r, size_t index)
{
    return r->iterations->all.at[index].number;
}

static void add_stretch_data(const report *r, const char *key, const hl_iteration_stretch *stretch,
                             bool with_change)
{
    const hl_iteration_distribution *times = &stretch->times;
    if (times->iterations == 0) {
        hl_document_field(r->document, key, HL_NULL);
        return;
    }
    const hl_field fields[] = {
        {"frames", hl_count(times->iterations)},
        {"first_frame", hl_count(number_at(r, stretch->first))},
        {"last_frame", hl_count(number_at(r, stretch->first + times->iterations - 1))},
        {"mean_ms", hl_ms_of_us(times->mean_us)},
        {"p50_ms", hl_ms_of_us(times->p50_us)},
        {"p99_ms", hl_ms_of_us(times->p99_us)},
        {"max_ms", hl_ms_of_us(times->max_us)},
        {"change", hl_six_places(r->patterns.drift_change)},
    };
    hl_document_field(r->document, key,
                      hl_object(r->document, fields, HL_COUNT(fields) - !with_change));
}

static void add_display_data(const report *r)
{
    const hl_iteration_distribution *shown = &r->display.shown;
    const hl_field fields[] = {
        {"dropped", hl_count(r->display.dropped)},
        {"generated", hl_count(r->display.generated)},
        {"mean_ms", shown->iterations ? hl_ms_of_us(shown->mean_us) : HL_NULL},
        {"p50_ms", shown->iterations ? hl_ms_of_us(shown->p50_us) : HL_NULL},
        {"p99_ms", shown->iterations ? hl_ms_of_us(shown->p99_us) : HL_NULL},
        {"shown", shown->iterations ? hl_count(shown->iterations) : HL_NULL},
    };
    hl_document_field(r->document, "stream", hl_text(hl_str_of(stream_name(r))));
    hl_document_field(r->document, "display", hl_object(r->document, fields, HL_COUNT(fields)));
}

static void report_to_programs(const report *r)
{
    hl_document *document = r->document;
    hl_document_field(document, "format", hl_text(hl_str_of(r->options->format)));
    hl_document_field(document, "frame_name", hl_text(r->iterations->name));
    if (r->iterations->trace->is_polled)
        hl_document_field(document, "polled", hl_bool(true));
    add_summary_data(r);
    if (r->iterations->kind->screen)
        add_display_data(r);
    add_stretch_data(r, "warm_up", &r->patterns.warm_up, false);
    add_stretch_data(r, "steady", &r->patterns.steady, false);
    add_stretch_data(r, "drift", &r->patterns.drift, true);
    hl_add_histogram(document, &r->times);
    hl_add_iterations_by_input(document, r->iterations, true);
    if (r->iterations->kind->jank)
        hl_add_jank(document, r->iterations);
    hl_add_hitch_data(document, r->iterations, &r->patterns);
    hl_add_iteration_groups(document, r->iterations, false, SIZE_MAX);
    const hl_ids *selected = &r->iterations->selected;
    document->main_table =
        hl_add_iterations(document, r->iterations, false, selected->at, selected->len);
}

static void add_headline(const report *r)
{
    hl_document *document = r->document;
    const hl_iterations *iterations = r->iterations;
    const hl_iteration_distribution *times = &r->times;
    HL_AUTO(hl_buf) what = {0};
    hl_buf_add_text(&what, hl_document_count(document, times->iterations));
    if (times->iterations < iterations->all.len)
        hl_buf_printf(&what, " of %s", hl_document_count(document, iterations->all.len));
    hl_buf_printf(&what, " %s%s", iterations->trace->is_polled ? "poll" : "frame",
                  hl_plural(iterations->all.len));
    if (!iterations->kind->is_rendered)
        hl_buf_printf(&what, " of '%s'", iterations->name.ptr);
    else if (iterations->kind->screen && iterations->trace->inputs.len == 1)
        hl_buf_printf(&what, " of %s", stream_name(r));
    if (iterations->kind->how_timed)
        hl_buf_printf(&what, ", each timed %s", iterations->kind->how_timed);
    hl_say(document, "%s (%s): %s", r->options->title.ptr, r->options->format, hl_buf_cstr(&what));
    hl_say(document, "Mean %s, p50 %s, p90 %s, p99 %s, max %s.",
           hl_ms_text(document, times->mean_us), hl_ms_text(document, times->p50_us),
           hl_ms_text(document, times->p90_us), hl_ms_text(document, times->p99_us),
           hl_ms_text(document, times->max_us));
}

/* Spans such as Android's doFrame or a GC cover only a part of the time from one to the next. */
static bool leave_gaps(const hl_iterations *iterations)
{
    size_t apart = 0;
    for (size_t i = 1; i < iterations->all.len; i++) {
        const hl_iteration *before = &iterations->all.at[i - 1];
        apart += iterations->all.at[i].start - before->end > (before->end - before->start) / 4;
    }
    return 2 * apart >= iterations->all.len;
}

static void add_rates(const report *r)
{
    hl_document *document = r->document;
    const hl_iteration_distribution *times = &r->times;
    bool is_rendered = r->iterations->kind->is_rendered;
    const char *unit = is_rendered ? "fps" : "frames/s";
    const char *proviso =
        !is_rendered && leave_gaps(r->iterations) ? " if they ran back to back" : "";
    if (has_rate(r) && times->iterations > 1 && times->mean_us > 0)
        hl_say(document,
               "%.1f %s%s. The slowest 1%% run at %.1f %s (1%% low), and the slowest 0.1%% "
               "at %.1f %s.",
               rate_of(r), unit, proviso, 1e6 / times->slowest_1_us, unit,
               1e6 / times->slowest_01_us, unit);
    if (r->options->budget_us > 0)
        hl_say(
            document, "Over the budget of %s: %s of %s (%s).",
            hl_ms_text(document, r->options->budget_us),
            hl_document_count(document, times->over_budget),
            hl_document_count(document, times->iterations),
            hl_document_percent(document, (double)times->over_budget / (double)times->iterations));
}

static void add_stated_parts(const report *r)
{
    hl_document *document = r->document;
    HL_EACH (const hl_iteration_group, row, r->iterations->rows)
        hl_say_item(document, "%s: mean %s.",
                    hl_span_group_name(&r->iterations->groups, row->group).ptr,
                    hl_ms_text(document, row->us / (double)row->count));
}

static void add_display(const report *r)
{
    hl_document *document = r->document;
    const hl_iteration_display *display = &r->display;
    if (display->shown.iterations)
        hl_say_item(document, "On screen for: mean %s, p50 %s, p99 %s, over %s frames.",
                    hl_ms_text(document, display->shown.mean_us),
                    hl_ms_text(document, display->shown.p50_us),
                    hl_ms_text(document, display->shown.p99_us),
                    hl_document_count(document, display->shown.iterations));
    if (display->dropped)
        hl_say_item(document, "Rendered and never shown, but counted: %s.",
                    hl_document_count(document, display->dropped));
    if (display->generated)
        hl_say_item(document,
                    "Generated frames: %s. Go by the time on screen, since they come in bursts "
                    "or share a present.",
                    hl_document_count(document, display->generated));
}

static void add_stretches(const report *r)
{
    hl_document *document = r->document;
    const hl_iteration_patterns *patterns = &r->patterns;
    if (patterns->steady.times.iterations == r->iterations->all.len)
        return;
    hl_say_heading(document, "Not all frames are steady");
    if (patterns->drift.times.iterations)
        hl_say(
            document, "Drift: the median frame (p50) is %.0f%% %s at the end than at the start%s.",
            fabs(100 * patterns->drift_change), patterns->drift_change > 0 ? "longer" : "shorter",
            patterns->drift_change > 0 ? ", as with thermal throttling or heavier work" : "");
    const hl_iteration_stretch *parts[] = {&patterns->warm_up, &patterns->steady, &patterns->drift};
    static const char *const names[] = {"warm-up", "steady", "drift"};
    hl_table *table = hl_add_table(document, NULL);
    for (size_t i = 0; i < HL_COUNT(parts); i++) {
        const hl_iteration_distribution *times = &parts[i]->times;
        if (times->iterations == 0)
            continue;
        hl_str numbers = hl_str_printf(&document->arena, "%" PRIu64 " to %" PRIu64,
                                       number_at(r, parts[i]->first),
                                       number_at(r, parts[i]->first + times->iterations - 1));
        HL_ADD_ROW(table, {NULL, hl_text(hl_str_of(names[i])), "Part"},
                   {NULL, hl_count(times->iterations), "Frames", HL_AS_NUMBER},
                   {NULL, hl_text(numbers), "Frame numbers"},
                   {NULL, hl_real(times->mean_us), "Mean", HL_AS_US},
                   {NULL, hl_real(times->p50_us), "p50", HL_AS_US},
                   {NULL, hl_real(times->p99_us), "p99", HL_AS_US});
    }
}

/* The limits follow the median of the frames nearby, so these times are those of a usual place. */
static void say_hitch_limits(hl_document *document, const hl_iteration_patterns *patterns)
{
    double limit_us = patterns->time_limit * patterns->typical_us;
    double least_us = patterns->least_limit * patterns->typical_us;
    const char *limit = hl_document_figure(document, hl_real(limit_us), HL_AS_US);
    const char *least = hl_document_figure(document, hl_real(least_us), HL_AS_US);
    hl_say(document, "Among frames of %s, one %s over %s to count as a hitch%s.%s",
           hl_document_figure(document, hl_real(patterns->typical_us), HL_AS_US),
           patterns->hitches.len ? "has to take" : "would have to take", limit,
           strcmp(limit, least) != 0
               ? hl_cstr_printf(&document->arena,
                                ", or over %s if it also does unusually much work", least)
               : "",
           patterns->hitches.len ? " Among faster or slower frames, that scales with their time."
                                 : "");
}

static void add_hitches(const report *r)
{
    const hl_iteration_patterns *patterns = &r->patterns;
    size_t count = patterns->hitches.len;
    size_t shown = r->options->live             ? LIVE_HITCHES
                   : r->options->all_iterations ? count
                                                : WORST_HITCHES;
    if (r->iterations->trace->is_polled)
        hl_say_heading(r->document, "Hitches: unknown, since polls miss them");
    if (isinf(patterns->time_limit))
        return;
    if (count > shown)
        hl_say_heading(r->document, "Hitches (the worst %zu of %s)", shown,
                       hl_document_count(r->document, count));
    else if (count)
        hl_say_heading(r->document, "Hitches: %zu", count);
    else
        hl_say_heading(r->document, "No hitches");
    say_hitch_limits(r->document, patterns);
    hl_add_hitch_table(r->document, r->iterations, patterns, shown);
}

static int by_time(const void *context, uint32_t a, uint32_t b)
{
    const hl_iteration *all = context;
    return HL_COMPARE(all[b].span_us, all[a].span_us);
}

static void add_iteration_list(const report *r)
{
    const hl_iterations *iterations = r->iterations;
    if (r->options->all_iterations || iterations->selected.len <= MOST_ITERATIONS_LISTED) {
        hl_say_heading(r->document, "Frames");
        hl_add_iterations(r->document, iterations, true, iterations->selected.at,
                          iterations->selected.len);
        return;
    }
    HL_AUTOFREE hl_ids slow = {0};
    for (size_t i = 0; i < iterations->selected.len; i++)
        if (r->times_us[i] >= (r->times.iterations < 1000 ? r->times.p90_us : r->times.p99_us))
            HL_PUSH(slow, iterations->selected.at[i]);
    hl_sort_ids(slow.at, slow.len, by_time, iterations->all.at);
    hl_say_heading(r->document, "The slowest frames (--all-frames, --csv and --json list all %s)",
                   hl_document_count(r->document, iterations->selected.len));
    hl_add_iterations(r->document, iterations, true, slow.at, HL_MIN(slow.len, SLOWEST_LISTED));
}

static void report_to_people(const report *r)
{
    enum { MARGIN = 4 };
    hl_document *document = r->document;
    const hl_iterations *iterations = r->iterations;
    const hl_iteration_report_options *options = r->options;
    size_t count = iterations->selected.len;
    size_t width = options->width - MARGIN;
    add_headline(r);
    add_rates(r);
    if (iterations->kind->parts)
        add_stated_parts(r);
    if (iterations->kind->screen)
        add_display(r);
    size_t drawn = options->live ? HL_MIN(count, width) : count;
    if (drawn >= FEWEST_FOR_SPARKLINE)
        hl_add_sparkline(document, r->times_us + count - drawn, drawn, width);
    if (count >= FEWEST_FOR_HISTOGRAM && !options->live)
        hl_add_histogram(document, &r->times);
    hl_add_iterations_by_input(document, iterations, false);
    if (count == iterations->all.len)
        add_stretches(r);
    if (iterations->kind->jank)
        hl_add_jank(document, iterations);
    add_hitches(r);
    if (!iterations->kind->parts && iterations->rows.len) {
        const char *usual_key = iterations->kind->span_name ? iterations->kind->span_name : "name";
        hl_say_heading(document, "The mean frame, by %s", options->by ? options->by : usual_key);
        hl_add_iteration_groups(document, iterations, true, options->most_groups);
    }
    if (options->live) {
        hl_say_heading(document, "The latest frame");
        hl_add_iterations(document, iterations, true, &HL_LAST(iterations->selected), 1);
    } else {
        add_iteration_list(r);
    }
}

void hl_report_iterations(hl_document *document, const hl_iterations *iterations,
                          const hl_iteration_report_options *options)
{
    report r = {document, iterations, options, hl_iterations_times(iterations, true)};
    r.times =
        hl_iteration_distribution_of(r.times_us, iterations->selected.len, options->budget_us);
    r.patterns = hl_iteration_patterns_of(iterations);
    if (iterations->kind->screen)
        r.display = hl_iteration_display_of(iterations);
    if (options->for_programs)
        report_to_programs(&r);
    else
        report_to_people(&r);
    free(r.patterns.hitches.at);
    free(r.times_us);
}
