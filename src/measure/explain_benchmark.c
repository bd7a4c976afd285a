#include "measure/explain_benchmark.h"

#include <math.h>

#include "model/units.h"

/* Every profile of the base is scaled to this, so that rounding loses nothing. */
#define SCALED_NS 1e9

/* 0 if the view is empty or cannot be made. */
static double weight_under(const hl_capture *capture, const hl_view_options *options)
{
    HL_AUTO(hl_view) view = {0};
    bool ok = hl_view_build(capture->profile, options, NULL, &view, HL_UNREPORTED);
    return ok ? hl_fixed_to_double(view.total) : 0;
}

static bool are_all_sampled(const hl_capture *captures, size_t count,
                            const hl_view_options *options)
{
    return HL_ALL(i, count, weight_under(&captures[i], options) > 0);
}

/* The name without its parameters and its scope: "BM_sort" of "BM_sort/1024", "Parse" of "Parse-8"
 * and "test_load" of "tests/test_io.py::test_load[big]". */
static hl_str stem_of(hl_str name)
{
    for (size_t at; (at = hl_str_find(name, HL_S("::"))) != HL_NOWHERE;)
        name = hl_str_from(name, at + 2);
    return hl_str_slice(name, 0, strcspn(name.ptr, "/[<(- ."));
}

/* Sets `options->focus` to the benchmark's function and returns its name, if every profile has it.
 */
static hl_str find_function(const hl_capture *captures, size_t count, hl_str benchmark,
                            hl_view_options *options, hl_arena *arena)
{
    static const char *const prefixes[] = {"Benchmark", "bench_", ""};
    hl_str stem = stem_of(benchmark);
    for (size_t i = 0; stem.len && i < HL_COUNT(prefixes); i++) {
        hl_str name = hl_str_printf(arena, "%s%.*s", prefixes[i], HL_STR_ARG(stem));
        const char *pattern = hl_cstr_printf(arena, "\\b\\Q%s\\E\\b", name.ptr);
        if (hl_regex_compile(pattern, &options->focus, HL_UNREPORTED) &&
            are_all_sampled(captures, count, options))
            return name;
        hl_regex_free(options->focus);
        options->focus = NULL;
    }
    return HL_S("");
}

static void scale(hl_profile *profile, double factor)
{
    profile->metrics.at->total = 0;
    for (hl_row *row = profile->rows.at; row < profile->rows.at + profile->rows.len; row++) {
        if (row->metric != 0)
            continue;
        row->weight = (hl_fixed)((double)row->weight * factor);
        profile->metrics.at->total += row->weight;
    }
}

bool hl_explain_benchmark(hl_capture *captures, size_t each, const hl_diff *figures, size_t row,
                          hl_explanation *out, hl_error *err)
{
    const hl_diff_row *benchmark = &figures->rows.at[row];
    size_t count = HL_SIDES * each;
    HL_AUTO(hl_arena) arena = {0};
    hl_view_options view = {0};
    hl_str function = find_function(captures, count, benchmark->name, &view, &arena);
    double base_ns = benchmark->sides[HL_BASE].value * hl_seconds_in(figures->unit) * 1e9;
    bool is_per_iteration = base_ns > 0 && (function.len || figures->rows.len == 1);
    *out = (hl_explanation){1, is_per_iteration ? SCALED_NS / base_ns : 1,
                            .is_slower = (benchmark->change.change > 0) != figures->more_is_better,
                            .is_per_iteration = is_per_iteration};
    bool ok = are_all_sampled(captures, count, &view) ||
              hl_fail(err, HL_ERR_CHILD, "the harness ended before it was sampled");
    hl_diff_input *inputs = HL_ARENA_NEW(&arena, hl_diff_input, count);
    for (size_t i = 0; ok && i < count; i++) {
        double ratio = is_per_iteration && i >= each ? 1 + benchmark->change.change : 1;
        scale(captures[i].profile, SCALED_NS * ratio / weight_under(&captures[i], &view));
        inputs[i] = (hl_diff_input){&captures[i], figures->titles[i / each].ptr};
    }
    /* The sides ran in turns, so nothing more is allowed for the machine. */
    hl_diff_options options = {&view, 0, figures->min_change};
    ok = ok && hl_diff_captures(inputs, count, each, &options, NULL, &out->diff, err);
    out->benchmark = hl_str_copy(&out->diff.arena, benchmark->name);
    out->function = hl_str_copy(&out->diff.arena, function);
    hl_regex_free(view.focus);
    return ok;
}
