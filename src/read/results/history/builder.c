#include "read/results/history/builder.h"

#include <math.h>

#include "base/hash.h"
#include "io/csv.h"

uint32_t hl_history_series_called(hl_history_builder *builder, hl_str name, hl_str metric)
{
    hl_history *history = builder->history;
    hl_digest key = hl_digest_of(name);
    uint32_t id = hl_map_intern(&builder->series_ids, key.low, key.high, history->series.len);
    if (id == history->series.len) {
        HL_PUSH(history->series,
                (hl_history_series){hl_str_copy(&history->arena, name),
                                    hl_str_copy(&history->arena, metric), HL_S(""), HL_S("")});
        HL_PUSH(builder->lengths, 0);
    }
    return id;
}

void hl_history_add_value(hl_history_builder *builder, uint32_t series, double value, uint32_t mark)
{
    uint32_t index = builder->lengths.at[series]++;
    HL_PUSH(builder->history->series.at[series].points, (hl_history_point){value, index, mark});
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
    for (size_t i = 0; i < builder->cells.len; i++) {
        const hl_history_cell *cell = &builder->cells.at[i];
        if (hl_csv_is_named(cell->name, "time"))
            time = cell;
        else
            has_others |= !isnan(cell->number) && hl_role_of_column(cell->name) == HL_COLUMN_VALUE;
    }
    builder->knows_time = time && time->text.len;
    builder->time_is_date =
        builder->knows_time &&
        (isnan(time->number) || (has_others && time->number > 1.4e9 && time->number < 2.2e9));
}

static hl_column_role role_of(const hl_history_builder *builder, const hl_history_cell *cell)
{
    return builder->time_is_date && hl_csv_is_named(cell->name, "time")
               ? HL_COLUMN_DATE
               : hl_role_of_column(cell->name);
}

static uint32_t add_mark(hl_history *history, hl_str commit, hl_str date)
{
    HL_PUSH(history->marks, (hl_history_mark){hl_str_copy(&history->arena, commit),
                                              hl_str_copy(&history->arena, date)});
    return (uint32_t)history->marks.len - 1;
}

bool hl_history_add_row(hl_history_builder *builder)
{
    hl_history *history = builder->history;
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
    uint32_t mark = add_mark(history, facts[HL_COLUMN_COMMIT], facts[HL_COLUMN_DATE]);
    hl_str owner = facts[HL_COLUMN_NAME];
    for (size_t i = 0; i < values; i++) {
        const hl_history_cell *cell = &builder->cells.at[i];
        builder->name.len = 0;
        hl_buf_add(&builder->name, owner);
        if (!(owner.len && hl_csv_is_named(cell->name, "value"))) {
            hl_buf_add_text(&builder->name, owner.len ? " " : "");
            hl_buf_add(&builder->name, cell->name);
        }
        uint32_t id = hl_history_series_called(builder, hl_buf_str(&builder->name), cell->name);
        hl_str unit = cell->unit.len ? cell->unit : facts[HL_COLUMN_UNIT];
        if (unit.len && !history->series.at[id].unit.len)
            history->series.at[id].unit = hl_str_copy(&history->arena, unit);
        hl_history_add_value(builder, id, cell->number, mark);
    }
    return true;
}

static void name_entry(hl_buf *name, const hl_history_entry *entry)
{
    const hl_str *texts = entry->texts;
    name->len = 0;
    if (texts[HL_ENTRY_ARCH].len)
        hl_buf_printf(name, "%.*s ", HL_STR_ARG(texts[HL_ENTRY_ARCH]));
    hl_buf_add(name, texts[HL_ENTRY_WORKLOAD]);
    if (texts[HL_ENTRY_SUBJECT].len)
        hl_buf_printf(name, " %.*s/%.*s", HL_STR_ARG(texts[HL_ENTRY_SUBJECT]),
                      HL_STR_ARG(texts[HL_ENTRY_BASELINE]));
    hl_str metric = texts[HL_ENTRY_METRIC];
    if (metric.len && !hl_str_eq(metric, HL_S("cpu")) && !hl_str_eq(metric, HL_S("time")))
        hl_buf_printf(name, " %.*s", HL_STR_ARG(metric));
}

static uint32_t series_of_entry(hl_history_builder *builder, const hl_history_entry *entry,
                                hl_digest identity, hl_entry_figure figure)
{
    static const char *const units[HL_ENTRY_FIGURES] = {"",  "",  "ms", "ms", "s",
                                                        "s", "s", "s",  "MB", ""};
    hl_history *history = builder->history;
    uint32_t id = hl_map_intern(&builder->series_ids, identity.low + figure, identity.high,
                                history->series.len);
    if (id < history->series.len)
        return id;
    const hl_str *texts = entry->texts;
    bool secondary = figure != HL_ENTRY_X_CPU && figure != HL_ENTRY_VALUE;
    bool is_cost = figure == HL_ENTRY_SUBJECT_COST || figure == HL_ENTRY_BASELINE_COST ||
                   figure == HL_ENTRY_VALUE;
    name_entry(&builder->name, entry);
    if (secondary)
        hl_buf_printf(&builder->name, " %s", hl_entry_figure_keys[figure]);
    hl_str metric =
        figure == HL_ENTRY_VALUE ? texts[HL_ENTRY_METRIC] : hl_str_of(hl_entry_figure_keys[figure]);
    HL_PUSH(history->series,
            (hl_history_series){hl_str_copy(&history->arena, hl_buf_str(&builder->name)),
                                hl_str_copy(&history->arena, metric),
                                is_cost && texts[HL_ENTRY_UNIT].len
                                    ? hl_str_copy(&history->arena, texts[HL_ENTRY_UNIT])
                                    : hl_str_of(units[figure]),
                                hl_str_copy(&history->arena, texts[HL_ENTRY_ARCH]),
                                is_cost && hl_str_eq(texts[HL_ENTRY_BETTER], HL_S("higher"))
                                    ? HL_BETTER_HIGHER
                                    : HL_BETTER_LOWER,
                                secondary});
    HL_PUSH(builder->lengths, 0);
    return id;
}

static hl_digest digest_of_texts(hl_buf *scratch, const hl_str *texts, size_t from, size_t to)
{
    scratch->len = 0;
    for (size_t i = from; i < to; i++) {
        hl_buf_add(scratch, texts[i]);
        hl_buf_add_byte(scratch, '\xff');
    }
    return hl_digest_of(hl_buf_str(scratch));
}

/* A later line of one series and tree takes the place of the earlier. */
void hl_history_add_entry(hl_history_builder *builder, const hl_history_entry *entry)
{
    hl_history *history = builder->history;
    const hl_str *texts = entry->texts;
    hl_digest tree = digest_of_texts(&builder->name, texts, 0, HL_ENTRY_ARCH);
    hl_digest identity = digest_of_texts(&builder->name, texts, HL_ENTRY_ARCH, HL_ENTRY_KEY_TEXTS);
    uint32_t mark = hl_map_intern(&builder->mark_ids, tree.low, tree.high, history->marks.len);
    if (mark == history->marks.len)
        add_mark(history, texts[HL_ENTRY_COMMIT], texts[HL_ENTRY_DATE]);
    bool is_benchmark = !isnan(entry->figures[HL_ENTRY_VALUE]);
    uint32_t index = HL_NONE;
    for (hl_entry_figure figure = 0; figure < HL_ENTRY_FIGURES; figure++) {
        if ((figure == HL_ENTRY_VALUE) != is_benchmark)
            continue;
        uint32_t id = series_of_entry(builder, entry, identity, figure);
        /* With no commit, nothing says that two lines are of the same thing. */
        if (index == HL_NONE)
            index = texts[HL_ENTRY_COMMIT].len
                        ? hl_map_intern(&builder->point_ids, id, mark, builder->lengths.at[id])
                        : builder->lengths.at[id];
        if (index < builder->lengths.at[id])
            history->series.at[id].points.at[index].value = entry->figures[figure];
        else
            hl_history_add_value(builder, id, entry->figures[figure], mark);
    }
}
