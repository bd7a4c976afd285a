#include "present/profile/tables.h"

#include "model/profile/heap_metrics.h"
#include "model/units.h"

hl_str hl_describe_total(hl_arena *arena, const hl_view *view)
{
    hl_style style = hl_style_of_unit(view->unit);
    bool counts_samples = hl_str_eq(view->unit, HL_S("samples"));
    hl_buf text = {0};
    if (view->gross)
        hl_buf_add_text(&text, "a net change of ");
    else if (!view->counted && style == HL_AS_NUMBER)
        hl_buf_add_text(&text, "a total weight of ");
    hl_format_for_people(&text, hl_exact(view->total), style);
    if (counts_samples)
        hl_buf_add_text(&text, view->total == HL_FIXED_ONE ? " sample" : " samples");
    hl_str metric = view->metric;
    if (counts_samples || style != HL_AS_NUMBER)
        metric = hl_metric_without_unit(metric, view->unit);
    if (!hl_str_eq(hl_unit_shortened(metric), view->unit) && !hl_str_eq(metric, HL_S("none"))) {
        metric = view->counts_spans ? HL_S("self time") : metric;
        const char *joint = counts_samples || style != HL_AS_NUMBER ? " of " : " ";
        hl_buf_printf(&text, "%s%.*s", joint, HL_STR_ARG(metric));
    }
    if (view->counted && !counts_samples) {
        hl_buf_add_text(&text, " in ");
        hl_format_for_people(&text, hl_count(view->samples), HL_AS_NUMBER);
        hl_buf_printf(&text, " %s%s", view->counts_spans ? "span" : "sample",
                      hl_plural(view->samples));
    }
    if (view->gross) {
        hl_buf_add_text(&text, "; percentages are of ");
        hl_format_for_people(&text, hl_exact(view->gross), style);
        hl_buf_add_text(&text, view->has_base ? ", the total of the base profile"
                                              : ", the sum of all values without their signs");
    } else if (view->total != view->unfiltered_total) {
        hl_buf_add_text(&text, "; the filters keep ");
        hl_format_for_people(&text, hl_real(hl_fixed_share(view->total, view->unfiltered_total)),
                             HL_AS_PERCENT);
        hl_buf_add_text(&text, " of ");
        hl_format_for_people(&text, hl_exact(view->unfiltered_total), style);
    }
    return hl_str_from_buf(arena, &text);
}

static hl_value samples_or_null(const hl_view *view, uint64_t samples)
{
    return view->counted ? hl_count(samples) : HL_NULL;
}

static hl_value if_stated(bool is_stated, hl_value value)
{
    return is_stated ? value : HL_NULL;
}

static hl_value share_of(const hl_view *view, hl_fixed weight)
{
    return hl_real(hl_fixed_share(weight, hl_view_whole(view)));
}

void hl_add_totals(hl_document *document, const hl_view *view)
{
    hl_document_field(document, "metric", hl_text(view->metric));
    hl_document_field(document, "unit", hl_text(view->unit));
    hl_document_field(document, "total", hl_exact(view->total));
    hl_document_field(document, "samples", samples_or_null(view, view->samples));
}

void hl_state_totals(hl_document *document, const hl_view *view)
{
    hl_add_totals(document, view);
    hl_say(document, "%s", hl_describe_total(&document->arena, view).ptr);
    hl_say_if_metric_is_empty(document, view);
}

void hl_say_if_metric_is_empty(hl_document *document, const hl_view *view)
{
    const hl_profile *profile = view->profile;
    HL_AUTO(hl_buf) others = {0};
    for (uint32_t i = 0; view->unfiltered_total == 0 && !view->gross && i < profile->metrics.len;
         i++) {
        const hl_metric *metric = &profile->metrics.at[i];
        if (metric->total == 0 || hl_metric_is_variance(profile, i))
            continue;
        hl_buf_add_text(&others, others.len ? ", " : "");
        hl_buf_add(&others, hl_profile_text(profile, metric->name));
    }
    if (others.len)
        hl_say(document,
               "This metric is 0 in every sample. Choose one that has data with --metric: "
               "%s.",
               hl_buf_cstr(&others));
}

void hl_say_more(hl_document *document, size_t all, size_t shown)
{
    if (all > shown)
        hl_say(document, "%zu more; --top 0 lists them all.", all - shown);
}

hl_table *hl_add_ranking(hl_document *document, const char *key, const hl_view *view,
                         hl_grouping by, const hl_ranking *ranking, size_t most)
{
    static const char *const headings[] = {"Function", "Module", "Thread", "Function", "Label"};
    hl_style weight = hl_style_of_unit(view->unit);
    bool nests = !hl_groups_origins(by);
    bool count_differs = view->counted && !hl_str_eq(view->unit, HL_S("samples"));
    bool has_calls = hl_view_states_calls(view);
    bool has_self = !(ranking->unstated & HL_NO_SELF);
    bool has_total = !(ranking->unstated & HL_NO_TOTAL);
    const char *count_heading = view->counts_spans ? "Spans" : "Samples";
    const hl_column columns[] = {
        {"name"},
        {"self", nests ? "Self" : "Total", weight},
        {NULL, nests ? "Self %" : "%", HL_AS_PERCENT},
        {"total", nests ? "Total" : NULL, weight},
        {NULL, nests ? "Total %" : NULL, HL_AS_PERCENT},
        {"count", count_differs ? count_heading : NULL, HL_AS_NUMBER},
        {has_calls ? "calls" : NULL, has_calls ? "Calls" : NULL, HL_AS_NUMBER},
        {NULL, by == HL_BY_LINE ? "Line" : NULL},
        {NULL, headings[by]},
        {"module"},
        {NULL, by == HL_BY_FUNCTION ? "Module" : NULL},
        {"function"},
        {"file"},
        {"line"},
    };
    enum { PLACE_COLUMNS = 3 };
    hl_table *table = hl_document_table(document, key, columns,
                                        HL_COUNT(columns) - (by == HL_BY_LINE ? 0 : PLACE_COLUMNS));
    HL_AUTO(hl_buf) line = {0};
    HL_EACH_OF (const hl_ranked, row, ranking->at, HL_MIN(ranking->len, most)) {
        hl_value name = hl_text(hl_view_name(view, row->function));
        hl_function function = hl_view_function(view, row->function);
        const hl_source_place *place = &function.source;
        line.len = 0;
        if (by == HL_BY_LINE)
            hl_name_source_line(&line, HL_S(""), hl_str_basename(place->file), place->line);
        const hl_value cells[] = {
            name,
            if_stated(has_self, hl_exact(row->self)),
            if_stated(has_self, share_of(view, row->self)),
            if_stated(has_total, hl_exact(row->total)),
            if_stated(has_total, share_of(view, row->total)),
            samples_or_null(view, row->samples),
            hl_count(row->calls),
            hl_text_or_null(hl_str_trim_start(hl_buf_str(&line))),
            by == HL_BY_LINE ? hl_text(place->function) : name,
            function.in_several_modules ? HL_NULL : hl_text_or_null(function.module),
            hl_text_or_null(hl_function_module_label(function)),
            hl_text(place->function),
            hl_text_or_null(place->file),
            place->line ? hl_count(place->line) : HL_NULL,
        };
        hl_table_add_row(table, cells);
    }
    return table;
}

/* Indents only where the tree forks, so that a long chain of calls does not run off the page.
 * `indents` holds the indentation at each depth of the current path. */
static void add_tree_label(const hl_call_tree *tree, size_t index, const bool *has_siblings,
                           hl_ids *indents, hl_buf *label)
{
    enum { DEEPEST_INDENT = 64 };
    uint32_t depth = tree->at[index].depth;
    HL_RESERVE(*indents, 1);
    indents->len = depth;
    uint32_t indent = (depth ? indents->at[depth - 1] : 0) + has_siblings[index];
    HL_PUSH(*indents, indent);
    hl_buf_repeat(label, ' ', 2 * (size_t)HL_MIN(indent - has_siblings[index], DEEPEST_INDENT));
    hl_buf_add_text(label, has_siblings[index] ? "+ " : "");
}

static bool *find_forks(const hl_call_tree *tree)
{
    bool *has_siblings = HL_NEW(bool, tree->len);
    HL_AUTOFREE hl_ids path = {0};
    for (uint32_t i = 0; i < tree->len; i++) {
        uint32_t depth = tree->at[i].depth;
        if (depth < path.len)
            has_siblings[i] = has_siblings[path.at[depth]] = true;
        path.len = depth;
        HL_PUSH(path, i);
    }
    return has_siblings;
}

void hl_add_call_tree(hl_document *document, const hl_view *view,
                      const hl_call_tree_options *options)
{
    hl_style weight = hl_style_of_unit(view->unit);
    bool down = !options->reversed;
    const hl_column columns[] = {
        {"name"},
        {"depth"},
        {"total", "Total", weight},
        {NULL, down ? "Total %" : "%", HL_AS_PERCENT},
        {"self", down ? "Self" : NULL, weight},
        {NULL, down ? "Self %" : NULL, HL_AS_PERCENT},
        {"count"},
        {NULL, down ? "Function (each calls the one below; + marks a fork)"
                    : "Function (each is called by the one below; + marks a fork)"},
    };
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    HL_AUTOFREE hl_call_tree tree = hl_call_tree_build(view, options);
    HL_AUTOFREE bool *has_siblings = find_forks(&tree);
    uint32_t top = options->function == HL_NONE;
    HL_AUTOFREE hl_ids indents = {0};
    HL_AUTO(hl_buf) label = {0};
    bool partial = false;
    for (size_t i = 0; i < tree.len; i++) {
        const hl_branch *branch = &tree.at[i];
        label.len = 0;
        add_tree_label(&tree, i, has_siblings, &indents, &label);
        partial |= branch->omitted != 0;
        if (i < top)
            continue;
        hl_str name = hl_view_name(view, branch->function);
        hl_buf_add(&label, name);
        const hl_value cells[] = {
            hl_text(name),
            hl_count(branch->depth - top),
            hl_exact(branch->total),
            share_of(view, branch->total),
            down ? hl_exact(branch->self) : HL_NULL,
            share_of(view, branch->self),
            down ? samples_or_null(view, branch->samples) : HL_NULL,
            hl_text(hl_buf_str(&label)),
        };
        hl_table_add_row(table, cells);
    }
    if (partial)
        hl_say(document, "Lighter branches are left out; --top 0 lists them all.");
}
