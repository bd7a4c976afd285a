#include "analyze/frames/phases.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/runs/compare.h"

typedef HL_VEC(hl_ids) phase_lists;

static void sort_into_configs(hl_phase_summary *summary, uint64_t skip, phase_lists *lists)
{
    const hl_runs *runs = summary->runs;
    HL_AUTOFREE uint32_t *config_of = hl_alloc_ids(hl_strings_count(&runs->strings));
    for (uint32_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *phase = &runs->measurements.at[i];
        if (!hl_measurement_label(runs, phase, HL_S(HL_PHASE_LABEL)).len)
            continue;
        summary->phases++;
        if (hl_is_warm_up(runs, phase, skip)) {
            summary->dropped++;
            continue;
        }
        if (config_of[phase->variant] >= lists->len) {
            config_of[phase->variant] = (uint32_t)lists->len;
            HL_PUSH(*lists, (hl_ids){0});
            HL_PUSH(summary->configs, (hl_phase_config){hl_runs_text(runs, phase->variant)});
        }
        HL_PUSH(lists->at[config_of[phase->variant]], i);
    }
}

static void sum_up(hl_phase_summary *summary, const phase_lists *lists)
{
    const hl_runs *runs = summary->runs;
    hl_arena *arena = &summary->arena;
    uint32_t judged = hl_runs_find_metric(runs, HL_S("gpu_p50"));
    hl_run_series base = {0};
    for (size_t i = 0; i < lists->len; i++) {
        if (hl_str_eq(summary->configs.at[i].name, HL_S("base"))) {
            summary->base = &summary->configs.at[i];
            base = hl_run_series_of(runs, &lists->at[i], judged, arena);
        }
    }
    for (size_t i = 0; i < lists->len; i++) {
        hl_phase_config *config = &summary->configs.at[i];
        config->phases = lists->at[i].len;
        config->medians = HL_ARENA_NEW(arena, double, runs->metrics.len);
        for (uint32_t metric = 0; metric < runs->metrics.len; metric++) {
            hl_run_series series = hl_run_series_of(runs, &lists->at[i], metric, arena);
            config->medians[metric] = hl_series_spread_of(&series).median;
        }
        hl_match match =
            hl_compare_series(base, hl_run_series_of(runs, &lists->at[i], judged, arena),
                              &(hl_compare_options){summary->margin, NAN}, arena);
        bool has_ratio =
            config != summary->base && match.outcome.base.value > 0 && match.outcome.new.value > 0;
        config->change = has_ratio ? match.outcome.change : (hl_change){NAN, NAN, NAN};
        config->verdict = has_ratio ? match.verdict : HL_INCONCLUSIVE;
    }
}

bool hl_phases_summarise(const hl_runs *runs, uint64_t skip, double margin, hl_phase_summary *out,
                         hl_error *err)
{
    *out = (hl_phase_summary){runs, .margin = margin};
    HL_AUTOFREE phase_lists lists = {0};
    if (runs) {
        sort_into_configs(out, skip, &lists);
        sum_up(out, &lists);
    }
    for (size_t i = 0; i < lists.len; i++)
        free(lists.at[i].at);
    if (out->phases == 0)
        return hl_fail(err, HL_ERR_INPUT,
                       "there is no A/B phase; the host writes "
                       "[ab] lines when started with DM_AB set to the frames per phase");
    if (out->phases == out->dropped)
        return hl_fail(err, HL_ERR_INPUT,
                       "every phase (%zu read) is numbered below %" PRIu64
                       ", and so left out as warm-up; lower --ab-skip, or run for longer",
                       out->phases, skip);
    return true;
}

void hl_phase_summary_free(hl_phase_summary *summary)
{
    free(summary->configs.at);
    hl_arena_free(&summary->arena);
}
