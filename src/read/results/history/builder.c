#include "read/results/history/builder.h"

#include <math.h>

#include "io/csv.h"

/* Unlike hl_runs_metric it hashes, since a table can have 100,000 columns. It also keeps metrics
 * apart that differ only in direction or rank, as the lines of two tools may. */
static uint32_t metric_like(hl_history_builder *builder, hl_str name, hl_str unit,
                            hl_run_metric metric)
{
    hl_runs *runs = builder->runs;
    metric.name = hl_strings_intern(&runs->strings, name);
    metric.unit = hl_strings_intern(&runs->strings, unit);
    metric.stored_per_unit = 1;
    return HL_INTERN(&builder->metric_ids, hl_pair(metric.name, metric.unit),
                     hl_pair(metric.rank, metric.more_is_better), runs->metrics, metric);
}

uint32_t hl_history_column_metric(hl_history_builder *builder, hl_str name, hl_str unit)
{
    hl_metric_rank rank = hl_csv_is_named(name, "value") ? HL_METRIC_MAIN : HL_METRIC_ORDINARY;
    return metric_like(builder, name, unit, (hl_run_metric){.rank = rank});
}

static void add_label(hl_runs *runs, hl_str key, hl_str text)
{
    if (text.len)
        hl_runs_add_label(runs, key, text);
}

hl_column_role hl_role_of_column(hl_str name)
{
    static const char *const names[][12] = {
        [HL_COLUMN_COMMIT] = {"commit", "sha", "rev", "revision", "hash", "gitcommit", "commitid",
                              "gitsha", "version"},
        [HL_COLUMN_DATE] = {"date", "timestamp", "datetime"},
        [HL_COLUMN_NAME] = {"series", "name", "benchmark", "test", "workload", "metric", "variant",
                            "arch", "platform", "os", "config"},
        [HL_COLUMN_UNIT] = {"unit", "units"},
        [HL_COLUMN_INDEX] = {"index", "id", "build", "run"},
    };
    for (size_t role = HL_COLUMN_COMMIT; role < HL_COUNT(names); role++)
        for (size_t i = 0; names[role][i]; i++)
            if (hl_csv_is_named(name, names[role][i]))
                return (hl_column_role)role;
    return HL_COLUMN_VALUE;
}

/* "time" can be when, as Otava has it, or how long. The first row decides: it is when if it is no
 * number, or could be a recent Unix time and stands beside another number. */
static void settle_time_column(hl_history_builder *builder)
{
    const hl_history_cell *time = NULL;
    bool has_others = false;
    HL_EACH (const hl_history_cell, cell, builder->cells) {
        if (hl_csv_is_named(cell->name, "time"))
            time = cell;
        else
            has_others |= !isnan(cell->number) && cell->role == HL_COLUMN_VALUE;
    }
    builder->knows_time = time && time->text.len;
    builder->time_is_date =
        builder->knows_time &&
        (isnan(time->number) || (has_others && time->number > 1.4e9 && time->number < 2.2e9));
}

static hl_column_role role_of(const hl_history_builder *builder, const hl_history_cell *cell)
{
    return builder->time_is_date && hl_csv_is_named(cell->name, "time") ? HL_COLUMN_DATE
                                                                        : cell->role;
}

bool hl_history_add_row(hl_history_builder *builder)
{
    hl_runs *runs = builder->runs;
    hl_str facts[HL_COLUMN_INDEX + 1] = {0};
    if (!builder->knows_time)
        settle_time_column(builder);
    size_t values = 0;
    bool has_numbers = false;
    bool has_words = false;
    for (size_t i = 0; i < builder->cells.len; i++) {
        hl_history_cell cell = builder->cells.at[i];
        hl_column_role role = role_of(builder, &cell);
        if (role == HL_COLUMN_VALUE)
            builder->cells.at[values++] = cell;
        else if (!facts[role].len)
            facts[role] = cell.text;
        else if (role == HL_COLUMN_NAME)
            facts[role] = hl_str_printf(&builder->scratch, "%.*s %.*s", HL_STR_ARG(facts[role]),
                                        HL_STR_ARG(cell.text));
        has_numbers |= role == HL_COLUMN_VALUE && !isnan(cell.number);
        has_words |= role == HL_COLUMN_VALUE && isnan(cell.number) && cell.text.len;
    }
    builder->cells.len = 0;
    if (values == 0 || (has_words && !has_numbers))
        return false;
    hl_runs_add(runs, facts[HL_COLUMN_NAME], HL_S(""));
    add_label(runs, HL_S(HL_COMMIT_LABEL), facts[HL_COLUMN_COMMIT]);
    add_label(runs, HL_S(HL_DATE_LABEL), facts[HL_COLUMN_DATE]);
    HL_EACH_OF (const hl_history_cell, cell, builder->cells.at, values) {
        hl_str unit = cell->unit.len ? cell->unit : facts[HL_COLUMN_UNIT];
        hl_runs_add_value(runs, hl_history_column_metric(builder, cell->name, unit), cell->number);
    }
    return true;
}

/* Appends `text` behind the separator, unless it is empty. */
static void add_part(hl_buf *name, const char *separator, hl_str text)
{
    hl_buf_add_text(name, text.len && name->len ? separator : "");
    hl_buf_add(name, text);
}

static hl_str name_of_entry(hl_buf *name, const hl_str *texts)
{
    name->len = 0;
    add_part(name, "", texts[HL_ENTRY_ARCH]);
    add_part(name, " ", texts[HL_ENTRY_WORKLOAD]);
    add_part(name, " ", texts[HL_ENTRY_SUBJECT]);
    if (texts[HL_ENTRY_SUBJECT].len) {
        hl_buf_add_byte(name, '/');
        hl_buf_add(name, texts[HL_ENTRY_BASELINE]);
    }
    hl_str metric = texts[HL_ENTRY_METRIC];
    if (!hl_str_eq(metric, HL_S("cpu")) && !hl_str_eq(metric, HL_S("time")))
        add_part(name, " ", metric);
    return hl_buf_str(name);
}

/* The texts from `from` up to `to`, each with a line feed behind it. */
static hl_str joined(hl_buf *scratch, const hl_str *texts, size_t from, size_t to)
{
    scratch->len = 0;
    for (size_t i = from; i < to; i++) {
        hl_buf_add(scratch, texts[i]);
        hl_buf_add_byte(scratch, '\n');
    }
    return hl_buf_str(scratch);
}

static uint32_t metric_of_figure(hl_history_builder *builder, const hl_str *texts,
                                 hl_entry_figure figure)
{
    static const char *const units[HL_ENTRY_FIGURES] = {"",  "",  "ms", "ms", "s",
                                                        "s", "s", "s",  "MB", ""};
    bool is_main = figure == HL_ENTRY_X_CPU || figure == HL_ENTRY_VALUE;
    bool is_cost = figure == HL_ENTRY_SUBJECT_COST || figure == HL_ENTRY_BASELINE_COST ||
                   figure == HL_ENTRY_VALUE;
    return metric_like(
        builder,
        figure == HL_ENTRY_VALUE ? texts[HL_ENTRY_METRIC] : hl_str_of(hl_entry_figure_keys[figure]),
        is_cost && texts[HL_ENTRY_UNIT].len ? texts[HL_ENTRY_UNIT] : hl_str_of(units[figure]),
        (hl_run_metric){.rank = is_main ? HL_METRIC_MAIN : HL_METRIC_SECONDARY,
                        .more_is_better =
                            is_cost && hl_str_eq(texts[HL_ENTRY_BETTER], HL_S("higher")),
                        .states_direction = true});
}

/* Lines of one commit follow each other, and then share their labels. */
static void label_entry(hl_history_builder *builder, const hl_str *texts)
{
    static const hl_entry_text labelled[] = {HL_ENTRY_COMMIT, HL_ENTRY_COMMERCIAL, HL_ENTRY_ARCH,
                                             HL_ENTRY_DATE};
    hl_runs *runs = builder->runs;
    bool repeats = runs->measurements.len > 1;
    for (size_t i = 0; i < HL_COUNT(labelled); i++)
        repeats &= hl_str_eq(texts[labelled[i]], builder->last_entry.texts[labelled[i]]);
    if (repeats) {
        hl_measurement *one = &HL_LAST(runs->measurements);
        one->first_label = one[-1].first_label;
        one->label_count = one[-1].label_count;
        return;
    }
    add_label(runs, HL_S(HL_REVISION_LABEL), joined(&builder->name, texts, 0, HL_ENTRY_ARCH));
    add_label(runs, HL_S(HL_COMMIT_LABEL), texts[HL_ENTRY_COMMIT]);
    add_label(runs, HL_S(HL_DATE_LABEL), texts[HL_ENTRY_DATE]);
    add_label(runs, HL_S(HL_ARCH_LABEL), texts[HL_ENTRY_ARCH]);
}

void hl_history_add_entry(hl_history_builder *builder, const hl_history_entry *entry)
{
    hl_runs *runs = builder->runs;
    const hl_str *texts = entry->texts;
    hl_ids *ids = &builder->line_ids;
    bool is_benchmark = !isnan(entry->figures[HL_ENTRY_VALUE]);
    uint32_t scope = hl_strings_intern(
        &runs->strings, joined(&builder->name, texts, HL_ENTRY_ARCH, HL_ENTRY_KEY_TEXTS));
    size_t next = hl_map_intern(&builder->line_scopes, scope, is_benchmark, ids->len);
    if (next == ids->len)
        HL_PUSH(*ids, hl_strings_intern(&runs->strings, name_of_entry(&builder->name, texts)));
    HL_PUSH(runs->measurements,
            (hl_measurement){ids->at[next++], .first_label = (uint32_t)runs->labels.len,
                             .first_value = (uint32_t)runs->values.len, .scope = scope});
    label_entry(builder, texts);
    builder->last_entry = *entry;
    for (hl_entry_figure figure = 0; figure < HL_ENTRY_FIGURES; figure++) {
        if ((figure == HL_ENTRY_VALUE) != is_benchmark)
            continue;
        if (next == ids->len)
            HL_PUSH(*ids, metric_of_figure(builder, texts, figure));
        hl_runs_add_value(runs, ids->at[next++], entry->figures[figure]);
    }
}
