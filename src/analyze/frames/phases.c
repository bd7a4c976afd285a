#include "analyze/frames/phases.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "model/trace/encoders.h"
#include "stats/series.h"

typedef HL_VEC(hl_ids) phase_lists;
typedef HL_VEC(double) reals;

static void sort_into_configs(hl_phase_summary *summary, uint64_t skip, phase_lists *lists)
{
    const hl_runs *runs = summary->runs;
    uint32_t *config_of = hl_alloc_ids(hl_strings_count(&runs->strings));
    for (uint32_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *phase = &runs->measurements.at[i];
        uint64_t number;
        if (!hl_parse_u64(hl_measurement_label(runs, phase, HL_S(HL_PHASE_LABEL)), &number))
            continue;
        summary->phases++;
        if (number < skip) {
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
    free(config_of);
}

static void gather(const hl_runs *runs, const hl_ids *phases, uint32_t metric, reals *out)
{
    out->len = 0;
    for (size_t i = 0; i < phases->len; i++) {
        double value = hl_measurement_value(runs, &runs->measurements.at[phases->at[i]], metric);
        if (!isnan(value))
            HL_PUSH(*out, value);
    }
}

static void sum_up(hl_phase_summary *summary, const phase_lists *lists)
{
    const hl_runs *runs = summary->runs;
    uint32_t judged = hl_runs_find_metric(runs, HL_S("gpu_p50"));
    reals base = {0};
    reals values = {0};
    for (size_t i = 0; i < lists->len; i++) {
        if (hl_str_eq(summary->configs.at[i].name, HL_S("base"))) {
            summary->base = &summary->configs.at[i];
            gather(runs, &lists->at[i], judged, &base);
        }
    }
    for (size_t i = 0; i < lists->len; i++) {
        hl_phase_config *config = &summary->configs.at[i];
        config->phases = lists->at[i].len;
        config->medians = HL_ARENA_NEW(&summary->arena, double, runs->metrics.len);
        for (uint32_t metric = 0; metric < runs->metrics.len; metric++) {
            gather(runs, &lists->at[i], metric, &values);
            config->medians[metric] = hl_median(values.at, values.len);
        }
        gather(runs, &lists->at[i], judged, &values);
        config->change = config == summary->base
                             ? (hl_change){NAN, NAN, NAN}
                             : hl_change_unpaired(base.at, base.len, values.at, values.len);
        config->verdict = hl_verdict_of(config->change, summary->margin, false);
    }
    free(base.at);
    free(values.at);
}

bool hl_phases_summarise(const hl_runs *runs, uint64_t skip, double margin, hl_phase_summary *out,
                         hl_error *err)
{
    *out = (hl_phase_summary){runs, .margin = margin};
    phase_lists lists = {0};
    if (runs) {
        sort_into_configs(out, skip, &lists);
        sum_up(out, &lists);
    }
    for (size_t i = 0; i < lists.len; i++)
        free(lists.at[i].at);
    free(lists.at);
    if (out->phases == 0)
        return hl_fail(err, HL_ERR_INPUT, "there is no A/B phase; the host writes " HL_PHASE_HINT);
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
