/* pytest-benchmark's --benchmark-json and --benchmark-save. */
#include "read/results/results.h"

static bool detect(hl_str head)
{
    hl_str benchmarks = hl_json_member(head, "benchmarks");
    return hl_json_member(hl_json_first(benchmarks), "stats").len ||
           (benchmarks.len && hl_json_member(head, "machine_info").len);
}

/* Of thousands of short rounds a few are pre-empted, which makes the standard deviation many times
 * the mean and leaves the median alone. So the quartiles stand for it, if there are enough rounds.
 */
static double variation_of(hl_str stats)
{
    const double fewest_rounds = 20;
    const double normal_iqr = 1.349; /* In standard deviations. */
    double iqr = hl_json_real_member(stats, "iqr");
    if (iqr > 0 && hl_json_real_member(stats, "rounds") >= fewest_rounds)
        return iqr / normal_iqr / hl_json_real_member(stats, "median");
    return hl_json_real_member(stats, "stddev") / hl_json_real_member(stats, "mean");
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "fullname")) &&
        !hl_results_name(results, hl_json_member(entry, "name")))
        return false;
    hl_results_keep_apart(results);
    hl_str stats = hl_json_member(entry, "stats");
    hl_str data = hl_json_member(stats, "data");
    if (hl_results_are_all_samples(data, hl_json_real_member(stats, "rounds"))) {
        for (hl_json_walk at = hl_json_walk_of(data); hl_json_walk_next(&at);)
            hl_results_add(results, hl_json_as_real(at.value));
        return true;
    }
    if (!hl_results_add(results, hl_json_real_member(stats, "median")))
        return false;
    hl_runs_set_summary(results->runs, hl_json_real_member(stats, "rounds"), variation_of(stats));
    return true;
}

static void parse(hl_results *results)
{
    hl_results_each(results, hl_json_member(results->text, "benchmarks"), take_entry);
    if (hl_json_member(hl_json_first(hl_json_member(results->text, "benchmarks")), "cprofile").len)
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: the functions that --benchmark-cprofile listed are left out", results->file);
}

const hl_format hl_format_pytest_benchmark = {"pytest-benchmark", detect, .parse_results = parse,
                                              .ignores_lines = true};
