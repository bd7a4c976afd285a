/* The document of `hotlap frames --ab`. */
#include <math.h>

#include "present/frames/report.h"
#include "present/frames/tables.h"

static double median_of(const hl_phase_summary *summary, const hl_phase_config *config,
                        const char *metric)
{
    uint32_t id = hl_runs_find_metric(summary->runs, hl_str_of(metric));
    return config && id != HL_NONE ? config->medians[id] : NAN;
}

static bool is_compared(const hl_phase_summary *summary, const hl_phase_config *config)
{
    return summary->base && config != summary->base;
}

static double delta_of(const hl_phase_summary *summary, const hl_phase_config *config,
                       const char *metric)
{
    return is_compared(summary, config)
               ? median_of(summary, config, metric) - median_of(summary, summary->base, metric)
               : NAN;
}

static hl_value verdict_of(const hl_phase_summary *summary, const hl_phase_config *config)
{
    return is_compared(summary, config) ? hl_text(hl_str_of(hl_verdict_name(config->verdict)))
                                        : HL_NULL;
}

static hl_value interval_of(hl_document *document, hl_change change)
{
    return isnan(change.low) ? HL_NULL : hl_interval(document, change.low, change.high);
}

static void add_data(hl_document *document, const hl_phase_summary *summary, bool flat)
{
    enum { FIRST_MEDIAN = 2, MEDIANS = 9 };
    const hl_column columns[] = {
        {"config"},
        {"phases"},
        {"gpu_p50"},
        {"gpu_p90"},
        {"gpu_mean"},
        {"frame_p50"},
        {"frame_p90"},
        {"frame_mean"},
        {"load_mb"},
        {"store_mb"},
        {"passes"},
        {"gpu_p50_delta"},
        {"frame_p50_delta"},
        {"verdict"},
        {"change"},
        {flat ? NULL : "interval"},
        {flat ? "interval_low" : NULL},
        {flat ? "interval_high" : NULL},
    };
    hl_document_field(document, "phases", hl_count(summary->phases));
    hl_document_field(document, "skipped", hl_count(summary->dropped));
    hl_table *table = hl_document_table(document, "configs", columns, HL_COUNT(columns));
    HL_EACH (const hl_phase_config, config, summary->configs) {
        hl_value cells[HL_COUNT(columns)] = {
            hl_text(config->name),
            hl_count(config->phases),
            [FIRST_MEDIAN + MEDIANS] = hl_six_places(delta_of(summary, config, "gpu_p50")),
            hl_six_places(delta_of(summary, config, "frame_p50")),
            verdict_of(summary, config),
            hl_real(config->change.change),
            interval_of(document, config->change),
            hl_real(config->change.low),
            hl_real(config->change.high),
        };
        for (size_t k = FIRST_MEDIAN; k < FIRST_MEDIAN + MEDIANS; k++)
            cells[k] = hl_six_places(median_of(summary, config, columns[k].key));
        hl_table_add_row(table, cells);
    }
}

static void add_medians(hl_document *document, const hl_phase_summary *summary)
{
    static const char *const shown[][2] = {
        {"gpu_p50", "GPU p50"},     {"gpu_p90", "GPU p90"}, {"frame_p50", "Frame p50"},
        {"frame_p90", "Frame p90"}, {"load_mb", "Load MB"}, {"store_mb", "Store MB"},
        {"passes", "Passes"},
    };
    hl_say_heading(document, "Medians of the phases (times in ms)");
    hl_table *table = hl_add_table(document, NULL);
    HL_EACH (const hl_phase_config, config, summary->configs) {
        hl_field cells[2 + HL_COUNT(shown)] = {
            {NULL, hl_text(config->name), "Configuration"},
            {NULL, hl_count(config->phases), "Phases", HL_AS_NUMBER}};
        for (size_t k = 0; k < HL_COUNT(shown); k++) {
            double median = median_of(summary, config, shown[k][0]);
            hl_value text = isnan(median) ? hl_text(HL_S("-")) : hl_places(document, median, 2);
            cells[2 + k] = (hl_field){NULL, text, shown[k][1], HL_AS_NUMBER};
        }
        hl_table_add_fields(table, cells, HL_COUNT(cells));
    }
}

static void add_remedy(hl_document *document, const hl_phase_summary *summary,
                       const hl_phase_config *config)
{
    hl_change change = config->change;
    const char *name = config->name.ptr;
    if (isnan(change.change)) {
        hl_say_item(document, "%s: a GPU p50 of 0 allows no ratio.", name);
    } else if (isnan(change.low)) {
        hl_say_item(document, "%s: an interval needs two phases of it and of base; run for longer.",
                    name);
    } else {
        /* An interval narrows as the root of the number of phases. */
        double size = fabs(change.change);
        double room = size >= summary->margin ? size : summary->margin - size;
        double times = pow((change.high - change.low) / 2 / room, 2);
        if (times < 100)
            hl_say_item(
                document,
                "%s: if this change holds, about %.0f times as many phases would settle it.", name,
                fmax(ceil(times), 2));
        else
            hl_say_item(document,
                        "%s: the noise is far above the change; use longer phases or a larger "
                        "--min-change.",
                        name);
    }
}

static void add_comparisons(hl_document *document, const hl_phase_summary *summary)
{
    hl_arena *arena = &document->arena;
    hl_say_heading(document, "Against base");
    hl_table *table = hl_add_table(document, NULL);
    HL_EACH (const hl_phase_config, config, summary->configs) {
        hl_change change = config->change;
        if (!is_compared(summary, config))
            continue;
        hl_str size = hl_str_printf(arena, "%+.1f%%", 100 * change.change);
        hl_str interval =
            hl_str_printf(arena, "%+.1f%% to %+.1f%%", 100 * change.low, 100 * change.high);
        hl_str gpu = hl_str_printf(arena, "%+.2f", delta_of(summary, config, "gpu_p50"));
        hl_str frame = hl_str_printf(arena, "%+.2f", delta_of(summary, config, "frame_p50"));
        HL_ADD_ROW(
            table, {NULL, hl_text(config->name), "Configuration"},
            {NULL, verdict_of(summary, config), "Verdict"},
            {NULL, isnan(change.change) ? HL_NULL : hl_text(size), "Change", HL_AS_NUMBER},
            {NULL, isnan(change.low) ? HL_NULL : hl_text(interval), "95% interval", HL_AS_NUMBER},
            {NULL, hl_text(gpu), "Δ GPU p50 ms", HL_AS_NUMBER},
            {NULL, hl_text(frame), "Δ frame p50 ms", HL_AS_NUMBER});
    }
    hl_say(document,
           "The verdict is on GPU p50, with a margin of %g%%. Its interval covers the noise "
           "between these phases, not that between runs. The last two columns are "
           "differences of medians.",
           100 * summary->margin);
    for (size_t i = 0; i < summary->configs.len; i++)
        if (is_compared(summary, &summary->configs.at[i]) &&
            summary->configs.at[i].verdict == HL_INCONCLUSIVE)
            add_remedy(document, summary, &summary->configs.at[i]);
}

void hl_report_phases(hl_document *document, const hl_phase_summary *summary,
                      const hl_iteration_report_options *options)
{
    if (options->for_programs) {
        hl_document_field(document, "format", hl_text(hl_str_of(options->format)));
        add_data(document, summary, options->flat);
        return;
    }
    hl_say(document, "%s (%s): %zu phase%s read, %zu left out as warm-up", options->title.ptr,
           options->format, summary->phases, hl_plural(summary->phases), summary->dropped);
    if (summary->base && summary->configs.len > 1)
        add_comparisons(document, summary);
    add_medians(document, summary);
    if (!summary->base)
        hl_say(document, "No configuration among these phases is called base, so there are no "
                         "differences or verdicts.");
}
