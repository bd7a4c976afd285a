/* The block "runs": for each metric, every series with its median and its values. */

#include "analyze/runs/series.h"
#include "present/page/page.h"

/* `input` is empty where there is only one. */
static void add_table(hl_pack *pack, const hl_run_table *table, hl_str input)
{
    HL_AUTO(hl_arena) arena = {0};
    HL_EACH (const hl_run_series, series, table->all) {
        hl_numbers values = {0};
        for (size_t k = 0; k < series->count; k++)
            HL_PUSH(values, series->values[k]);
        hl_str group = input.len ? series->name : series->benchmark;
        if (series->name_recurs)
            group =
                hl_str_printf(&arena, "%.*s in %.*s", HL_STR_ARG(group), HL_STR_ARG(series->scope));
        hl_series_spread spread = hl_series_spread_of(series);
        hl_pack_open(pack, NULL, '{');
        hl_pack_text(pack, "group", group); /* The series of one group are drawn on one axis. */
        hl_pack_text(pack, "name", input.len ? input : series->variant);
        hl_pack_value(pack, "n", hl_count(spread.observations));
        hl_pack_value(pack, "median", hl_real(spread.median));
        hl_pack_column(pack, "values", &values);
        hl_pack_close(pack, '}');
    }
}

/* How much of every input's name is a folder that they share. */
static size_t shared_folder(const hl_diff_input *inputs, size_t count)
{
    hl_str folder = hl_str_of(inputs[0].name);
    for (size_t i = 1; i < count; i++)
        folder = hl_str_shared_folder(folder, hl_str_of(inputs[i].name));
    return folder.len;
}

void hl_html_add_runs(hl_sink *sink, const hl_diff_input *inputs, size_t count,
                      const hl_view_options *options)
{
    const hl_runs *first = inputs[0].capture->runs;
    size_t folder = shared_folder(inputs, count);
    hl_view_options each = *options;
    hl_pack pack = {0};
    hl_pack_open(&pack, "metrics", '[');
    for (uint32_t id = 0; id < first->metrics.len; id++) {
        hl_str name = hl_runs_text(first, first->metrics.at[id].name);
        hl_str unit = hl_runs_text(first, first->metrics.at[id].unit);
        if (hl_runs_find_metric(first, name) != id)
            continue;
        each.metric = name.ptr;
        hl_pack_open(&pack, NULL, '{');
        hl_pack_text(&pack, "name", name);
        hl_pack_text(&pack, "unit", unit);
        hl_pack_value(&pack, "chosen", hl_bool(hl_str_eq(name, hl_str_of(options->metric))));
        hl_pack_open(&pack, "series", '[');
        for (size_t i = 0; i < count; i++) {
            HL_AUTO(hl_run_table) table = {0};
            hl_error lacks_it;
            if (hl_run_table_build(inputs[i].capture->runs, &each, &table, &lacks_it) &&
                hl_str_eq(table.unit, unit))
                add_table(&pack, &table, hl_str_of(count > 1 ? inputs[i].name + folder : NULL));
        }
        hl_pack_close(&pack, ']');
        hl_pack_close(&pack, '}');
    }
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "runs", &pack);
}
