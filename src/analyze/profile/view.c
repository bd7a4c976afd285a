#include "analyze/profile/view.h"

#include "analyze/profile/stated_calls.h"
#include "analyze/profile/view_frames.h"
#include "analyze/select.h"
#include "base/sort.h"
#include "model/profile/arcs.h"
#include "model/profile/heap_metrics.h"
#include "model/profile/signs.h"
#include "model/profile/tags.h"

/* What a stack's place in the view depends on besides its frames. */
typedef struct {
    bool wanted, in_java;
    uint32_t root; /* A function, or HL_NONE. */
} thread_context;

/* Where a node of the profile went, the last time that it was mapped. */
typedef struct {
    uint32_t context; /* 0 for never. */
    uint32_t node;
} mapping;

typedef struct {
    const hl_profile *profile;
    const hl_view_options *options;
    hl_view *view;
    hl_view_frames frames;
    thread_context *threads; /* For each set of labels. */
    mapping *mapped;
    hl_ids unmapped, row_of_node;
    uint32_t subtracted; /* A metric, or HL_NONE. */
} builder;

static bool knows_threads(const hl_profile *profile)
{
    return HL_ANY(i, profile->labels.len,
                  profile->labels.at[i].thread || profile->labels.at[i].tid != HL_NO_ID);
}

/* Whether some frame states its module or, by line, its file. */
static bool knows_places(const hl_profile *profile, hl_grouping by)
{
    return HL_ANY(i, profile->frames.len,
                  by == HL_BY_LINE ? profile->frames.at[i].file : profile->frames.at[i].module);
}

static bool check_label(const hl_profile *profile, const char *key, hl_error *err)
{
    enum { MOST_LISTED = 8 };
    HL_AUTO(hl_strings) others = {0};
    HL_AUTO(hl_buf) list = {0};
    bool found = false;
    for (size_t i = 0; i < profile->labels.len && !found; i++) {
        hl_tag tag;
        for (hl_str rest = hl_profile_text(profile, profile->labels.at[i].tags);
             hl_tags_take(&rest, &tag);) {
            size_t fresh = hl_strings_count(&others);
            found |= hl_str_eq(tag.key, hl_str_of(key));
            if (fresh <= MOST_LISTED && hl_strings_intern(&others, tag.key) == fresh)
                hl_buf_printf(&list, "%s%.*s", list.len ? ", " : "", HL_STR_ARG(tag.key));
        }
    }
    if (!found)
        hl_error_set(err, HL_ERR_INPUT, "no sample has the label '%s'; the capture has %s", key,
                     list.len ? list.ptr : "none");
    return found;
}

bool hl_view_check_options(const hl_profile *profile, const hl_view_options *options, hl_error *err)
{
    if ((options->thread || options->by == HL_BY_THREAD) && !knows_threads(profile))
        return hl_fail(err, HL_ERR_INPUT,
                       "the capture does not say which thread a sample is from; if its stacks "
                       "start with the thread's name, use --focus, or `top --tree`");
    if (options->by == HL_BY_MODULE && !knows_places(profile, HL_BY_MODULE))
        return hl_fail(err, HL_ERR_INPUT,
                       "the capture does not say which module a function is in; use the "
                       "profiler's own output, not folded stacks");
    if (options->by == HL_BY_LINE && !options->instructions && !knows_places(profile, HL_BY_LINE))
        return hl_fail(err, HL_ERR_INPUT,
                       "the capture has no source lines; build with -g and use `hotlap record`, "
                       "or give perf script `-F +srcline`");
    return options->by != HL_BY_LABEL || check_label(profile, options->label, err);
}

static bool judge_threads(builder *build, const hl_observer *observer, hl_error *err)
{
    const hl_view_options *options = build->options;
    const hl_profile *profile = build->profile;
    build->threads = HL_NEW(thread_context, profile->labels.len);
    bool any = false;
    for (size_t i = 0; i < profile->labels.len; i++) {
        const hl_labels *labels = &profile->labels.at[i];
        hl_str name = hl_profile_text(profile, labels->thread);
        thread_context *thread = &build->threads[i];
        thread->wanted = hl_select_thread(options->thread, name, labels->pid, labels->tid);
        thread->in_java =
            hl_namer_mimics_peer(&build->frames.namer) && hl_str_starts(name, HL_S("java"));
        bool rooted = thread->wanted && (options->thread_roots || options->by == HL_BY_THREAD);
        thread->root = rooted ? hl_view_frames_thread(&build->frames, labels) : HL_NONE;
        if (options->by == HL_BY_LABEL)
            thread->root = hl_view_frames_label(&build->frames, labels);
        any |= thread->wanted;
    }
    if (!any && options->thread)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "--thread '%s' matches no thread; `hotlap top --by thread` lists them",
                  hl_regex_pattern(options->thread));
    return hl_regex_check(options->thread, err);
}

/* Never 0, and equal exactly when stacks map alike. */
static uint32_t context_id(const thread_context *thread)
{
    return (thread->root + 1) * 2 + thread->in_java + 1;
}

static int by_context(const void *context, uint32_t a, uint32_t b)
{
    const builder *build = context;
    const hl_row *rows = build->profile->rows.at;
    return HL_COMPARE(context_id(&build->threads[rows[a].labels]),
                      context_id(&build->threads[rows[b].labels]));
}

static hl_ids select_rows(const builder *build, uint32_t metric)
{
    uint8_t *verdicts = hl_view_frames_judge_stacks(&build->frames);
    hl_ids rows = {0};
    for (size_t i = 0; i < build->profile->rows.len; i++) {
        const hl_row *row = &build->profile->rows.at[i];
        if ((row->metric == metric || row->metric == build->subtracted ||
             build->options->every_metric) &&
            build->threads[row->labels].wanted &&
            hl_verdict_keeps(verdicts[row->stack], build->options))
            HL_PUSH(rows, (uint32_t)i);
    }
    free(verdicts);
    /* Then each node is mapped once for each context, however the rows were interleaved. */
    hl_sort_ids(rows.at, rows.len, by_context, build);
    return rows;
}

static uint32_t extend(builder *build, uint32_t node, uint32_t frame, const thread_context *thread,
                       uint32_t base)
{
    hl_tree *tree = &build->view->tree;
    uint8_t verdict = build->frames.verdicts[frame];
    if (verdict & HL_SKIPS_CALLERS)
        node = HL_ROOT;
    if (verdict & HL_HIDDEN)
        return node;
    bool collapse = build->options->collapse_recursion || build->options->by == HL_BY_MODULE;
    hl_spelling spelling = hl_view_frames_spell(&build->frames, frame, thread->in_java);
    for (uint32_t i = 0; i < spelling.count; i++) {
        uint32_t function = build->frames.functions.at[spelling.first + i];
        if (!collapse || node == base || tree->nodes.at[node].frame != function)
            node = hl_tree_child(tree, node, function);
    }
    return node;
}

static uint32_t map_stack(builder *build, uint32_t stack, const thread_context *thread)
{
    uint32_t base = thread->root == HL_NONE
                        ? HL_ROOT
                        : hl_tree_child(&build->view->tree, HL_ROOT, thread->root);
    if (hl_groups_origins(build->options->by))
        return base;
    const hl_node *nodes = build->profile->tree.nodes.at;
    uint32_t context = context_id(thread);
    build->mapped[HL_ROOT] = (mapping){context, base};
    while (build->mapped[stack].context != context) {
        HL_PUSH(build->unmapped, stack);
        bool is_last = build->options->leaves_only &&
                       !(build->frames.verdicts[nodes[stack].frame] & HL_HIDDEN);
        stack = is_last ? HL_ROOT : nodes[stack].parent;
    }
    uint32_t node = build->mapped[stack].node;
    while (build->unmapped.len) {
        stack = build->unmapped.at[--build->unmapped.len];
        node = extend(build, node, nodes[stack].frame, thread, base);
        build->mapped[stack] = (mapping){context, node};
    }
    return node;
}

/* A hidden span adds to its parent's time, but not to its count. */
static bool is_hidden_span(const builder *build, const hl_row *row)
{
    return build->profile->counts_spans && row->stack != HL_ROOT &&
           (build->frames.verdicts[build->profile->tree.nodes.at[row->stack].frame] & HL_HIDDEN);
}

static void add_row(builder *build, const hl_row *row)
{
    hl_view *view = build->view;
    uint32_t node = view->borrows_tree ? row->stack
                                       : map_stack(build, row->stack, &build->threads[row->labels]);
    if (*hl_id_at(&build->row_of_node, node) == HL_NONE) {
        build->row_of_node.at[node] = (uint32_t)view->rows.len;
        HL_PUSH(view->rows, (hl_view_row){.stack = node});
    }
    if (view->rows_by_source)
        view->rows_by_source[row - build->profile->rows.at] = build->row_of_node.at[node];
    uint64_t samples = is_hidden_span(build, row) ? 0 : row->samples;
    hl_view_row *merged = &view->rows.at[build->row_of_node.at[node]];
    hl_fixed weight = row->metric == build->subtracted ? -row->weight : row->weight;
    merged->weight += weight;
    merged->samples += samples;
    view->total += weight;
    view->samples += samples;
}

/* Folded stacks are usually shown just as they were read, and then their tree needs no copy. */
static bool keeps_tree(builder *build)
{
    const hl_view_options *options = build->options;
    return options->by == HL_BY_FUNCTION && !options->hide && !options->without_kernel &&
           !options->own_only && !options->skip_after_count && !options->collapse_recursion &&
           !knows_threads(build->profile) && hl_view_frames_are_functions(&build->frames);
}

/* Given the same tree, whether the profile has just one row for each stack, and all are wanted. */
static bool keeps_rows(const builder *build)
{
    return build->profile->metrics.len == 1 && build->profile->labels.len == 1 &&
           !build->options->focus && !build->options->ignore;
}

void hl_view_set_metric(hl_view *view, const hl_profile *profile, uint32_t metric_id,
                        uint32_t subtracted)
{
    const hl_metric *metric = &profile->metrics.at[metric_id];
    view->metric = hl_profile_text(profile, metric->name);
    view->unit = hl_profile_text(profile, metric->unit);
    view->counted = metric->counted;
    view->counts_spans = profile->counts_spans;
    view->unfiltered_total = metric->total;
    if (subtracted == HL_NONE)
        return;
    view->metric = hl_net_metric_name(profile, metric_id);
    view->counted = false;
    view->has_base = profile->has_base && profile->metrics.at[subtracted].total;
    view->gross = hl_saturating_add(view->has_base ? 0 : metric->total,
                                    profile->metrics.at[subtracted].total);
    view->unfiltered_total -= profile->metrics.at[subtracted].total;
}

/* Each of these reads needs the one before it, so they start at different distances. */
static void prefetch_rows(const builder *build, const uint32_t *coming, size_t count)
{
    enum { NEAR = 4, MIDDLE = 8, FAR = 16 };
    if (count <= FAR)
        return;
    const hl_row *rows = build->profile->rows.at;
    const hl_node *nodes = build->profile->tree.nodes.at;
    hl_prefetch(&rows[coming[FAR]].stack);
    hl_prefetch(&nodes[rows[coming[MIDDLE]].stack]);
    hl_prefetch(&build->mapped[rows[coming[MIDDLE]].stack]);
    uint32_t parent = nodes[rows[coming[NEAR]].stack].parent;
    if (parent != HL_NONE)
        hl_prefetch(&build->mapped[parent]);
}

static void fill_view(builder *build, uint32_t metric_id)
{
    hl_view *view = build->view;
    hl_view_set_metric(view, build->profile, metric_id, build->subtracted);
    view->borrows_tree = keeps_tree(build);
    if (view->borrows_tree) {
        view->tree = build->profile->tree;
    } else {
        hl_tree_init(&view->tree);
        build->mapped = HL_NEW(mapping, build->profile->tree.nodes.len);
    }
    if (view->borrows_tree && keeps_rows(build)) {
        view->borrows_rows = true;
        view->rows.at = build->profile->rows.at;
        view->rows.len = build->profile->rows.len;
        view->total = view->unfiltered_total;
        view->samples = build->profile->metrics.at->samples;
        return;
    }
    if (build->profile->times.len || hl_heap_figure_of(view->metric, view->unit) != HL_HEAP_FIGURES)
        view->rows_by_source = hl_alloc_ids(build->profile->rows.len);
    HL_AUTOFREE hl_ids rows = select_rows(build, metric_id);
    HL_RESERVE(view->rows, rows.len);
    HL_RESERVE(build->row_of_node, build->profile->tree.nodes.len);
    for (size_t i = 0; i < rows.len; i++) {
        if (!view->borrows_tree)
            prefetch_rows(build, rows.at + i, rows.len - i);
        add_row(build, &build->profile->rows.at[rows.at[i]]);
    }
}

/* For a view whose rows are net values. */
static void keep_rises(hl_view *view, const hl_observer *observer)
{
    size_t kept = 0;
    view->total = view->gross = 0;
    for (size_t i = 0; i < view->rows.len; i++) {
        view->total += HL_MAX(view->rows.at[i].weight, 0);
        if (view->rows.at[i].weight > 0)
            view->rows.at[kept++] = view->rows.at[i];
    }
    view->rows.len = kept;
    view->unfiltered_total = view->total;
    hl_notify(observer, HL_NOTICE_DOUBT,
              "%s has values below zero, which this output cannot hold, so it has only the stacks "
              "that rose, each with its net rise; `hotlap top` gives the net change",
              view->metric.ptr);
    view->metric = hl_str_printf(&view->names, "rises in %s", view->metric.ptr);
}

static void take_calls(builder *build, uint32_t metric)
{
    HL_AUTOFREE bool *wanted = HL_NEW(bool, build->profile->labels.len);
    for (size_t i = 0; i < build->profile->labels.len; i++)
        wanted[i] = build->threads[i].wanted;
    hl_view_take_calls(&build->frames, metric, wanted);
}

bool hl_view_build(const hl_profile *profile, const hl_view_options *options,
                   const hl_observer *observer, hl_view *out, hl_error *err)
{
    *out = (hl_view){0};
    builder build = {profile, options, out};
    uint32_t metric;
    bool ok = hl_view_check_options(profile, options, err) &&
              hl_select_metric(profile, options->metric, observer, &metric, err) &&
              hl_view_frames_init(&build.frames, profile, options, out, observer, err) &&
              judge_threads(&build, observer, err);
    /* The totals that a file of calls states are those of its positive costs. */
    build.subtracted = ok && !options->every_metric && !profile->calls.len
                           ? hl_subtracted_metric(profile, metric, options->metric)
                           : HL_NONE;
    if (ok)
        fill_view(&build, metric);
    else
        hl_view_free(out);
    if (build.subtracted != HL_NONE && !options->keeps_falls)
        keep_rises(out, observer);
    if (ok && profile->calls.len)
        take_calls(&build, metric);
    hl_view_frames_free(&build.frames);
    free(build.threads);
    free(build.mapped);
    free(build.unmapped.at);
    free(build.row_of_node.at);
    return ok;
}

void hl_view_free(hl_view *view)
{
    hl_arena_free(&view->names);
    if (!view->borrows_tree)
        hl_tree_free(&view->tree);
    if (!view->borrows_rows)
        free(view->rows.at);
    free(view->rows_by_source);
    free(view->stated);
    free(view->calls.at);
    free(view->functions.at);
    free(view->own_names.at);
    free(view->function_lengths.at);
    *view = (hl_view){0};
}

hl_function hl_view_function(const hl_view *view, uint32_t function)
{
    const hl_view_entry *entry = &view->functions.at[function];
    hl_function whole = {hl_view_name(view, function),
                         entry->module ? hl_profile_text(view->profile, entry->module) : HL_S(""),
                         entry->in_several_modules, entry->flags};
    if (entry->source == HL_NONE)
        return whole;
    const hl_frame *frame = &view->profile->frames.at[entry->source];
    whole.source.file = hl_profile_text(view->profile, frame->file);
    if (function < view->function_lengths.len) {
        whole.source.function = hl_str_slice(whole.name, 0, view->function_lengths.at[function]);
        whole.source.line = frame->file ? frame->line : 0;
        whole.source.start_line = frame->start_line;
    }
    return whole;
}

void hl_view_add_function(hl_view *view, hl_str name)
{
    HL_PUSH(view->functions, (hl_view_entry){(uint32_t)view->own_names.len, .source = HL_NONE,
                                             .has_own_name = true});
    HL_PUSH(view->own_names, name);
}

hl_fixed *hl_view_totals(const hl_view *view)
{
    hl_fixed *totals = HL_NEW(hl_fixed, view->tree.nodes.len);
    for (size_t i = 0; i < view->rows.len; i++)
        totals[view->rows.at[i].stack] = view->rows.at[i].weight;
    for (size_t i = view->tree.nodes.len; i-- > 1;)
        totals[view->tree.nodes.at[i].parent] += totals[i];
    return totals;
}

uint32_t *hl_view_rows_by_node(const hl_view *view)
{
    uint32_t *rows = hl_alloc_ids(view->tree.nodes.len);
    for (size_t i = 0; i < view->rows.len; i++)
        rows[view->rows.at[i].stack] = (uint32_t)i;
    return rows;
}

bool hl_view_find(const hl_view *view, const char *name, uint32_t *function, hl_error *err)
{
    enum { LISTED = 6, LISTED_LENGTH = 200 };
    HL_AUTO(hl_buf) list = {0};
    size_t matches = 0;
    for (uint32_t id = 0; id < view->functions.len; id++) {
        hl_str candidate = hl_view_name(view, id);
        if (!hl_str_contains(candidate, hl_str_of(name)))
            continue;
        *function = id;
        if (candidate.len == strlen(name)) {
            matches = 1;
            break;
        }
        if (matches++ < LISTED)
            hl_buf_printf(&list, "%s%.*s", list.len ? ", " : "", LISTED_LENGTH, candidate.ptr);
    }
    if (matches == 0)
        hl_error_set(err, HL_ERR_INPUT, "no name holds '%s'; `hotlap top --top 0` lists them all",
                     name);
    else if (matches > 1)
        hl_error_set(err, HL_ERR_INPUT, "%zu names hold '%s'; give one in full: %s%s", matches,
                     name, hl_buf_cstr(&list), matches > LISTED ? ", ..." : "");
    return matches == 1;
}
