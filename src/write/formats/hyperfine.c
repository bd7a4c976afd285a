#include "write/formats/hyperfine.h"

#include <math.h>

#include "base/number.h"
#include "base/sort.h"
#include "base/utf8.h"
#include "io/escape.h"

enum { FIGURES = 7 };
static const char *const figure_names[FIGURES] = {"mean",   "stddev", "median", "user",
                                                  "system", "min",    "max"};

static void get_figures(const hl_bench_result *result, size_t subject, double *out)
{
    hl_series_spread wall = hl_bench_spread(result, subject, HL_WALL);
    double figures[FIGURES] = {wall.mean,
                               wall.deviation,
                               wall.median,
                               hl_bench_spread(result, subject, HL_USER).mean,
                               hl_bench_spread(result, subject, HL_SYSTEM).mean,
                               wall.min,
                               wall.max};
    memcpy(out, figures, sizeof figures);
}

static void add_json_result(hl_buf *out, const hl_bench_result *result, size_t subject)
{
    const hl_subject_spec *spec = &result->subjects[subject];
    double figures[FIGURES];
    get_figures(result, subject, figures);
    hl_buf_add_text(out, "    {\n      \"command\": ");
    hl_escape_json(out, hl_str_of(spec->name));
    for (size_t i = 0; i < FIGURES; i++) {
        hl_buf_printf(out, ",\n      \"%s\": %s", figure_names[i], isnan(figures[i]) ? "null" : "");
        if (!isnan(figures[i]))
            hl_format_real(out, figures[i]);
    }
    hl_buf_add_text(out, ",\n      \"times\": [");
    for (size_t i = 0; i < result->runs_of[subject].len; i++) {
        hl_buf_add_text(out, i ? ", " : "");
        hl_format_real(out, hl_bench_value(result, subject, i, HL_WALL));
    }
    hl_buf_add_text(out, "],\n      \"exit_codes\": [");
    for (size_t i = 0; i < result->runs_of[subject].len; i++)
        hl_buf_printf(out, "%s%d", i ? ", " : "", hl_bench_exit_code(result, subject, i));
    hl_buf_add_byte(out, ']');
    for (size_t i = 0; i < spec->parameter_count; i++) {
        hl_buf_add_text(out, i ? ", " : ",\n      \"parameters\": {");
        hl_escape_json(out, hl_str_of(spec->parameters[i].name));
        hl_buf_add_text(out, ": ");
        hl_escape_json(out, hl_str_of(spec->parameters[i].value));
    }
    hl_buf_add_text(out, spec->parameter_count ? "}\n    }" : "\n    }");
}

void hl_write_hyperfine_json(const hl_bench_result *result, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_text(out, "{\n  \"results\": [");
    for (size_t i = 0; i < result->count && hl_sink_drain(sink); i++) {
        hl_buf_add_text(out, i ? ",\n" : "\n");
        add_json_result(out, result, i);
    }
    hl_buf_add_text(out, "\n  ]\n}\n");
}

static int by_name(const void *context, uint32_t a, uint32_t b)
{
    const hl_parameter *parameters = context;
    return strcmp(parameters[a].name, parameters[b].name);
}

void hl_write_hyperfine_csv(const hl_bench_result *result, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    const hl_subject_spec *first = &result->subjects[0];
    uint32_t *order = hl_sorted_ids(first->parameter_count, by_name, first->parameters);
    hl_buf heading = {0};
    hl_buf_add_text(out, "command");
    for (size_t i = 0; i < FIGURES; i++)
        hl_buf_printf(out, ",%s", figure_names[i]);
    for (size_t i = 0; i < first->parameter_count; i++) {
        heading.len = 0;
        hl_buf_printf(&heading, "parameter_%s", first->parameters[order[i]].name);
        hl_buf_add_byte(out, ',');
        hl_escape_csv(out, hl_buf_str(&heading));
    }
    hl_buf_add_byte(out, '\n');
    for (size_t subject = 0; subject < result->count && hl_sink_drain(sink); subject++) {
        const hl_subject_spec *spec = &result->subjects[subject];
        double figures[FIGURES];
        get_figures(result, subject, figures);
        hl_escape_csv(out, hl_str_of(spec->name));
        for (size_t i = 0; i < FIGURES; i++) {
            hl_buf_add_byte(out, ',');
            hl_format_real(out, isnan(figures[i]) ? 0 : figures[i]);
        }
        for (size_t i = 0; i < spec->parameter_count; i++) {
            hl_buf_add_byte(out, ',');
            hl_escape_csv(out, hl_str_of(spec->parameters[order[i]].value));
        }
        hl_buf_add_byte(out, '\n');
    }
    hl_buf_free(&heading);
    free(order);
}

/* A code span in a table cell, fenced by more backticks than it has in a row. */
static void add_code(hl_buf *out, const char *name)
{
    hl_buf text = {0};
    hl_utf8_add_printable(&text, hl_str_of(name));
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
    hl_buf_free(&text);
}

static void add_relative(hl_buf *out, hl_series_spread wall, hl_series_spread best, bool is_best)
{
    if (!(best.mean > 0)) {
        hl_buf_add_text(out, is_best ? "1.00" : "inf");
        return;
    }
    double ratio = wall.mean / best.mean;
    double deviation = ratio * hypot(wall.deviation / wall.mean, best.deviation / best.mean);
    hl_buf_printf(out, "%.2f", ratio);
    if (!is_best && !isnan(deviation))
        hl_buf_printf(out, " ± %.2f", deviation);
}

void hl_write_hyperfine_markdown(const hl_bench_result *result, hl_time_unit unit, hl_sink *sink)
{
    static const struct {
        const char *name;
        double per_second;
        int places;
    } units[] = {[HL_UNIT_MICROSECOND] = {"µs", 1e6, 1}, {"ms", 1e3, 1}, {"s", 1, 3}};
    hl_series_spread best = hl_bench_spread(result, 0, HL_WALL);
    if (unit == HL_UNIT_ANY)
        unit = best.mean < 1 ? HL_UNIT_MILLISECOND : HL_UNIT_SECOND;
    size_t fastest = 0;
    for (size_t i = 1; i < result->count; i++) {
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        if (wall.mean < best.mean) {
            best = wall;
            fastest = i;
        }
    }
    hl_buf *out = hl_sink_buf(sink);
    const char *name = units[unit].name;
    double scale = units[unit].per_second;
    int places = units[unit].places;
    hl_buf_printf(out, "| Command | Mean [%s] | Min [%s] | Max [%s] | Relative |\n", name, name,
                  name);
    hl_buf_add_text(out, "|:---|---:|---:|---:|---:|\n");
    for (size_t i = 0; i < result->count && hl_sink_drain(sink); i++) {
        hl_series_spread wall = hl_bench_spread(result, i, HL_WALL);
        hl_buf_add_text(out, "| ");
        add_code(out, result->subjects[i].name);
        hl_buf_printf(out, " | %.*f", places, wall.mean * scale);
        if (!isnan(wall.deviation))
            hl_buf_printf(out, " ± %.*f", places, wall.deviation * scale);
        hl_buf_printf(out, " | %.*f | %.*f | ", places, wall.min * scale, places, wall.max * scale);
        add_relative(out, wall, best, i == fastest);
        hl_buf_add_text(out, " |\n");
    }
}
