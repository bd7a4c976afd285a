#include "write/formats/hyperfine.h"

#include <math.h>

#include "base/sort.h"
#include "base/utf8.h"
#include "io/json_writer.h"

enum { FIGURES = 7 };
static const char *const figure_names[FIGURES] = {"mean",   "stddev", "median", "user",
                                                  "system", "min",    "max"};

static double figure_of(const hl_command_times *one, size_t index)
{
    return (double[FIGURES]){one->mean,   one->deviation, one->median, one->user,
                             one->system, one->min,       one->max}[index];
}

static void put_result(hl_json_writer *json, const hl_command_times *one)
{
    enum { OUTER = 4, INNER = 6 };
    hl_json_new_line(json, OUTER);
    hl_json_open(json, NULL, '{');
    hl_json_new_line(json, INNER);
    hl_json_put_text(json, "command", one->command);
    for (size_t i = 0; i < FIGURES; i++) {
        hl_json_new_line(json, INNER);
        hl_json_put_real(json, figure_names[i], figure_of(one, i));
    }
    hl_json_new_line(json, INNER);
    hl_json_open(json, "times", '[');
    for (size_t i = 0; i < one->runs; i++)
        hl_json_put_real(json, NULL, one->times[i]);
    hl_json_close(json, ']');
    hl_json_new_line(json, INNER);
    hl_json_open(json, "exit_codes", '[');
    for (size_t i = 0; i < one->runs; i++)
        hl_json_put_int(json, NULL, one->exit_codes[i]);
    hl_json_close(json, ']');
    if (one->parameters->column_count) {
        hl_json_new_line(json, INNER);
        hl_json_put_value(json, "parameters", hl_nested(HL_VALUE_RECORD, one->parameters));
    }
    hl_json_close_on_new_line(json, OUTER, '}');
}

void hl_write_hyperfine_json(const hl_command_times *commands, size_t count, hl_sink *sink)
{
    hl_json_writer json = {hl_sink_buf(sink), HL_JSON_SPACED};
    hl_json_open(&json, NULL, '{');
    hl_json_new_line(&json, 2);
    hl_json_open(&json, "results", '[');
    for (size_t i = 0; i < count && hl_sink_drain(sink); i++)
        put_result(&json, &commands[i]);
    hl_json_close_on_new_line(&json, 2, ']');
    hl_json_close_on_new_line(&json, 0, '}');
    hl_buf_add_byte(json.out, '\n');
}

static int by_key(const void *context, uint32_t a, uint32_t b)
{
    const hl_column *columns = context;
    return strcmp(columns[a].key, columns[b].key);
}

void hl_write_hyperfine_csv(const hl_command_times *commands, size_t count, hl_sink *sink)
{
    const hl_table *names = commands[count - 1].parameters; /* A reference has none. */
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(names->column_count, by_key, names->columns);
    HL_AUTO(hl_document) document = {0};
    size_t width = 1 + FIGURES + names->column_count;
    hl_column *columns = HL_ARENA_NEW(&document.arena, hl_column, width);
    hl_value *cells = HL_ARENA_NEW(&document.arena, hl_value, width);
    columns[0].key = "command";
    for (size_t i = 0; i < FIGURES; i++)
        columns[1 + i].key = figure_names[i];
    for (size_t i = 0; i < names->column_count; i++)
        columns[1 + FIGURES + i].key =
            hl_cstr_printf(&document.arena, "parameter_%s", names->columns[order[i]].key);
    hl_table *table = hl_document_table(&document, "results", columns, width);
    for (const hl_command_times *one = commands; one < commands + count; one++) {
        cells[0] = hl_text(one->command);
        for (size_t i = 0; i < FIGURES; i++)
            cells[1 + i] = hl_real(isnan(figure_of(one, i)) ? 0 : figure_of(one, i));
        for (size_t i = 0; i < names->column_count; i++)
            cells[1 + FIGURES + i] = one->parameters->column_count
                                         ? hl_table_cell(one->parameters, 0, order[i])
                                         : HL_NULL;
        hl_table_add_row(table, cells);
    }
    hl_write_csv(&document, sink);
}

/* A code span in a table cell, fenced by more backticks than it has in a row. */
static void add_code(hl_buf *out, hl_str name)
{
    HL_AUTO(hl_buf) text = {0};
    hl_utf8_add_printable(&text, name);
    size_t fence = 1;
    for (size_t i = 0, streak = 0; i < text.len; i++) {
        streak = text.ptr[i] == '`' ? streak + 1 : 0;
        fence = HL_MAX(fence, streak + 1);
    }
    hl_buf_repeat(out, '`', fence);
    hl_buf_repeat(out, ' ', fence > 1);
    for (size_t i = 0; i < text.len; i++) {
        hl_buf_repeat(out, '\\', text.ptr[i] == '|');
        hl_buf_add_byte(out, text.ptr[i]);
    }
    hl_buf_repeat(out, ' ', fence > 1);
    hl_buf_repeat(out, '`', fence);
}

static void add_relative(hl_buf *out, const hl_command_times *one, const hl_command_times *best)
{
    if (!(best->mean > 0)) {
        hl_buf_add_text(out, one == best ? "1.00" : "inf");
        return;
    }
    double ratio = one->mean / best->mean;
    double deviation = ratio * hypot(one->deviation / one->mean, best->deviation / best->mean);
    hl_buf_printf(out, "%.2f", ratio);
    if (one != best && !isnan(deviation))
        hl_buf_printf(out, " ± %.2f", deviation);
}

/* hl_write_markdown has no code spans, and spells the rule under the header differently. */
void hl_write_hyperfine_markdown(const hl_command_times *commands, size_t count, hl_time_unit unit,
                                 hl_sink *sink)
{
    static const struct {
        const char *name;
        double per_second;
        int places;
    } units[] = {[HL_UNIT_MICROSECOND] = {"µs", 1e6, 1}, {"ms", 1e3, 1}, {"s", 1, 3}};
    const hl_command_times *best = commands;
    if (unit == HL_UNIT_ANY)
        unit = best->mean < 1 ? HL_UNIT_MILLISECOND : HL_UNIT_SECOND;
    for (size_t i = 1; i < count; i++)
        if (commands[i].mean < best->mean)
            best = &commands[i];
    hl_buf *out = hl_sink_buf(sink);
    const char *name = units[unit].name;
    double scale = units[unit].per_second;
    int places = units[unit].places;
    hl_buf_printf(out, "| Command | Mean [%s] | Min [%s] | Max [%s] | Relative |\n", name, name,
                  name);
    hl_buf_add_text(out, "|:---|---:|---:|---:|---:|\n");
    for (size_t i = 0; i < count && hl_sink_drain(sink); i++) {
        const hl_command_times *one = &commands[i];
        hl_buf_add_text(out, "| ");
        add_code(out, one->command);
        hl_buf_printf(out, " | %.*f", places, one->mean * scale);
        if (!isnan(one->deviation))
            hl_buf_printf(out, " ± %.*f", places, one->deviation * scale);
        hl_buf_printf(out, " | %.*f | %.*f | ", places, one->min * scale, places, one->max * scale);
        add_relative(out, one, best);
        hl_buf_add_text(out, " |\n");
    }
}
