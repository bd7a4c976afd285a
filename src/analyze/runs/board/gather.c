/* Finds the workload and variant of each series in an architecture's files. */
#include <math.h>

#include "analyze/runs/board/steps.h"
#include "base/sort.h"

typedef struct {
    hl_arch_maker *maker;
    hl_map groups;
    hl_strings variants; /* The maker's variant N has the id N + 1. */
    hl_buf workload;
} gatherer;

uint32_t hl_memory_metric(const hl_runs *runs)
{
    return hl_runs_find_metric(runs, hl_runs_are_launches(runs)
                                         ? hl_str_of(hl_figures[HL_LAUNCH_RSS].key)
                                         : HL_S("memory"));
}

static bool has_launches(const hl_board_source *source)
{
    return !source->variant.len && hl_runs_are_launches(source->runs);
}

size_t hl_board_join_launches(hl_board_source *sources, size_t count)
{
    hl_runs *launches = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (launches && has_launches(&sources[i])) {
            hl_runs_merge(launches, sources[i].runs);
            hl_runs_free(sources[i].runs);
            continue;
        }
        launches = has_launches(&sources[i]) ? sources[i].runs : launches;
        sources[kept++] = sources[i];
    }
    if (kept < count)
        hl_launches_drop_repeats(launches);
    return kept;
}

/* Where `word` stands in `text` with no letter or digit against it. */
static size_t find_word(hl_str text, hl_str word)
{
    for (size_t at = 0; word.len && at + word.len <= text.len; at++)
        if (hl_str_starts(hl_str_from(text, at), word) && !hl_is_alnum_at(text, at - 1) &&
            !hl_is_alnum_at(text, at + word.len))
            return at;
    return HL_NOWHERE;
}

/* Puts the series' workload in the gatherer's buffer, and returns its variant. That is empty if the
 * user named the variants, and the series is of none of them. */
static hl_str split_name(gatherer *self, const hl_board_source *source, const hl_run_series *series)
{
    hl_buf *workload = &self->workload;
    hl_str title = hl_str_basename(hl_str_of(source->file));
    hl_str name = source->variant.len ? series->name : series->benchmark;
    hl_str variant = source->variant.len ? source->variant : series->variant;
    workload->len = 0;
    if (series->name_recurs)
        hl_buf_printf(workload, "%.*s ", HL_STR_ARG(series->scope));
    if (variant.len) {
        hl_buf_add(workload, name.len ? name : title);
        return variant;
    }
    const hl_board_sides *named = &self->maker->board->named;
    const hl_str words[] = {named->subject, named->baselines[0], named->baselines[1]};
    size_t at = 0;
    for (size_t i = 0; i < HL_COUNT(words); i++) {
        size_t found = find_word(name, words[i]);
        if (found != HL_NOWHERE && words[i].len > variant.len) {
            variant = words[i];
            at = found;
        }
    }
    if (!variant.len && words[0].len && words[1].len)
        return variant;
    if (!variant.len || variant.len == name.len) {
        hl_buf_add(workload, title);
        return name;
    }
    hl_buf_printf(workload, "%.*s*%.*s", (int)at, name.ptr,
                  HL_STR_ARG(hl_str_from(name, at + variant.len)));
    return variant;
}

/* `run` is the part's first. */
static void add_part(gatherer *self, hl_str workload, const hl_measurement *run, hl_board_part part)
{
    hl_arch_maker *maker = self->maker;
    const hl_board_file *file = part.file;
    uint32_t variant = hl_strings_intern(&self->variants, part.variant);
    if (variant > maker->variants.len)
        HL_PUSH(maker->variants,
                (hl_board_variant){part.variant,
                                   hl_str_eq(part.variant, hl_runs_text(file->runs, run->variant))
                                       ? hl_variant_place(file->runs, run)
                                       : 0});
    maker->has_runs = true;
    maker->is_from_script &=
        file->has_launches && !hl_measurement_label(file->runs, run, HL_S(HL_ROUND_LABEL)).len;
    if (!hl_view_keeps_name(maker->input->view, workload))
        return;
    part.workload = hl_strings_intern(&maker->workloads, workload);
    part.group = hl_map_intern(&self->groups, part.workload, variant, self->groups.len);
    HL_PUSH(maker->parts, part);
}

static void add_parts(gatherer *self, const hl_board_source *source, const hl_board_file *file,
                      uint32_t cost)
{
    const hl_runs *runs = file->runs;
    size_t next_series = 0;
    size_t strangers = 0;
    for (hl_run_walk at = {runs}; hl_run_walk_next(&at);) {
        if (next_series < file->table.all.len &&
            file->table.all.at[next_series].measurements[0] == at.run) {
            const hl_run_series *series = &file->table.all.at[next_series++];
            hl_str variant = split_name(self, source, series);
            if (variant.len && !hl_is_board_row_key(variant))
                add_part(self, hl_buf_str(&self->workload), at.run,
                         (hl_board_part){.variant = variant, file, series});
            else
                strangers++;
        } else if (file->has_launches && isnan(hl_measurement_value(runs, at.run, cost))) {
            hl_board_part part = {
                .variant = hl_runs_text(runs, at.run->variant), file, .failed = at.run};
            part.reason = hl_runs_text(runs, at.failure ? at.failure->reason : 0);
            add_part(self, hl_runs_text(runs, at.run->benchmark), at.run, part);
        }
    }
    if (strangers)
        hl_notify(self->maker->input->observer, HL_NOTICE_CHOICE,
                  "%s: benchmarks whose name holds none of the variants are left out: %zu",
                  hl_str_basename(hl_str_of(source->file)).ptr, strangers);
}

static void find_figures(hl_arch_maker *maker, hl_board_file *file)
{
    const hl_runs *runs = file->runs;
    uint32_t memory = hl_memory_metric(runs);
    file->figures = HL_ARENA_NEW(&maker->arena, uint32_t, runs->metrics.len);
    for (size_t i = 0; i < runs->metrics.len; i++)
        file->figures[i] = hl_runs_are_launches(runs)
                               ? hl_figure_called(hl_runs_text(runs, runs->metrics.at[i].name))
                               : HL_NONE;
    if (memory != HL_NONE)
        file->figures[memory] = HL_LAUNCH_RSS;
}

/* The cost of launches is in the unit of their records, and any other time is in milliseconds. */
static bool adopt_metric(hl_board *board, const char *name, hl_board_file *file, uint32_t cost,
                         hl_error *err)
{
    const hl_run_table *table = &file->table;
    hl_str unit = hl_str_eq(table->unit, HL_S("s")) ? HL_S("ms") : table->unit;
    if (file->has_launches && file->figures[cost] != HL_NONE)
        unit = hl_str_of(hl_figures[file->figures[cost]].unit);
    file->cost_scale =
        (hl_str_eq(unit, table->unit) ? 1 : 1000) / file->runs->metrics.at[cost].stored_per_unit;
    if (!board->metric.len) {
        board->metric = table->metric;
        board->metric_unit = unit;
        board->more_is_better = table->more_is_better;
    }
    return (hl_str_eq(board->metric, table->metric) && hl_str_eq(board->metric_unit, unit)) ||
           hl_fail(
               err, HL_ERR_INPUT,
               "%s measures %s in %s, and the files before it %s in %s; choose one with --metric",
               name, table->metric.ptr, unit.ptr, board->metric.ptr, board->metric_unit.ptr);
}

static bool add_file(gatherer *self, const hl_board_source *source, hl_board_file *file,
                     hl_error *err)
{
    const hl_runs *runs = source->runs;
    if (runs->measurements.len + runs->failures.len == 0)
        return true;
    *file = (hl_board_file){runs, has_launches(source)};
    hl_view_options view = {.metric = self->maker->input->view->metric};
    /* Launches make a board even if none of them has the cost: it lists their failures. */
    if (!hl_run_table_build(runs, &view, &file->table, err) &&
        !(file->has_launches && file->table.metric.len))
        return hl_fail_within(err, "%s", source->file);
    uint32_t cost = hl_runs_find_metric(runs, file->table.metric);
    find_figures(self->maker, file);
    if (!adopt_metric(self->maker->board, source->file, file, cost, err))
        return false;
    add_parts(self, source, file, cost);
    return true;
}

HL_DEFINE_SORT(sort_parts, hl_board_part,
               hl_pair(a->workload, a->group) < hl_pair(b->workload, b->group))

bool hl_arch_gather(hl_arch_maker *maker, hl_error *err)
{
    const hl_board_input *input = maker->input;
    gatherer self = {maker};
    maker->files = HL_ARENA_NEW(&maker->arena, hl_board_file, input->source_count);
    maker->is_from_script = true;
    bool ok =
        HL_ALL(i, input->source_count, add_file(&self, &input->sources[i], &maker->files[i], err));
    sort_parts(maker->parts.at, maker->parts.len);
    hl_map_free(&self.groups);
    hl_strings_free(&self.variants);
    hl_buf_free(&self.workload);
    return ok && hl_regex_check(input->view->focus, err) &&
           hl_regex_check(input->view->ignore, err);
}
