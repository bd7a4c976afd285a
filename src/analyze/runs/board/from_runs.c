#include "analyze/runs/board/from_runs.h"

#include <math.h>

#include "analyze/runs/series.h"
#include "base/number.h"
#include "stats/estimate.h"

static bool is_word_byte(hl_str text, size_t at)
{
    return at < text.len && (hl_is_alpha(text.ptr[at]) || hl_is_digit(text.ptr[at]));
}

/* Where `word` stands in `text` with no letter or digit against it. */
static size_t find_word(hl_str text, hl_str word)
{
    for (size_t at = 0; word.len && at + word.len <= text.len; at++)
        if (hl_str_starts(hl_str_from(text, at), word) && !is_word_byte(text, at - 1) &&
            !is_word_byte(text, at + word.len))
            return at;
    return HL_NOWHERE;
}

/* False for a series that is of none of the contest's variants. */
static bool split_name(const hl_run_series *series, const hl_run_adoption *how, hl_buf *workload,
                       hl_str *variant)
{
    hl_str name = how->variant.len ? series->name : series->benchmark;
    *variant = how->variant.len ? how->variant : series->variant;
    workload->len = 0;
    if (series->name_recurs)
        hl_buf_printf(workload, "%.*s ", HL_STR_ARG(series->scope));
    if (variant->len) {
        hl_buf_add(workload, name.len ? name : how->title);
        return true;
    }
    const hl_str words[] = {how->contest->subject, how->contest->baselines[0],
                            how->contest->baselines[1]};
    size_t at = 0;
    for (size_t i = 0; i < HL_COUNT(words); i++) {
        size_t found = find_word(name, words[i]);
        if (found != HL_NOWHERE && words[i].len > variant->len) {
            *variant = words[i];
            at = found;
        }
    }
    if (!variant->len && words[0].len && words[1].len)
        return false;
    if (!variant->len || variant->len == name.len) {
        *variant = name;
        hl_buf_add(workload, how->title);
    } else {
        hl_buf_printf(workload, "%.*s*%.*s", (int)at, name.ptr,
                      HL_STR_ARG(hl_str_from(name, at + variant->len)));
    }
    return true;
}

/* How many measurements from `first` on make one launch: those of one fork, if there are several.
 */
static size_t launch_length(const hl_runs *runs, const hl_run_series *series, size_t first)
{
    hl_str fork = hl_measurement_label(runs, series->measurements[first], HL_S(HL_FORK_LABEL));
    size_t end = first + 1;
    while (
        fork.len && end < series->count &&
        hl_str_eq(fork, hl_measurement_label(runs, series->measurements[end], HL_S(HL_FORK_LABEL))))
        end++;
    return end - first == series->count ? 1 : end - first;
}

static void add_series(hl_launches *launches, const hl_run_table *table,
                       const hl_run_series *series, uint32_t group, const hl_run_adoption *how)
{
    const hl_runs *runs = table->runs;
    uint32_t memory = hl_runs_find_metric(runs, HL_S("memory"));
    double scale = hl_str_eq(table->unit, HL_S("s")) ? 1000 : 1;
    hl_buf label = {0};
    for (size_t i = 0, length; i < series->count; i += length) {
        length = launch_length(runs, series, i);
        const hl_measurement *first = series->measurements[i];
        hl_str round = hl_measurement_label(runs, first, HL_S(HL_ROUND_LABEL));
        hl_str commit = hl_measurement_label(runs, first, HL_S("commit"));
        hl_launch_record launch = {.group = group,
                                   .first_value = (uint32_t)launches->values.codes.len,
                                   .figures = 1 << HL_LAUNCH_CPU,
                                   .in_round = round.len && !how->variant.len};
        label.len = 0;
        hl_format_u64(&label, launches->all.len);
        const hl_str texts[HL_LAUNCH_TEXTS] = {
            [HL_LAUNCH_LABEL] = hl_buf_str(&label),
            [HL_LAUNCH_RUN] = round,
            [HL_LAUNCH_COMMIT] = how->commit.len ? how->commit : commit,
            [HL_LAUNCH_HOST] = hl_measurement_label(runs, first, HL_S("host")),
        };
        for (size_t k = 0; k < HL_LAUNCH_TEXTS; k++)
            launch.texts[k] = hl_strings_intern(&launches->strings, texts[k]);
        hl_packed_reals_add(&launches->values,
                            scale * hl_mean_of(series->values + i, length).value);
        double bytes = memory == HL_NONE ? NAN : hl_measurement_value(runs, first, memory);
        if (!isnan(bytes)) {
            launch.figures |= 1 << HL_LAUNCH_RSS;
            hl_packed_reals_add(&launches->values, bytes / 1e6);
        }
        hl_launches_add(launches, &launch);
    }
    hl_buf_free(&label);
}

static hl_str keep_text(hl_launches *launches, hl_str text)
{
    return hl_launches_text(launches, hl_strings_intern(&launches->strings, text));
}

bool hl_launches_adopt(hl_launches *launches, const hl_runs *runs, const hl_run_adoption *how,
                       hl_board_measure *measure, hl_error *err)
{
    hl_run_table table;
    hl_buf workload = {0};
    size_t strangers = 0;
    bool ok = hl_run_table_build(runs, &(hl_view_options){.metric = how->metric}, &table, err);
    for (size_t i = 0; ok && i < table.all.len; i++) {
        hl_str variant;
        if (!split_name(&table.all.at[i], how, &workload, &variant) ||
            hl_is_board_row_key(variant)) {
            strangers++;
            continue;
        }
        uint32_t name = hl_strings_intern(&launches->strings, hl_buf_str(&workload));
        hl_launch_variant side = {hl_strings_intern(&launches->strings, variant)};
        add_series(launches, &table, &table.all.at[i], hl_launches_group(launches, name, side),
                   how);
    }
    if (strangers)
        hl_notify(how->observer, HL_NOTICE_CHOICE,
                  "%s: benchmarks whose name holds none of the variants are left out: %zu",
                  how->title.ptr, strangers);
    if (ok)
        *measure = (hl_board_measure){
            HL_LAUNCH_CPU, keep_text(launches, table.metric),
            hl_str_eq(table.unit, HL_S("s")) ? HL_S("ms") : keep_text(launches, table.unit),
            table.more_is_better};
    launches->from_suite = true;
    hl_buf_free(&workload);
    hl_run_table_free(&table);
    return ok;
}
