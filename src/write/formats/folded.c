#include "write/formats/folded.h"

#include "base/in_order.h"
#include "base/sort.h"
#include "io/folded_mark.h"

/* In byte order a node's own line and its descendants' need not be adjacent: "f" comes before
 * "f.cold", which comes before "f;g". So each node is two steps of the walk, twice its id for its
 * own line and one more for those below it, and the steps of siblings are sorted together. */
static bool is_descent(uint32_t step)
{
    return step & 1;
}

/* The byte at `at` of the step's name and what follows it, or -1 past the end. */
static int byte_of(hl_str name, uint32_t step, size_t at)
{
    if (at < name.len)
        return (unsigned char)name.ptr[at];
    return is_descent(step) ? ';' : -1;
}

static int in_byte_order(const void *context, uint32_t a, uint32_t b)
{
    const hl_view *view = context;
    hl_str first = hl_view_name(view, view->tree.nodes.at[a / 2].frame);
    hl_str second = hl_view_name(view, view->tree.nodes.at[b / 2].frame);
    size_t shared = HL_MIN(first.len, second.len);
    int order = memcmp(first.ptr, second.ptr, shared);
    return order ? order : byte_of(first, a, shared) - byte_of(second, b, shared);
}

static hl_ids rows_in_byte_order(const hl_view *view)
{
    const hl_node *nodes = view->tree.nodes.at;
    if (view->tree.nodes.len > HL_NONE / 2)
        hl_mem_exhausted();
    HL_AUTOFREE uint32_t *row_of_node = hl_view_rows_by_node(view);
    hl_ids rows = {0};
    if (row_of_node[HL_ROOT] != HL_NONE)
        HL_PUSH(rows, row_of_node[HL_ROOT]);
    hl_sorted_walk walk = {in_byte_order, view};
    hl_sorted_walk_add(&walk, 2 * HL_ROOT + 1);
    for (uint32_t step; hl_sorted_walk_next(&walk, &step);) {
        if (!is_descent(step)) {
            HL_PUSH(rows, row_of_node[step / 2]);
            continue;
        }
        for (uint32_t child = nodes[step / 2].first_child; child != HL_NONE;
             child = nodes[child].next_sibling) {
            if (nodes[child].first_child != HL_NONE)
                hl_sorted_walk_add(&walk, 2 * child + 1);
            if (row_of_node[child] != HL_NONE)
                hl_sorted_walk_add(&walk, 2 * child);
        }
    }
    return rows;
}

static int by_weight(const void *context, uint32_t a, uint32_t b)
{
    const hl_view *view = context;
    return HL_COMPARE(view->rows.at[b].weight, view->rows.at[a].weight);
}

/* The text of the last stack, each frame followed by ';', so that the next can reuse its start. */
typedef struct {
    hl_buf text;
    hl_ids nodes, missing;
    HL_VEC(size_t) ends;
} stack_text;

static hl_str spell_stack(const hl_view *view, stack_text *last, uint32_t node)
{
    /* Ids rise from root to leaf, so the deeper of two nodes cannot be their common ancestor. */
    while (node != (last->nodes.len ? HL_LAST(last->nodes) : HL_ROOT)) {
        if (last->nodes.len && HL_LAST(last->nodes) > node) {
            last->ends.len = --last->nodes.len;
        } else {
            HL_PUSH(last->missing, node);
            node = view->tree.nodes.at[node].parent;
        }
    }
    last->text.len = last->ends.len ? HL_LAST(last->ends) : 0;
    while (last->missing.len) {
        node = last->missing.at[--last->missing.len];
        hl_buf_add(&last->text, hl_view_name(view, view->tree.nodes.at[node].frame));
        hl_buf_add_byte(&last->text, ';');
        HL_PUSH(last->nodes, node);
        HL_PUSH(last->ends, last->text.len);
    }
    return (hl_str){last->text.ptr, last->text.len - (last->text.len != 0)};
}

static void put_mark_in_front(hl_buf *out)
{
    hl_str mark = HL_S(HL_FOLDED_MARK);
    hl_buf_reserve(out, mark.len);
    memmove(out->ptr + mark.len, out->ptr, out->len);
    memcpy(out->ptr, mark.ptr, mark.len);
    out->len += mark.len;
}

typedef struct {
    const hl_view *view;
    hl_folded_options options;
    hl_sink *sink;
    hl_ids rows;
} line_writer;

enum { LINES_AT_ONCE = 128, MOST_RESERVED = 1 << 20 };

static void spell_lines(void *context, size_t index, void *item)
{
    const line_writer *writer = context;
    const hl_view *view = writer->view;
    const uint32_t *rows = writer->rows.at + index * LINES_AT_ONCE;
    size_t count = HL_MIN(writer->rows.len - index * LINES_AT_ONCE, LINES_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        hl_prefetch(&view->tree.nodes.at[view->rows.at[rows[i]].stack]);
    hl_buf *out = item;
    stack_text last = {0};
    for (size_t i = 0; i < count; i++) {
        const hl_view_row *row = &view->rows.at[rows[i]];
        hl_str stack = spell_stack(view, &last, row->stack);
        if (i == 0) /* Neighbours are about as long, and growing would copy them. */
            hl_buf_reserve(out, HL_MIN(2 * count * stack.len, MOST_RESERVED));
        hl_buf_add(out, stack);
        hl_buf_add_byte(out, ' ');
        hl_format_fixed(out, row->weight);
        hl_buf_add_byte(out, '\n');
    }
    hl_buf_free(&last.text);
    free(last.nodes.at);
    free(last.missing.at);
    free(last.ends.at);
}

static bool put_lines(void *context, size_t index, void *item)
{
    enum { HEAD_SIZE = 256 * 1024 }; /* More than a reader looks at first. */
    line_writer *writer = context;
    if (!writer->options.is_recognised)
        return hl_sink_write(writer->sink, hl_buf_str(item));
    hl_buf *out = hl_sink_buf(writer->sink);
    hl_buf_add(out, hl_buf_str(item));
    if (out->len > HEAD_SIZE || (index + 1) * LINES_AT_ONCE >= writer->rows.len) {
        if (!writer->options.is_recognised(hl_buf_str(out)))
            put_mark_in_front(out);
        writer->options.is_recognised = NULL;
    }
    return true;
}

static void free_lines(void *item)
{
    hl_buf_free(item);
}

void hl_write_folded(const hl_view *view, hl_folded_options options, hl_sink *sink)
{
    enum { WORTH_THREADS = 10000 };
    static const hl_item_steps steps = {sizeof(hl_buf), spell_lines, put_lines, free_lines};
    line_writer writer = {view, options, sink, rows_in_byte_order(view)};
    size_t count = writer.rows.len;
    if (options.heaviest_first)
        hl_sort_ids(writer.rows.at, count, by_weight, view);
    hl_run_in_order(&steps, &writer, (count + LINES_AT_ONCE - 1) / LINES_AT_ONCE,
                    count < WORTH_THREADS ? 1 : HL_MAX(options.threads, 1));
    if (writer.options.is_recognised) /* There are no stacks, and an empty file is of no format. */
        put_mark_in_front(hl_sink_buf(sink));
    free(writer.rows.at);
}
