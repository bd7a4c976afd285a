#include "write/formats/flame.h"

#include <math.h>

#include "base/utf8.h"
#include "io/json_writer.h"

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
    const hl_flame *flame;
    hl_sink *sink;
    hl_buf *out;
    double scale; /* Pixels for each unit of hl_fixed. */
    HL_VEC(box) boxes;
    HL_VEC(open_frame) open;
    uint32_t deepest;
    hl_buf label;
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
    for (uint32_t id = 0; id < paint->flame->tree.len; id++) {
        const hl_branch *branch = &paint->flame->tree.at[id];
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

static void add_weight(const painter *paint, hl_fixed weight)
{
    hl_format_for_people(paint->out, hl_exact(weight), paint->flame->style);
    if (paint->flame->style == HL_AS_NUMBER) {
        hl_buf_add_byte(paint->out, ' ');
        hl_escape_xml(paint->out, paint->flame->noun);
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
    const hl_flame *flame = paint->flame;
    hl_flame_function function = is_run
                                     ? (hl_flame_function){hl_str_of(flame->narrow_name)}
                                     : flame->functions.at[flame->tree.at[drawn->branch].function];
    double x = MARGIN + (double)drawn->start * paint->scale;
    double width = (double)drawn->weight * paint->scale;
    uint64_t y = HEADER + ROW * (flame->icicle ? drawn->depth : paint->deepest - drawn->depth);

    hl_buf_add_text(out, is_run ? "<g class=\"narrow\"><title>" : "<g><title>");
    hl_escape_xml(out, function.name);
    hl_buf_add(out, HL_S(" ("));
    if (flame->tints && is_run) {
        hl_escape_xml(out, hl_str_of(flame->narrow_note));
    } else if (flame->tints) {
        function.colour = flame->tints[drawn->branch].colour;
        hl_escape_xml(out, hl_str_of(flame->tints[drawn->branch].label));
    } else {
        add_weight(paint, drawn->weight);
        hl_buf_add(out, HL_S(", "));
        add_hundredths(out, 100 * hl_fixed_share(drawn->weight, flame->total));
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
        add_colour(out, function.colour);
    }
    hl_buf_add(out, HL_S("\"/>"));
    double room = floor((width - 2 * LABEL_INSET) / CHARACTER_WIDTH);
    if (!is_run && room >= SHORTEST_LABEL) {
        hl_buf_printf(out, "<text x=\"%.2f\" y=\"%u\">", x + LABEL_INSET, (unsigned)y + ROW - 5);
        add_label(paint, function.name, (size_t)room);
        hl_buf_add(out, HL_S("</text>"));
    }
    hl_buf_add(out, HL_S("</g>\n"));
}

static void draw_legend(hl_buf *out, const hl_flame *flame)
{
    hl_buf_add(out, HL_S("<text id=\"legend\" x=\"10\" y=\"64\">"));
    for (const hl_flame_key *key = flame->legend; key->label; key++) {
        hl_buf_add(out, HL_S("<tspan fill=\""));
        add_colour(out, key->colour);
        hl_buf_printf(out, "\">■</tspan> %s\u2003", key->label);
    }
    hl_buf_printf(out, "<tspan class=\"narrow\">■</tspan> %s</text>\n", flame->narrow_key);
}

static void draw_header(const painter *paint)
{
    hl_buf *out = paint->out;
    hl_buf_printf(out,
                  "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
                  "<text id=\"title\" x=\"10\" y=\"24\">",
                  HEADER - 4);
    hl_escape_xml(out, paint->flame->title);
    hl_buf_add(out, HL_S("</text>\n<text id=\"details\" x=\"10\" y=\"45\">"));
    hl_escape_xml(out, paint->flame->subtitle);
    hl_buf_add(out, HL_S("</text>\n"));
    draw_legend(out, paint->flame);
    hl_buf_add(out, HL_S("</g>\n"));
}

static void put_colour(hl_json_writer *json, uint32_t colour)
{
    hl_buf *out = hl_json_slot(json, NULL);
    hl_buf_add_byte(out, '"');
    add_colour(out, colour);
    hl_buf_add_byte(out, '"');
}

static void put_functions(hl_json_writer *json, const hl_flame *flame, hl_sink *sink)
{
    hl_json_new_line(json, 0);
    hl_json_open(json, "functions", '[');
    for (size_t i = 0; i < flame->functions.len && hl_sink_drain(sink); i++) {
        if (i)
            hl_json_new_line(json, 0);
        hl_json_open(json, NULL, '[');
        hl_json_put_text(json, NULL, flame->functions.at[i].name);
        hl_json_put_text(json, NULL, flame->functions.at[i].module);
        put_colour(json, flame->functions.at[i].colour);
        hl_json_close(json, ']');
    }
    hl_json_close(json, ']');
}

static void put_tints(hl_json_writer *json, const hl_flame *flame, hl_sink *sink)
{
    hl_json_new_line(json, 0);
    hl_json_open(json, "tints", '[');
    for (size_t i = 0; i < flame->tree.len && hl_sink_drain(sink); i++) {
        if (i)
            hl_json_new_line(json, 0);
        hl_json_open(json, NULL, '[');
        put_colour(json, flame->tints[i].colour);
        hl_json_put_text(json, NULL, hl_str_of(flame->tints[i].label));
        hl_json_close(json, ']');
    }
    hl_json_close(json, ']');
}

/* The FlameData of web/flame.js. */
static void write_data(const hl_flame *flame, hl_sink *sink)
{
    enum { FRAMES_IN_LINE = 16 };
    hl_json_writer json = {hl_sink_buf(sink), HL_JSON_IN_MARKUP};
    hl_buf_add_text(json.out, "<script id=\"data\" type=\"application/json\">");
    hl_json_open(&json, NULL, '{');
    hl_json_put_int(&json, "margin", MARGIN);
    hl_json_put_int(&json, "header", HEADER);
    hl_json_put_int(&json, "row", ROW);
    hl_json_put_real(&json, "characterWidth", CHARACTER_WIDTH);
    hl_json_put_real(&json, "narrowest", NARROWEST);
    hl_json_put_bool(&json, "icicle", flame->icicle);
    hl_json_put_bool(&json, "reversed", flame->reversed);
    hl_json_put_text(&json, "unit", flame->noun);
    put_functions(&json, flame, sink);
    if (flame->tints)
        put_tints(&json, flame, sink);
    hl_json_new_line(&json, 0);
    hl_json_open(&json, "frames", '[');
    for (size_t i = 0; i < flame->tree.len && hl_sink_drain(sink); i++) {
        const hl_branch *branch = &flame->tree.at[i];
        if (i && i % FRAMES_IN_LINE == 0)
            hl_json_new_line(&json, 0);
        hl_json_put_count(&json, NULL, branch->depth);
        hl_json_put_count(&json, NULL, branch->function);
        hl_json_put_fixed(&json, NULL, branch->self);
        hl_json_put_fixed(&json, NULL, branch->omitted);
    }
    hl_json_close(&json, ']');
    hl_json_close(&json, '}');
    hl_buf_add_text(json.out, "</script>\n");
}

void hl_write_flame(const hl_flame *flame, hl_sink *sink)
{
    painter paint = {flame, sink, hl_sink_buf(sink),
                     (flame->width - 2 * MARGIN) / (double)flame->total};
    lay_out(&paint);
    unsigned height = HEADER + ROW * (paint.deepest + 1) + MARGIN;
    hl_buf_printf(
        paint.out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\">\n<style>\n%.*s</style>\n"
        "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n<g id=\"frames\">\n",
        flame->width, height, flame->width, height, HL_STR_ARG(hl_asset_flame_css));
    for (size_t i = 0; i < paint.boxes.len && hl_sink_drain(sink); i++)
        draw_box(&paint, &paint.boxes.at[i]);
    hl_buf_add(paint.out, HL_S("</g>\n"));
    draw_header(&paint);
    write_data(flame, sink);
    hl_buf_printf(paint.out, "<script><![CDATA[\n%.*s]]></script>\n</svg>\n",
                  HL_STR_ARG(hl_asset_flame_js));

    free(paint.boxes.at);
    free(paint.open.at);
    hl_buf_free(&paint.label);
}
