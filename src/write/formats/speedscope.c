#include "write/formats/speedscope.h"

#include "base/sort.h"
#include "io/json_writer.h"
#include "model/units.h"

typedef struct {
    const hl_view *view;
    hl_sink *sink;
    hl_json_writer json;
    hl_fixed *totals;
    uint32_t *row_of_node;
    uint32_t *frame_of_function; /* HL_NONE until it is used. */
    hl_ids functions;            /* Of each frame. */
} writer;

static bool is_thread(const writer *work, uint32_t node)
{
    const hl_node *at = &work->view->tree.nodes.at[node];
    return at->parent == HL_ROOT && (work->view->functions.at[at->frame].flags & HL_FRAME_THREAD);
}

static hl_str unit_of(const hl_view *view)
{
    if (hl_unit_nanoseconds(view->unit))
        return hl_unit_spelt_out(view->unit);
    return hl_str_eq(view->unit, HL_S("bytes")) ? view->unit : HL_S("none");
}

static void write_stack(writer *work, uint32_t root, uint32_t node, hl_ids *path)
{
    const hl_node *nodes = work->view->tree.nodes.at;
    for (; node != root; node = nodes[node].parent)
        HL_PUSH(*path, nodes[node].frame);
    hl_json_open(&work->json, NULL, '[');
    while (path->len) {
        uint32_t function = path->at[--path->len];
        if (work->frame_of_function[function] == HL_NONE) {
            work->frame_of_function[function] = (uint32_t)work->functions.len;
            HL_PUSH(work->functions, function);
        }
        hl_json_put_count(&work->json, NULL, work->frame_of_function[function]);
    }
    hl_json_close(&work->json, ']');
}

/* Depth first, so that the view called "time order" is a flame graph. */
static hl_ids rows_below(const writer *work, uint32_t root)
{
    hl_ids rows = {0};
    for (hl_walk at = {root}; at.node != root || !at.leaving;
         hl_walk_step(&work->view->tree, &at)) {
        if (at.node != root && is_thread(work, at.node))
            at.leaving = true;
        if (!at.leaving && work->row_of_node[at.node] != HL_NONE)
            HL_PUSH(rows, work->row_of_node[at.node]);
    }
    return rows;
}

static void write_profile(writer *work, uint32_t root, const hl_ids *rows, hl_str name)
{
    const hl_view *view = work->view;
    hl_json_writer *json = &work->json;
    hl_json_new_line(json, 0);
    hl_json_open(json, NULL, '{');
    hl_json_put_text(json, "type", HL_S("sampled"));
    hl_json_put_text(json, "name", name);
    hl_json_put_text(json, "unit", unit_of(view));
    hl_json_open(json, "samples", '[');
    HL_AUTOFREE hl_ids path = {0};
    for (size_t i = 0; i < rows->len && hl_sink_drain(work->sink); i++)
        write_stack(work, root, view->rows.at[rows->at[i]].stack, &path);
    hl_json_close(json, ']');
    hl_json_open(json, "weights", '[');
    hl_fixed total = 0;
    for (size_t i = 0; i < rows->len && hl_sink_drain(work->sink); i++) {
        hl_json_put_fixed(json, NULL, view->rows.at[rows->at[i]].weight);
        total += view->rows.at[rows->at[i]].weight;
    }
    hl_json_close(json, ']');
    hl_json_put_int(json, "startValue", 0);
    hl_json_put_fixed(json, "endValue", total);
    hl_json_close(json, '}');
}

static int heaviest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_fixed *totals = context;
    int order = HL_COMPARE(totals[b], totals[a]);
    return order ? order : HL_COMPARE(a, b);
}

static void write_profiles(writer *work, hl_str title)
{
    const hl_node *nodes = work->view->tree.nodes.at;
    HL_AUTOFREE hl_ids roots = {0};
    for (uint32_t child = nodes[HL_ROOT].first_child; child != HL_NONE;
         child = nodes[child].next_sibling)
        if (is_thread(work, child))
            HL_PUSH(roots, child);
    hl_sort_ids(roots.at, roots.len, heaviest_first, work->totals);
    HL_PUSH(roots, HL_ROOT);
    size_t written = 0;
    for (size_t i = 0; i < roots.len; i++) {
        uint32_t root = roots.at[i];
        HL_AUTOFREE hl_ids rows = rows_below(work, root);
        if (rows.len || (root == HL_ROOT && !written)) {
            written++;
            write_profile(work, root, &rows,
                          root == HL_ROOT ? title : hl_view_name(work->view, nodes[root].frame));
        }
    }
}

static void write_frames(writer *work)
{
    hl_json_writer *json = &work->json;
    hl_json_open(json, "frames", '[');
    for (size_t i = 0; i < work->functions.len && hl_sink_drain(work->sink); i++) {
        hl_function function = hl_view_function(work->view, work->functions.at[i]);
        hl_json_new_line(json, 0);
        hl_json_open(json, NULL, '{');
        hl_json_put_text(json, "name", function.name);
        if (function.source.file.len)
            hl_json_put_text(json, "file", function.source.file);
        hl_json_close(json, '}');
    }
    hl_json_close(json, ']');
}

static void write_doubts(hl_json_writer *json, const hl_doubts *doubts)
{
    HL_AUTO(hl_buf) saved = {0};
    hl_json_open(json, "doubts", '[');
    for (size_t i = 0; i < doubts->list.len; i++) {
        saved.len = 0;
        hl_doubt_save(&saved, &doubts->list.at[i]);
        hl_json_put_text(json, NULL, hl_buf_str(&saved));
    }
    hl_json_close(json, ']');
}

void hl_write_speedscope(const hl_view *view, hl_str title, const hl_doubts *doubts, hl_sink *sink)
{
    writer work = {view,
                   sink,
                   {hl_sink_buf(sink)},
                   hl_view_totals(view),
                   hl_view_rows_by_node(view),
                   hl_alloc_ids(view->functions.len)};
    hl_json_writer *json = &work.json;
    hl_json_open(json, NULL, '{');
    hl_json_put_text(json, "$schema", HL_S("https://www.speedscope.app/file-format-schema.json"));
    hl_json_put_text(json, "exporter", HL_S("hotlap"));
    hl_json_put_text(json, "name", title);
    hl_json_open(json, "hotlap", '{');
    hl_json_put_int(json, "version", 1);
    hl_json_put_text(json, "metric", view->metric);
    hl_json_put_text(json, "unit", view->unit);
    if (doubts->list.len)
        write_doubts(json, doubts);
    hl_json_close(json, '}');
    hl_json_put_int(json, "activeProfileIndex", 0);
    hl_json_open(json, "profiles", '[');
    write_profiles(&work, title);
    hl_json_close(json, ']');
    hl_json_new_line(json, 0);
    hl_json_open(json, "shared", '{');
    write_frames(&work);
    hl_json_close(json, '}');
    hl_json_end(json, '}');
    free(work.totals);
    free(work.row_of_node);
    free(work.frame_of_function);
    free(work.functions.at);
}
