#include "analyze/profile/source_lines.h"

#include "base/sort.h"

/* A gap longer than LONGEST_GAP is likely other functions, whose code was inlined unannounced. */
enum { CONTEXT = 3, LONGEST_GAP = 60 };

HL_DEFINE_SORT(sort_parts, hl_source_part, a->total > b->total)

static hl_source_place place_of(const hl_view *view, const hl_ranked *row)
{
    return hl_view_function(view, row->function).source;
}

typedef struct {
    const hl_view *view;
    const hl_ranked *rows;
} ranked_lines;

static int by_place(const void *context, uint32_t a, uint32_t b)
{
    const ranked_lines *all = context;
    hl_source_place first = place_of(all->view, &all->rows[a]);
    hl_source_place second = place_of(all->view, &all->rows[b]);
    int order = hl_str_compare(first.file, second.file);
    order = order ? order : hl_str_compare(first.function, second.function);
    return order ? order : HL_COMPARE(first.line, second.line);
}

/* With a null `function`, those of all. A thread is no function, and has an empty name here. */
static hl_source_parts gather_parts(const hl_view *view, const hl_str *function)
{
    HL_AUTOFREE hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    HL_AUTOFREE hl_ids own = {0};
    for (uint32_t i = 0; i < ranking.len; i++) {
        hl_str name = place_of(view, &ranking.at[i]).function;
        if (function ? hl_str_eq(name, *function) : name.len > 0)
            HL_PUSH(own, i);
    }
    hl_sort_ids(own.at, own.len, by_place, &(ranked_lines){view, ranking.at});
    hl_source_parts parts = {0};
    for (size_t i = 0; i < own.len; i++) {
        const hl_ranked *row = &ranking.at[own.at[i]];
        hl_source_place place = place_of(view, row);
        if (parts.len == 0 || !hl_str_eq(HL_LAST(parts).file, place.file) ||
            !hl_str_eq(place_of(view, HL_LAST(parts).lines.at).function, place.function))
            HL_PUSH(parts, (hl_source_part){place.file});
        hl_source_part *part = &HL_LAST(parts);
        HL_PUSH(part->lines, *row);
        if (__builtin_add_overflow(part->total, row->total, &part->total))
            part->total = view->total;
    }
    return parts;
}

hl_source_parts hl_source_parts_of(const hl_view *view, hl_str function)
{
    hl_source_parts parts = gather_parts(view, &function);
    sort_parts(parts.at, parts.len);
    return parts;
}

hl_source_parts hl_all_source_parts(const hl_view *view)
{
    return gather_parts(view, NULL);
}

void hl_source_parts_free(hl_source_parts *parts)
{
    for (size_t i = 0; i < parts->len; i++)
        free(parts->at[i].lines.at);
    free(parts->at);
}

/* Profiles do not say where a function ends. In most languages it is where the indentation returns
 * to that of its first line. */
static uint32_t find_end(const hl_text_lines *text, uint32_t start, uint32_t last_weighed)
{
    if (start == 0 || start > last_weighed || last_weighed > text->len)
        return last_weighed + CONTEXT;
    size_t indent = hl_str_indent(text->at[start - 1]);
    uint32_t end = last_weighed;
    for (uint32_t number = last_weighed; number <= text->len; number++) {
        hl_str line = text->at[number - 1];
        hl_str words = hl_str_trim(line);
        if (number > last_weighed + LONGEST_GAP)
            return last_weighed + CONTEXT;
        if (words.len == 0 || words.ptr[0] == '#' || words.ptr[0] == '{')
            continue;
        if (number > start && hl_str_indent(line) <= indent)
            return words.ptr[0] == '}' || hl_str_eq(words, HL_S("end")) ? number : end;
        end = number;
    }
    return end;
}

/* Appends those of the lines that the file has and that follow the last one shown. */
static void show(hl_ids *shown, const hl_text_lines *text, int64_t from, int64_t to)
{
    from = HL_MAX(from, shown->len ? (int64_t)HL_LAST(*shown) + 1 : 1);
    for (int64_t number = from; number <= HL_MIN(to, (int64_t)text->len); number++)
        HL_PUSH(*shown, (uint32_t)number);
}

hl_ids hl_source_lines_shown(const hl_view *view, const hl_source_part *part,
                             const hl_text_lines *text)
{
    hl_ids shown = {0};
    hl_source_place last = {0}; /* Its line is 0 until there is one. */
    for (size_t i = 0; i < part->lines.len; i++) {
        hl_source_place place = place_of(view, &part->lines.at[i]);
        int64_t line = place.line;
        if (line == 0) {
            HL_PUSH(shown, 0);
            continue;
        }
        bool goes_on =
            last.line && last.start_line == place.start_line && line - last.line <= LONGEST_GAP;
        if (last.line && !goes_on)
            show(&shown, text, 1,
                 HL_MIN(line - 1, last.start_line == place.start_line
                                      ? last.line + CONTEXT
                                      : find_end(text, last.start_line, last.line)));
        bool starts_here = place.start_line && place.start_line <= line &&
                           (!last.line || last.start_line != place.start_line);
        if (starts_here)
            show(&shown, text, place.start_line,
                 line - place.start_line <= LONGEST_GAP ? line - 1 : place.start_line + CONTEXT);
        if (!starts_here || line - place.start_line > LONGEST_GAP)
            show(&shown, text, goes_on ? 1 : line - CONTEXT, line - 1);
        HL_PUSH(shown, place.line);
        last = place;
    }
    if (last.line)
        show(&shown, text, 1, find_end(text, last.start_line, last.line));
    return shown;
}
