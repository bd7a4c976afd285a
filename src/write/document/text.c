/* A document for the terminal. */
#include "base/utf8.h"
#include "write/document/document.h"

enum {
    GAP = 2,
    /* One long name pushes its own row's later cells to the right, and no other row's. */
    WIDEST_PADDING = 72,
    NARROWEST_TEXT = 14,
};

typedef struct {
    const hl_page *page;
    hl_sink *sink;
    hl_buf *out;
    hl_buf raw, cell;
} typesetter;

static void set_style(typesetter *set, const char *code)
{
    if (set->page->colour)
        hl_buf_printf(set->out, "\x1b[%sm", code);
}

/* Row 0 is the header. Valid until the next call. */
static hl_str cell_text(typesetter *set, const hl_table *table, size_t row, size_t column)
{
    if (row == 0)
        return hl_str_of(table->columns[column].heading);
    set->raw.len = set->cell.len = 0;
    hl_format_for_people(&set->raw, hl_table_cell(table, row - 1, column),
                         table->columns[column].style);
    hl_utf8_add_printable(&set->cell, hl_buf_str(&set->raw));
    return hl_buf_str(&set->cell);
}

/* Narrows the widest text column, a step at a time, until the table fits. */
static void fit_page(const typesetter *set, const hl_table *table, size_t *widths)
{
    for (;;) {
        size_t used = 0;
        size_t widest = HL_NOWHERE;
        for (size_t i = 0; i < table->column_count; i++) {
            used += widths[i] ? widths[i] + GAP : 0;
            if (table->columns[i].style == HL_AS_TEXT && widths[i] > NARROWEST_TEXT &&
                (widest == HL_NOWHERE || widths[i] > widths[widest]))
                widest = i;
        }
        if (used <= set->page->width || widest == HL_NOWHERE)
            return;
        widths[widest]--;
    }
}

/* A column that people do not see, or that has nothing in it, gets 0. */
static size_t *measure(typesetter *set, const hl_table *table)
{
    size_t *widths = HL_NEW(size_t, table->column_count);
    size_t most = set->page->cut_names ? set->page->width : WIDEST_PADDING;
    for (size_t column = 0; column < table->column_count; column++) {
        bool filled = table->columns[column].style == HL_AS_DIGITS;
        for (size_t row = 0; table->columns[column].heading && row <= hl_table_rows(table); row++) {
            size_t width = hl_utf8_width(cell_text(set, table, row, column));
            widths[column] = HL_MIN(HL_MAX(widths[column], width), most);
            filled |= row && hl_table_cell(table, row - 1, column).kind != HL_VALUE_NULL;
        }
        if (!filled)
            widths[column] = 0;
    }
    if (set->page->cut_names)
        fit_page(set, table, widths);
    return widths;
}

static bool is_in_word(char c)
{
    return hl_is_alpha(c) || hl_is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}

/* Whether a word names no function by itself: a qualifier, or what a compiler calls a closure. */
static bool is_filler(hl_str word)
{
    while (word.len && hl_is_digit(word.ptr[word.len - 1]))
        word.len--;
    return !word.len || hl_str_is_in(word, "const volatile noexcept operator func");
}

/* As after a function's name. The " / " between a process and its track starts no place. */
static bool starts_place(hl_str text)
{
    return hl_str_starts(text, HL_S(" - ")) ||
           (hl_str_starts(text, HL_S(" /")) && !hl_str_starts(text, HL_S(" / ")));
}

/* The last word outside brackets and before any place, as "fill" is in "ns::Grid<int>::fill(int)"
 * and in "fill /src/grid.js:12". Empty, at the end of the text, if there is none. */
static hl_str function_in(hl_str text)
{
    hl_str found = hl_str_from(text, text.len);
    size_t depth = 0;
    for (size_t i = 0; i < text.len; i++) {
        size_t start = i;
        while (i < text.len && is_in_word(text.ptr[i]))
            i++;
        if (depth == 0 && !is_filler(hl_str_slice(text, start, i)))
            found = hl_str_slice(text, start, i);
        hl_str rest = hl_str_from(text, i);
        if (!rest.len || (found.len && starts_place(rest)))
            break;
        depth += hl_str_starts_in(rest, "( < [ {");
        depth -= depth && hl_str_starts_in(rest, ") > ] }");
    }
    return found;
}

/* Keeps the function's own name, and all of a tree's indentation. Otherwise it keeps more of the
 * end, where a qualified name differs. */
static void add_cut(hl_buf *out, hl_str text, size_t width)
{
    size_t start = out->len;
    size_t indent = HL_MIN(hl_str_indent(text), width / 2);
    size_t room = width - indent;
    hl_buf_repeat(out, ' ', indent);
    text = hl_str_trim_start(text);
    hl_str function = function_in(text);
    size_t function_at = (size_t)(function.ptr - text.ptr);
    size_t tail = hl_utf8_width(hl_str_from(text, function_at));
    bool cuts_end = tail >= room && tail > hl_utf8_width(function);
    if (cuts_end) {
        room--;
        text.len = function_at + function.len;
        tail = hl_utf8_width(function);
    }
    if (hl_utf8_width(text) <= room) {
        hl_buf_add(out, text);
    } else {
        size_t head = tail < room ? HL_MIN(room / 3, room - 1 - tail) : room / 3;
        hl_buf_add(out, hl_utf8_head(text, head));
        hl_buf_add(out, HL_S("…"));
        hl_buf_add(out, hl_utf8_tail(text, room - head - 1));
    }
    hl_buf_add_text(out, cuts_end ? "…" : "");
    hl_buf_repeat(out, ' ', width - hl_utf8_width(hl_str_from(hl_buf_str(out), start)));
}

static void add_row(typesetter *set, const hl_table *table, const size_t *widths, size_t row)
{
    hl_buf *out = set->out;
    if (row == 0)
        set_style(set, "2");
    size_t start = out->len;
    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] == 0)
            continue;
        hl_str text = cell_text(set, table, row, column);
        size_t width = hl_utf8_width(text);
        size_t padding = widths[column] - HL_MIN(width, widths[column]);
        bool left_aligned = table->columns[column].style == HL_AS_TEXT;
        hl_buf_repeat(out, ' ', GAP + (left_aligned ? 0 : padding));
        if (set->page->cut_names && left_aligned && width > widths[column])
            add_cut(out, text, widths[column]);
        else
            hl_buf_add(out, text);
        hl_buf_repeat(out, ' ', left_aligned ? padding : 0);
    }
    while (out->len > start && out->ptr[out->len - 1] == ' ')
        out->len--;
    if (row == 0)
        set_style(set, "0");
    hl_buf_add_byte(out, '\n');
}

static void add_table(typesetter *set, const hl_table *table)
{
    HL_AUTOFREE size_t *widths = measure(set, table);
    for (size_t row = 0; row <= hl_table_rows(table) && hl_sink_drain(set->sink); row++)
        add_row(set, table, widths, row);
}

/* The width of the unit that starts `rest`, with the blank before it, if `word` is a number. */
static size_t width_of_unit(hl_str word, hl_str rest)
{
    hl_str next;
    if (!word.len || !hl_is_digit(word.ptr[word.len - 1]) || !hl_str_split(&rest, ' ', &next))
        return 0;
    hl_str unit = next;
    while (unit.len && !hl_is_alpha(unit.ptr[unit.len - 1]))
        unit.len--;
    return hl_str_is_in(unit, "ns us ms s B KB MB GB TB bytes Hz fps frames/s") ? 1 + next.len : 0;
}

/* Keeps a number on one line with its unit. Starts with `lead`, and indents later lines as far. */
static void add_wrapped(typesetter *set, const char *lead, hl_str prose)
{
    set->cell.len = 0;
    hl_utf8_add_printable(&set->cell, prose);
    hl_buf_add_text(set->out, lead);
    size_t indent = strlen(lead);
    size_t used = indent;
    hl_str word;
    for (hl_str rest = hl_buf_str(&set->cell); hl_str_split(&rest, ' ', &word);) {
        size_t width = hl_utf8_width(word);
        if (used > indent && used + 1 + width + width_of_unit(word, rest) > set->page->width) {
            hl_buf_add_byte(set->out, '\n');
            hl_buf_repeat(set->out, ' ', used = indent);
        } else if (used > indent) {
            hl_buf_add_byte(set->out, ' ');
            used++;
        }
        hl_buf_add(set->out, word);
        used += width;
    }
    hl_buf_add_byte(set->out, '\n');
}

static void add_part(typesetter *set, const hl_part *part)
{
    if (part->table) {
        add_table(set, part->table);
    } else if (part->kind == HL_PART_HEADING || part->kind == HL_PART_COMMAND) {
        hl_buf_add_text(set->out, part->kind == HL_PART_COMMAND ? "  " : "");
        set_style(set, part->kind == HL_PART_COMMAND ? "36" : "1");
        hl_utf8_add_printable(set->out, part->value.text);
        set_style(set, "0");
        hl_buf_add_byte(set->out, '\n');
    } else {
        add_wrapped(set, part->kind == HL_PART_ITEM ? "  - " : "", part->value.text);
    }
}

/* Whether a blank line comes between two parts. */
static bool is_set_apart(const hl_part *last, const hl_part *part)
{
    if (last->kind == HL_PART_HEADING || part->kind == HL_PART_HEADING)
        return part->kind == HL_PART_HEADING;
    bool ends_list = last->kind == HL_PART_ITEM || last->kind == HL_PART_COMMAND;
    return part->table || last->table || (ends_list && part->kind == HL_PART_PARAGRAPH);
}

void hl_write_text(const hl_document *document, const hl_page *page, hl_sink *sink)
{
    typesetter set = {page, sink, hl_sink_buf(sink)};
    const hl_part *last = NULL;
    HL_EACH (const hl_part, part, document->parts) {
        if (!hl_part_is_for_people(part))
            continue;
        if (last && is_set_apart(last, part))
            hl_buf_add_byte(set.out, '\n');
        add_part(&set, part);
        last = part;
    }
    hl_buf_free(&set.raw);
    hl_buf_free(&set.cell);
}
