#include "write/formats/flame.h"

#include <math.h>

#include "analyze/profile/call_tree.h"
#include "base/utf8.h"
#include "io/escape.h"
#include "write/document/document.h"
#include "write/formats/palette.h"

extern const hl_str hl_asset_flame_css, hl_asset_flame_js;

/* In pixels. The script gets the same figures with its data. */
enum { MARGIN = 10, HEADER = 78, ROW = 17, LABEL_INSET = 3, SHORTEST_LABEL = 3 };
enum { SHORTEST_SPLIT_LABEL = 12 }; /* In characters. */
#define CHARACTER_WIDTH 6.65
#define NARROWEST 0.4

/* A frame, or a run of neighbours that are each too narrow to see. */
typedef struct {
    hl_fixed start, weight;
    uint32_t depth;
    uint32_t branch; /* HL_NONE for a run. */
} box;

typedef struct {
    hl_fixed next;   /* Where the next child starts. */
    hl_fixed narrow; /* How much of what lies just before that is an undrawn run. */
    hl_fixed omitted;
} open_frame;

typedef struct {
    const hl_view *view;
    const hl_flame_options *options;
    hl_sink *sink;
    hl_buf *out;
    hl_call_tree tree;
    double scale; /* Pixels for each unit of hl_fixed. */
    HL_VEC(box) boxes;
    HL_VEC(open_frame) open;
    uint32_t deepest;
    hl_buf label;
    uint32_t *stacks; /* With tinting, each branch's node in the view's tree. */
} painter;

static bool is_visible(const painter *paint, hl_fixed weight)
{
    return (double)weight * paint->scale >= NARROWEST;
}

static void add_box(painter *paint, box added)
{
    HL_PUSH(paint->boxes, added);
    paint->deepest = HL_MAX(paint->deepest, added.depth);
}

static void end_run(painter *paint)
{
    open_frame *parent = &HL_LAST(paint->open);
    if (is_visible(paint, parent->narrow))
        add_box(paint, (box){parent->next - parent->narrow, parent->narrow,
                             (uint32_t)paint->open.len, HL_NONE});
    parent->narrow = 0;
}

static void close_frames(painter *paint, size_t depth)
{
    for (; paint->open.len > depth; paint->open.len--) {
        open_frame *frame = &HL_LAST(paint->open);
        frame->next += frame->omitted;
        frame->narrow += frame->omitted;
        end_run(paint);
    }
}

static void lay_out(painter *paint)
{
    for (uint32_t id = 0; id < paint->tree.len; id++) {
        const hl_branch *branch = &paint->tree.at[id];
        if (branch->depth > paint->open.len)
            continue; /* Inside a narrow frame. */
        close_frames(paint, branch->depth);
        bool visible = is_visible(paint, branch->total);
        hl_fixed start = 0;
        if (paint->open.len) {
            if (visible)
                end_run(paint);
            else
                HL_LAST(paint->open).narrow += branch->total;
            start = HL_LAST(paint->open).next;
            HL_LAST(paint->open).next += branch->total;
        }
        if (visible) {
            add_box(paint, (box){start, branch->total, branch->depth, id});
            HL_PUSH(paint->open, (open_frame){.next = start, .omitted = branch->omitted});
        }
    }
    close_frames(paint, 0);
}

static void add_hundredths(hl_buf *out, double value)
{
    uint64_t hundredths = (uint64_t)llround(value * 100);
    hl_format_u64(out, hundredths / 100);
    hl_buf_add(out, (hl_str){(const char[]){'.', (char)('0' + hundredths / 10 % 10),
                                            (char)('0' + hundredths % 10)},
                             3});
}

static void add_colour(hl_buf *out, uint32_t colour)
{
    hl_buf_add_byte(out, '#');
    for (int shift = 20; shift >= 0; shift -= 4)
        hl_buf_add_byte(out, "0123456789abcdef"[colour >> shift & 15]);
}

static hl_str name_of(const painter *paint, uint32_t function)
{
    return function == HL_NONE ? HL_S("all") : hl_view_name(paint->view, function);
}

static uint32_t colour_of(const painter *paint, uint32_t function)
{
    if (function == HL_NONE)
        return hl_code_colour(HL_CODE_THREAD, HL_S(""));
    return hl_code_colour(hl_code_kind_of(paint->view, function), name_of(paint, function));
}

static uint32_t *find_stacks(const painter *paint)
{
    uint32_t *stacks = HL_NEW(uint32_t, paint->tree.len);
    uint32_t *path = HL_NEW(uint32_t, HL_FLAME_MOST_DEPTH + 1);
    for (size_t i = 1; i < paint->tree.len; i++) {
        const hl_branch *branch = &paint->tree.at[i];
        stacks[i] = path[branch->depth] =
            hl_tree_find_child(&paint->view->tree, path[branch->depth - 1], branch->function);
    }
    free(path);
    return stacks;
}

/* Leaves the branch's note in `label`. */
static uint32_t tint_of(painter *paint, size_t branch)
{
    const hl_flame_tinting *tinting = paint->options->tinting;
    paint->label.len = 0;
    return tinting->tint(tinting->context, paint->stacks[branch], &paint->label);
}

/* What follows a weight that is no duration, as in "12 samples" or "3,400 cycles". */
static hl_str counted_noun(const hl_view *view)
{
    if (!hl_str_eq(view->unit, HL_S("count")))
        return view->unit;
    return view->counted ? view->metric : HL_S("samples");
}

static void add_weight(const painter *paint, hl_fixed weight)
{
    hl_style style = hl_style_of_unit(paint->view->unit);
    hl_format_for_people(paint->out, hl_exact(weight), style);
    if (style == HL_AS_NUMBER) {
        hl_buf_add_byte(paint->out, ' ');
        hl_escape_xml(paint->out, counted_noun(paint->view));
    }
}

/* The function's own part of "a::b::f", "dir/pkg.f" or "dir/a.py(12): f"; all of any other name. */
static hl_str last_component(hl_str name)
{
    hl_str last_word = hl_str_from(name, hl_str_find_last_byte(name, ' ') + 1);
    if (last_word.len && hl_str_ends(hl_str_slice(name, 0, name.len - last_word.len), HL_S("): ")))
        return last_word;
    bool scoped = hl_str_contains(name, HL_S("::"));
    if (!scoped && (!hl_str_contains(name, HL_S(".")) || hl_str_contains(name, HL_S(" ")) ||
                    name.ptr[0] == '['))
        return name;
    size_t start = hl_str_find_last_byte(name, scoped ? ':' : '.') + 1;
    return start < name.len ? hl_str_from(name, start) : name;
}

/* A qualified name keeps its end, which is the part that differs. If even its own part is too
 * long, that loses its middle. */
static void add_label(painter *paint, hl_str name, size_t room)
{
    paint->label.len = 0;
    hl_utf8_add_printable(&paint->label, name);
    name = hl_buf_str(&paint->label);
    hl_str own = hl_utf8_width(name) <= room ? name : last_component(name);
    size_t width = hl_utf8_width(own);
    if (width > room) {
        size_t tail = room < SHORTEST_SPLIT_LABEL ? 0 : room / 2 - 1;
        hl_escape_xml(paint->out, hl_utf8_head(own, room - 1 - tail));
        hl_buf_add(paint->out, HL_S("…"));
        hl_escape_xml(paint->out, hl_utf8_tail(own, tail));
    } else if (own.len < name.len && width + 3 < room) {
        hl_buf_add(paint->out, HL_S("…"));
        hl_escape_xml(paint->out, hl_utf8_tail(name, room - 1));
    } else {
        hl_escape_xml(paint->out, own);
    }
}

static void draw_box(painter *paint, const box *drawn)
{
    hl_buf *out = paint->out;
    bool is_run = drawn->branch == HL_NONE;
    uint32_t function = is_run ? HL_NONE : paint->tree.at[drawn->branch].function;
    double x = MARGIN + (double)drawn->start * paint->scale;
    double width = (double)drawn->weight * paint->scale;
    uint64_t y =
        HEADER + ROW * (paint->options->icicle ? drawn->depth : paint->deepest - drawn->depth);

    hl_buf_add_text(out, is_run ? "<g class=\"narrow\"><title>" : "<g><title>");
    hl_escape_xml(out, is_run ? HL_S("narrow frames") : name_of(paint, function));
    hl_buf_add(out, HL_S(" ("));
    uint32_t colour = colour_of(paint, function);
    if (paint->stacks && is_run) {
        hl_buf_add(out, HL_S("zoom in to compare them"));
    } else if (paint->stacks) {
        colour = tint_of(paint, drawn->branch);
        hl_escape_xml(out, hl_buf_str(&paint->label));
    } else {
        add_weight(paint, drawn->weight);
        hl_buf_add(out, HL_S(", "));
        add_hundredths(out, 100 * hl_fixed_share(drawn->weight, paint->view->total));
        hl_buf_add_byte(out, '%');
    }
    hl_buf_add(out, HL_S(")</title><rect x=\""));
    add_hundredths(out, x);
    hl_buf_add(out, HL_S("\" y=\""));
    hl_format_u64(out, y);
    hl_buf_add(out, HL_S("\" width=\""));
    add_hundredths(out, width);
    hl_buf_add(out, HL_S("\" height=\""));
    hl_format_u64(out, ROW - 1);
    if (!is_run) {
        hl_buf_add(out, HL_S("\" fill=\""));
        add_colour(out, colour);
    }
    hl_buf_add(out, HL_S("\"/>"));
    double room = floor((width - 2 * LABEL_INSET) / CHARACTER_WIDTH);
    if (!is_run && room >= SHORTEST_LABEL) {
        hl_buf_printf(out, "<text x=\"%.2f\" y=\"%u\">", x + LABEL_INSET, (unsigned)y + ROW - 5);
        add_label(paint, name_of(paint, function), (size_t)room);
        hl_buf_add(out, HL_S("</text>"));
    }
    hl_buf_add(out, HL_S("</g>\n"));
}

static void draw_key(hl_buf *out, hl_flame_key key)
{
    hl_buf_add(out, HL_S("<tspan fill=\""));
    add_colour(out, key.colour);
    hl_buf_printf(out, "\">■</tspan> %s\u2003", key.label);
}

static void draw_legend(const painter *paint)
{
    bool present[HL_CODE_KINDS] = {0};
    for (size_t i = 1; i < paint->tree.len; i++)
        present[hl_code_kind_of(paint->view, paint->tree.at[i].function)] = true;
    hl_buf_add(paint->out, HL_S("<text id=\"legend\" x=\"10\" y=\"64\">"));
    const hl_flame_tinting *tinting = paint->options->tinting;
    for (hl_code_kind kind = 0; !tinting && kind < HL_CODE_KINDS; kind++)
        if (present[kind])
            draw_key(paint->out,
                     (hl_flame_key){hl_code_colour(kind, HL_S("")), hl_code_kind_label(kind)});
    for (size_t i = 0; tinting && tinting->legend[i].label; i++)
        draw_key(paint->out, tinting->legend[i]);
    hl_buf_add(paint->out, HL_S("<tspan class=\"narrow\">■</tspan> too narrow to draw</text>\n"));
}

static void draw_doubts(hl_buf *out, const hl_doubts *doubts)
{
    if (!doubts || doubts->list.len == 0)
        return;
    hl_buf_add_text(out, " · Warning");
    if (doubts->list.len > 1)
        hl_buf_printf(out, " (1 of %zu)", doubts->list.len);
    hl_buf_add_text(out, ": ");
    hl_escape_xml(out, doubts->list.at->doubt.problem);
}

static void draw_header(const painter *paint)
{
    hl_buf *out = paint->out;
    hl_buf_printf(out,
                  "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
                  "<text id=\"title\" x=\"10\" y=\"24\">",
                  HEADER - 4);
    hl_escape_xml(out, hl_str_of(paint->options->title));
    hl_buf_add(out, HL_S("</text>\n<text id=\"details\" x=\"10\" y=\"45\">"));
    hl_escape_xml(out, hl_str_of(paint->options->subtitle));
    draw_doubts(out, paint->options->doubts);
    hl_buf_add(out, HL_S("</text>\n"));
    draw_legend(paint);
    hl_buf_add(out, HL_S("</g>\n"));
}

/* Numbers each function as it is first met, and writes its name, module and colour. */
static uint32_t *write_functions(const painter *paint)
{
    hl_buf *out = paint->out;
    uint32_t *numbers = HL_NEW(uint32_t, paint->view->functions.len);
    uint32_t count = 0;
    hl_buf_add(out, HL_S("\"functions\":["));
    for (size_t i = 0; i < paint->tree.len && hl_sink_drain(paint->sink); i++) {
        uint32_t function = paint->tree.at[i].function;
        if (i && numbers[function])
            continue;
        if (i)
            numbers[function] = ++count;
        hl_buf_add_text(out, i ? ",\n[" : "[");
        hl_escape_json_in_markup(out, name_of(paint, function));
        hl_buf_add_byte(out, ',');
        hl_escape_json_in_markup(
            out, i ? hl_function_module_label(hl_view_function(paint->view, function)) : HL_S(""));
        hl_buf_add(out, HL_S(",\""));
        add_colour(out, colour_of(paint, function));
        hl_buf_add(out, HL_S("\"]"));
    }
    hl_buf_add(out, HL_S("],\n"));
    return numbers;
}

static void write_tints(painter *paint)
{
    hl_buf *out = paint->out;
    hl_buf_add(out, HL_S("\"tints\":["));
    for (size_t i = 0; i < paint->tree.len && hl_sink_drain(paint->sink); i++) {
        hl_buf_add_text(out, i ? ",\n[\"" : "[\"");
        add_colour(out, tint_of(paint, i));
        hl_buf_add(out, HL_S("\","));
        hl_escape_json_in_markup(out, hl_buf_str(&paint->label));
        hl_buf_add_byte(out, ']');
    }
    hl_buf_add(out, HL_S("],\n"));
}

/* The FlameData of web/flame.js. */
static void write_data(painter *paint)
{
    hl_buf *out = paint->out;
    hl_buf_printf(
        out,
        "<script id=\"data\" type=\"application/json\">{\"margin\":%d,\"header\":%d,\"row\":%d,"
        "\"characterWidth\":%g,\"narrowest\":%g,\"icicle\":%s,\"reversed\":%s,\"unit\":",
        MARGIN, HEADER, ROW, CHARACTER_WIDTH, NARROWEST, paint->options->icicle ? "true" : "false",
        paint->options->reversed ? "true" : "false");
    hl_escape_json_in_markup(out, counted_noun(paint->view));
    hl_buf_add(out, HL_S(",\n"));
    uint32_t *numbers = write_functions(paint);
    if (paint->stacks)
        write_tints(paint);
    hl_buf_add(out, HL_S("\"frames\":["));
    for (size_t i = 0; i < paint->tree.len && hl_sink_drain(paint->sink); i++) {
        const hl_branch *branch = &paint->tree.at[i];
        if (i)
            hl_buf_add_text(out, i % 16 ? "," : ",\n");
        hl_format_u64(out, branch->depth);
        hl_buf_add_byte(out, ',');
        hl_format_u64(out, i ? numbers[branch->function] : 0);
        hl_buf_add_byte(out, ',');
        hl_format_fixed(out, branch->self);
        hl_buf_add_byte(out, ',');
        hl_format_fixed(out, branch->omitted);
    }
    hl_buf_add(out, HL_S("]}</script>\n"));
    free(numbers);
}

void hl_write_flame(const hl_view *view, const hl_flame_options *options, hl_sink *sink)
{
    hl_call_tree_options shape = {options->reversed, HL_NONE, HL_FLAME_MOST_FRAMES,
                                  HL_FLAME_MOST_DEPTH, .by_name = true};
    painter paint = {view,
                     options,
                     sink,
                     hl_sink_buf(sink),
                     options->reversed
                         ? hl_call_tree_build(view, &shape)
                         : hl_call_tree_outline(view, shape.most_branches, shape.most_depth),
                     (options->width - 2 * MARGIN) / (double)view->total};
    lay_out(&paint);
    if (options->tinting)
        paint.stacks = find_stacks(&paint);

    unsigned height = HEADER + ROW * (paint.deepest + 1) + MARGIN;
    hl_buf_printf(
        paint.out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\">\n<style>\n%.*s</style>\n"
        "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n<g id=\"frames\">\n",
        options->width, height, options->width, height, HL_STR_ARG(hl_asset_flame_css));
    for (size_t i = 0; i < paint.boxes.len && hl_sink_drain(sink); i++)
        draw_box(&paint, &paint.boxes.at[i]);
    hl_buf_add(paint.out, HL_S("</g>\n"));
    draw_header(&paint);
    write_data(&paint);
    hl_buf_printf(paint.out, "<script><![CDATA[\n%.*s]]></script>\n</svg>\n",
                  HL_STR_ARG(hl_asset_flame_js));

    free(paint.stacks);
    free(paint.tree.at);
    free(paint.boxes.at);
    free(paint.open.at);
    hl_buf_free(&paint.label);
}
