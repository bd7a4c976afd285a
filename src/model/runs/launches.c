#include "model/runs/launches.h"

#include "base/real.h"

bool hl_run_walk_next(hl_run_walk *walk)
{
    const hl_runs *runs = walk->runs;
    walk->failure = NULL;
    if (walk->failures_seen < runs->failures.len &&
        runs->failures.at[walk->failures_seen].position <= walk->measurements_seen) {
        walk->failure = &runs->failures.at[walk->failures_seen++];
        walk->run = &walk->failure->run;
        return true;
    }
    if (walk->measurements_seen == runs->measurements.len)
        return false;
    walk->run = &runs->measurements.at[walk->measurements_seen++];
    return true;
}

bool hl_runs_are_launches(const hl_runs *runs)
{
    hl_run_walk first = {runs};
    return !hl_run_walk_next(&first) ||
           (first.run->variant && hl_measurement_label(runs, first.run, HL_S(HL_NAME_LABEL)).len);
}

double hl_variant_place(const hl_runs *runs, const hl_measurement *run)
{
    if (hl_str_eq(hl_runs_text(runs, run->variant), HL_S("base")))
        return -1;
    hl_str text = hl_measurement_label(runs, run, HL_S(HL_PLACE_LABEL));
    double place;
    return hl_parse_real(text, &place) && place > 0 ? place : 0;
}

typedef struct {
    const hl_measurement *run;
    const hl_run_failure *failure;
    uint32_t host;
} launch;

typedef HL_VEC(launch) launch_list;

/* Lists the launches that no later one repeats. True if several hosts made the same launch. A
 * launch that does not state its host may be from any. */
static bool list_latest(const hl_runs *runs, launch_list *kept)
{
    HL_AUTO(hl_map) on_first_host = {0};
    HL_AUTO(hl_map) on_other_hosts = {0};
    hl_map_reserve(&on_first_host, runs->measurements.len + runs->failures.len);
    for (hl_run_walk at = {runs}; hl_run_walk_next(&at);) {
        uint64_t series = hl_pair(at.run->benchmark, at.run->variant);
        uint32_t name = hl_measurement_label_id(runs, at.run, HL_S(HL_NAME_LABEL));
        launch one = {at.run, at.failure,
                      hl_measurement_label_id(runs, at.run, HL_S(HL_HOST_LABEL))};
        uint32_t index = hl_map_intern(&on_first_host, series, name, kept->len);
        uint32_t earlier_host = index < kept->len ? kept->at[index].host : 0;
        if (one.host && earlier_host && one.host != earlier_host)
            index = hl_map_intern(&on_other_hosts, series, hl_pair(name, one.host), kept->len);
        if (index < kept->len)
            kept->at[index] = one;
        else
            HL_PUSH(*kept, one);
    }
    return on_other_hosts.len > 0;
}

static void add_host_to_round(hl_runs *runs, launch one, hl_buf *text)
{
    text->len = 0;
    hl_buf_printf(text, "%s on %s", hl_measurement_label(runs, one.run, HL_S(HL_RUN_LABEL)).ptr,
                  hl_runs_text(runs, one.host).ptr);
    hl_run_label *labels = &runs->labels.at[one.run->first_label];
    for (size_t i = 0; i < one.run->label_count; i++)
        if (hl_str_eq(hl_runs_text(runs, labels[i].key), HL_S(HL_ROUND_LABEL)))
            labels[i].text = hl_strings_intern(&runs->strings, hl_buf_str(text));
}

void hl_launches_drop_repeats(hl_runs *runs)
{
    HL_AUTOFREE launch_list kept = {0};
    HL_AUTO(hl_buf) text = {0};
    bool hosts_overlap = list_latest(runs, &kept);
    hl_runs before = *runs;
    memset(&runs->measurements, 0, sizeof runs->measurements);
    memset(&runs->failures, 0, sizeof runs->failures);
    HL_RESERVE(runs->measurements, kept.len);
    for (size_t i = 0; i < kept.len; i++) {
        launch one = kept.at[i];
        if (hosts_overlap)
            add_host_to_round(runs, one, &text);
        if (one.failure)
            HL_PUSH(runs->failures, (hl_run_failure){*one.run, one.failure->reason,
                                                     (uint32_t)runs->measurements.len});
        else
            HL_PUSH(runs->measurements, *one.run);
    }
    free(before.measurements.at);
    free(before.failures.at);
}

/* Labels stay in the order of the input, so the last run is the one with the last labels. */
hl_str hl_launches_last_label(const hl_runs *runs, hl_str key)
{
    hl_measurement last = {0};
    for (hl_run_walk at = {runs}; hl_run_walk_next(&at);)
        if (at.run->label_count && at.run->first_label >= last.first_label)
            last = *at.run;
    return hl_measurement_label(runs, &last, key);
}

hl_str hl_launches_host(const hl_runs *runs, hl_arena *arena)
{
    HL_AUTO(hl_strings) hosts = {0};
    HL_AUTOFREE launch_list kept = {0};
    for (hl_run_walk at = {runs}; hl_run_walk_next(&at);)
        hl_strings_intern(&hosts, hl_measurement_label(runs, at.run, HL_S(HL_HOST_LABEL)));
    return hosts.texts.len > 1 && list_latest(runs, &kept)
               ? hl_strings_list(&hosts, hl_strings_count(&hosts), arena)
               : hl_launches_last_label(runs, HL_S(HL_HOST_LABEL));
}
