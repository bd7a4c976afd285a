#include "model/validate.h"

static const char *frame_fault(const hl_profile *profile, const hl_frame *frame)
{
    bool has_texts = hl_is_string(&profile->strings, HL_MAX(frame->name, frame->module)) &&
                     hl_is_string(&profile->strings, frame->file);
    return has_texts ? NULL : HL_UNKNOWN_STRING;
}

static const char *labels_fault(const hl_profile *profile, const hl_labels *labels)
{
    bool has_texts = hl_is_string(&profile->strings, HL_MAX(labels->thread, labels->input)) &&
                     hl_is_string(&profile->strings, labels->tags);
    return has_texts ? NULL : HL_UNKNOWN_STRING;
}

/* Also counts the node's children into `linked`. Each node is some node's child, so the count
 * cannot reach the number of nodes unless a list of siblings loops. */
static const char *node_fault(const hl_profile *profile, uint32_t id, size_t *linked)
{
    const hl_tree *tree = &profile->tree;
    const hl_node *node = &tree->nodes.at[id];
    if (id != HL_ROOT && node->frame >= profile->frames.len)
        return "its frame does not exist";
    if (id == HL_ROOT ? node->parent != HL_NONE : node->parent >= id)
        return "its parent does not come before it";
    for (uint32_t child = node->first_child; child != HL_NONE;
         child = tree->nodes.at[child].next_sibling)
        if (child >= tree->nodes.len || tree->nodes.at[child].parent != id ||
            ++*linked >= tree->nodes.len)
            return "its list of children is broken";
    if (id != HL_ROOT && hl_tree_find_child(tree, node->parent, node->frame) != id)
        return "its parent and frame do not lead to it";
    return NULL;
}

static bool validate_tree(const hl_profile *profile, hl_error *err)
{
    size_t linked = 0;
    for (uint32_t i = 0; i < profile->tree.nodes.len; i++)
        if (!hl_no_fault(node_fault(profile, i, &linked), "stack", i, err))
            return false;
    return linked + 1 == profile->tree.nodes.len ||
           hl_fail(err, HL_ERR_INPUT, "a stack is missing from its parent's children");
}

/* Adds the row to `keys`, and to its metric's entry in `sums`. */
static const char *row_fault(const hl_profile *profile, size_t index, hl_map *keys, hl_metric *sums)
{
    const hl_row *row = &profile->rows.at[index];
    if (row->stack >= profile->tree.nodes.len || row->labels >= profile->labels.len ||
        row->metric >= profile->metrics.len)
        return "its stack, labels or metric does not exist";
    if (row->weight < 0)
        return "its weight is negative";
    if (hl_map_intern(keys, hl_pair(row->stack, row->labels), row->metric, index) != index)
        return "an earlier row has the same stack, labels and metric";
    hl_metric *sum = &sums[row->metric];
    sum->samples += row->samples;
    return __builtin_add_overflow(sum->total, row->weight, &sum->total) ? "the total overflows"
                                                                        : NULL;
}

static const char *metric_fault(const hl_profile *profile, const hl_metric *metric,
                                const hl_metric *sum)
{
    if (!hl_is_string(&profile->strings, HL_MAX(metric->name, metric->unit)))
        return HL_UNKNOWN_STRING;
    /* A profile whose samples were streamed has totals and no rows; see stack_stream.h. */
    if (profile->rows.len && (metric->total != sum->total || metric->samples != sum->samples))
        return "its totals are not the sums of its rows";
    return NULL;
}

static const char *call_fault(const hl_profile *profile, const hl_stated_call *call)
{
    bool has_caller = call->caller != HL_NONE || call->site != HL_NONE;
    if (call->callee >= profile->frames.len || call->labels >= profile->labels.len ||
        call->metric >= profile->metrics.len ||
        (has_caller && HL_MAX(call->caller, call->site) >= profile->frames.len))
        return "its frames, labels or metric do not exist";
    return call->self < 0 || call->total < 0 ? "its weight is negative" : NULL;
}

static bool validate_weights(const hl_profile *profile, hl_error *err)
{
    HL_AUTO(hl_map) keys = {0};
    HL_AUTOFREE hl_metric *sums = HL_NEW(hl_metric, profile->metrics.len);
    bool ok = true;
    for (size_t i = 0; ok && i < profile->rows.len; i++)
        ok = hl_no_fault(row_fault(profile, i, &keys, sums), "row", i, err);
    for (size_t i = 0; ok && i < profile->metrics.len; i++)
        ok =
            hl_no_fault(metric_fault(profile, &profile->metrics.at[i], &sums[i]), "metric", i, err);
    return ok;
}

static bool validate_heap(const hl_profile *profile, hl_error *err)
{
    const hl_heap_history *history = &profile->heap;
    for (size_t i = 0; i < history->changes.len; i++)
        if (history->changes.at[i].row >= profile->rows.len ||
            history->changes.at[i].moment >= history->moments.len)
            return hl_no_fault("its row or moment does not exist", "change of live memory", i, err);
    return history->peak < HL_MAX(history->moments.len, 1) ||
           hl_fail(err, HL_ERR_INPUT, "the moment of the peak does not exist");
}

bool hl_profile_validate(const hl_profile *profile, hl_error *err)
{
    if (!hl_is_string(&profile->strings, HL_MAX(profile->period.type, profile->period.unit)))
        return hl_fail(err, HL_ERR_INPUT, "the period: " HL_UNKNOWN_STRING);
    bool ok = profile->duration_ns >= 0 || hl_fail(err, HL_ERR_INPUT, "the duration is negative");
    for (size_t i = 0; ok && i < profile->frames.len; i++)
        ok = hl_no_fault(frame_fault(profile, &profile->frames.at[i]), "frame", i, err);
    for (size_t i = 0; ok && i < profile->labels.len; i++)
        ok = hl_no_fault(labels_fault(profile, &profile->labels.at[i]), "labels", i, err);
    for (size_t i = 0; ok && i < profile->times.len; i++)
        ok = profile->times.at[i].row < profile->rows.len ||
             hl_no_fault("its row does not exist", "sample time", i, err);
    for (size_t i = 0; ok && i < profile->calls.len; i++)
        ok = hl_no_fault(call_fault(profile, &profile->calls.at[i]), "call", i, err);
    return ok && validate_tree(profile, err) && validate_weights(profile, err) &&
           validate_heap(profile, err);
}
