#include "write/formats/speedscope.h"

#include <inttypes.h>

#include "base/sort.h"
#include "io/escape.h"
#include "model/units.h"

typedef struct {
    const hl_view *view;
    hl_sink *sink;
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
    hl_buf *out = hl_sink_buf(work->sink);
    for (; node != root; node = nodes[node].parent)
        HL_PUSH(*path, nodes[node].frame);
    hl_buf_add_byte(out, '[');
    while (path->len) {
        uint32_t function = path->at[--path->len];
        if (work->frame_of_function[function] == HL_NONE) {
            work->frame_of_function[function] = (uint32_t)work->functions.len;
            HL_PUSH(work->functions, function);
        }
        hl_format_u64(out, work->frame_of_function[function]);
        hl_buf_add_text(out, path->len ? "," : "");
    }
    hl_buf_add_byte(out, ']');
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
    hl_buf *out = hl_sink_buf(work->sink);
    hl_buf_add_text(out, "{\"type\":\"sampled\",\"name\":");
    hl_escape_json(out, name);
    hl_buf_printf(out, ",\"unit\":\"%.*s\",\"samples\":[", HL_STR_ARG(unit_of(view)));
    hl_ids path = {0};
    for (size_t i = 0; i < rows->len && hl_sink_drain(work->sink); i++) {
        hl_buf_add_text(out, i ? "," : "");
        write_stack(work, root, view->rows.at[rows->at[i]].stack, &path);
    }
    hl_buf_add_text(out, "],\"weights\":[");
    hl_fixed total = 0;
    for (size_t i = 0; i < rows->len && hl_sink_drain(work->sink); i++) {
        hl_buf_add_text(out, i ? "," : "");
        hl_format_fixed(out, view->rows.at[rows->at[i]].weight);
        total += view->rows.at[rows->at[i]].weight;
    }
    hl_buf_add_text(out, "],\"startValue\":0,\"endValue\":");
    hl_format_fixed(out, total);
    hl_buf_add_byte(out, '}');
    free(path.at);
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
    hl_ids roots = {0};
    for (uint32_t child = nodes[HL_ROOT].first_child; child != HL_NONE;
         child = nodes[child].next_sibling)
        if (is_thread(work, child))
            HL_PUSH(roots, child);
    hl_sort_ids(roots.at, roots.len, heaviest_first, work->totals);
    HL_PUSH(roots, HL_ROOT);
    size_t written = 0;
    for (size_t i = 0; i < roots.len; i++) {
        uint32_t root = roots.at[i];
        hl_ids rows = rows_below(work, root);
        if (rows.len || (root == HL_ROOT && !written)) {
            hl_buf_add_text(hl_sink_buf(work->sink), written++ ? ",\n" : "\n");
            write_profile(work, root, &rows,
                          root == HL_ROOT ? title : hl_view_name(work->view, nodes[root].frame));
        }
        free(rows.at);
    }
    free(roots.at);
}

static void write_frames(const writer *work)
{
    hl_buf *out = hl_sink_buf(work->sink);
    for (size_t i = 0; i < work->functions.len && hl_sink_drain(work->sink); i++) {
        hl_function function = hl_view_function(work->view, work->functions.at[i]);
        hl_buf_add_text(out, i ? ",\n{\"name\":" : "\n{\"name\":");
        hl_escape_json(out, function.name);
        if (function.source.file.len) {
            hl_buf_add_text(out, ",\"file\":");
            hl_escape_json(out, function.source.file);
        }
        hl_buf_add_byte(out, '}');
    }
}

static void write_doubts(hl_buf *out, const hl_doubts *doubts)
{
    hl_buf saved = {0};
    for (size_t i = 0; i < doubts->list.len; i++) {
        saved.len = 0;
        hl_doubt_save(&saved, &doubts->list.at[i]);
        hl_buf_add_text(out, i ? "," : ",\"doubts\":[");
        hl_escape_json(out, hl_buf_str(&saved));
    }
    hl_buf_add_text(out, doubts->list.len ? "]" : "");
    hl_buf_free(&saved);
}

void hl_write_speedscope(const hl_view *view, hl_str title, const hl_doubts *doubts, hl_sink *sink)
{
    writer work = {view, sink, hl_view_totals(view), hl_view_rows_by_node(view),
                   hl_alloc_ids(view->functions.len)};
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                         "\"exporter\":\"hotlap\",\"name\":");
    hl_escape_json(out, title);
    hl_buf_add_text(out, ",\"hotlap\":{\"version\":1,\"metric\":");
    hl_escape_json(out, view->metric);
    hl_buf_add_text(out, ",\"unit\":");
    hl_escape_json(out, view->unit);
    write_doubts(out, doubts);
    hl_buf_add_text(out, "},\"activeProfileIndex\":0,\"profiles\":[");
    write_profiles(&work, title);
    hl_buf_add_text(out, "],\n\"shared\":{\"frames\":[");
    write_frames(&work);
    hl_buf_add_text(out, "]}}\n");
    free(work.totals);
    free(work.row_of_node);
    free(work.frame_of_function);
    free(work.functions.at);
}
