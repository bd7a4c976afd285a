#include "analyze/gate/checks.h"

#include <math.h>

#include "analyze/runs/series.h"

static hl_gate_check check_of_benchmark(const hl_diff *diff, const hl_diff_row *row)
{
    if (row->presence != HL_ON_BOTH_SIDES)
        return (hl_gate_check){row->presence == HL_VANISHED ? HL_CHECK_VANISHED : HL_CHECK_APPEARED,
                               row->name};
    hl_gate_check check = {
        HL_CHECK_CHANGE,
        row->name,
        .change = row->change,
        .more_is_better = diff->more_is_better,
        .signal = row->significant ? HL_SIGNAL_ALONE : HL_SIGNAL_NONE,
        .few_runs = fmin(row->counts[HL_BASE], row->counts[HL_NEW_SIDE]) < HL_GATE_ENOUGH_RUNS,
        .of_suite = true,
        .machine = diff->machine,
        .unconfirmed = row->unconfirmed,
    };
    if (row->sides[HL_BASE].value == 0 && row->sides[HL_NEW_SIDE].value == 0)
        check.change = (hl_change){0, 0, 0};
    return check;
}

static bool is_in_mean(const hl_diff_row *row)
{
    return row->sides[HL_BASE].value > 0 && row->sides[HL_NEW_SIDE].value > 0;
}

static void add_benchmarks(const hl_diff *diff, bool mean_only, hl_gate *gate)
{
    hl_gate_check mean = {HL_CHECK_CHANGE,
                          HL_S("the geometric mean"),
                          .change = diff->change,
                          .more_is_better = diff->more_is_better,
                          .signal = HL_SIGNAL_TOGETHER,
                          .few_runs = isnan(diff->change.low),
                          .of_suite = true};
    for (size_t i = 0; i < diff->rows.len; i++) {
        const hl_diff_row *row = &diff->rows.at[i];
        hl_gate_check check = check_of_benchmark(diff, row);
        bool in_mean = is_in_mean(row);
        /* Enough runs or rounds show the noise better than other benchmarks can. */
        if (check.few_runs || diff->coverage <= HL_COVERS_REPEATS)
            check.peers = diff->compared - in_mean;
        if (in_mean && diff->compared == 1) /* It is the mean. */
            check.signal = diff->rows.len == 1 ? mean.signal : check.signal;
        else
            check.advisory = in_mean && mean_only;
        hl_gate_add(gate, check);
    }
    /* The mean can show a small change of all benchmarks that none of them shows alone. */
    if (diff->compared > 1)
        hl_gate_add(gate, mean);
}

void hl_diff_add_checks(const hl_diff *diff, bool mean_only, hl_gate *gate)
{
    if (diff->kind == HL_DIFF_OF_RUNS) {
        add_benchmarks(diff, mean_only, gate);
        return;
    }
    bool of_frames = diff->kind == HL_DIFF_OF_ITERATIONS;
    bool is_unsure_rise_from_0 = isinf(diff->change.change) && diff->change.low < 0;
    hl_gate_add(gate, (hl_gate_check){
                          HL_CHECK_CHANGE,
                          of_frames ? HL_S("the mean frame") : HL_S("the total"),
                          .change = diff->change,
                          .more_is_better = diff->more_is_better,
                          .signal = is_unsure_rise_from_0 ? HL_SIGNAL_NONE : HL_SIGNAL_TOGETHER,
                          .few_runs = isnan(diff->change.low),
                      });
}

void hl_capture_add_checks(const hl_capture *capture, const char *file, const hl_view_options *view,
                           hl_gate *gate)
{
    hl_str where = hl_str_of(file);
    if (capture->damaged || capture->lost_events)
        hl_gate_add(gate, (hl_gate_check){hl_capture_is_runs(capture) ? HL_CHECK_UNUSABLE
                                                                      : HL_CHECK_INCOMPLETE,
                                          .where = where});
    if (!capture->runs || capture->runs->failures.len == 0)
        return;
    hl_run_table table;
    hl_error reported_by_the_comparison;
    hl_run_table_build(capture->runs, view, &table, &reported_by_the_comparison);
    for (size_t i = 0; i < table.failed.len; i++)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_FAILED, table.failed.at[i].name, where,
                                          table.failed.at[i].count});
    hl_run_table_free(&table);
}

static hl_str extension_of(const hl_gate_file *file)
{
    hl_str name = hl_str_basename(file->unpacked);
    size_t dot = hl_str_find_last_byte(name, '.');
    return dot == HL_NOWHERE ? HL_S("") : hl_str_from(name, dot);
}

/* An unreadable 3.json beside 1.json and 2.json is a lost result, and a README.md is not. */
void hl_unread_files_add_checks(const hl_gate_file *files, size_t count, hl_gate *gate)
{
    for (size_t i = 0; i < count; i++) {
        bool is_result = false;
        for (size_t k = 0; !files[i].was_read && !is_result && k < count; k++)
            is_result =
                files[k].was_read && hl_str_eq(extension_of(&files[i]), extension_of(&files[k]));
        if (is_result)
            hl_gate_add(gate, (hl_gate_check){HL_CHECK_UNUSABLE, .where = files[i].path});
    }
}
