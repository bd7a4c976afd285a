#include "read/results/go_lines.h"

#include "base/number.h"
#include "io/json_value.h"
#include "read/format.h"

/* Appends the event's output, if it has any, to its package's. False if the line is no event. */
static bool take_event(hl_go_lines *lines, hl_str line)
{
    enum { ACTION, PACKAGE, OUTPUT, KEYS };
    static const char *const keys[KEYS] = {"Action", "Package", "Output"};
    hl_str values[KEYS];
    if (!hl_str_starts(line, HL_S("{")) || !hl_json_pick(line, keys, KEYS, values) ||
        !values[ACTION].len)
        return false;
    lines->package = hl_strings_intern(&lines->packages, values[PACKAGE]);
    while (lines->outputs.len <= lines->package)
        HL_PUSH(lines->outputs, (hl_buf){0});
    hl_str output = hl_json_as_text(values[OUTPUT], &lines->scratch);
    hl_buf_add(&lines->outputs.at[lines->package], output);
    return true;
}

/* Takes a whole line of the last event's package. Where none is left, keeps only the fragment. */
static bool take_output(hl_go_lines *lines)
{
    hl_buf *output = &lines->outputs.at[lines->package];
    hl_str left = hl_str_from(hl_buf_str(output), lines->taken);
    /* A line is whole only at the end of an event, so a long fragment is not searched again. */
    if (hl_str_ends(left, HL_S("\n"))) {
        lines->line = hl_str_slice(left, 0, hl_str_find_byte(left, '\n'));
        lines->taken += lines->line.len + 1;
        return lines->is_ended = true;
    }
    output->len = left.len;
    lines->taken = 0;
    return false;
}

bool hl_go_lines_next(hl_go_lines *lines)
{
    while (!(lines->outputs.len && take_output(lines))) {
        size_t left = lines->rest.len;
        if (!hl_str_split(&lines->rest, '\n', &lines->source))
            return false;
        lines->line = hl_without_bom(lines->source);
        lines->is_ended = lines->source.len < left;
        if (!take_event(lines, lines->line))
            break;
    }
    return true;
}

bool hl_go_lines_stop_in_event(const hl_go_lines *lines)
{
    for (size_t i = 0; i < lines->outputs.len; i++)
        if (lines->outputs.at[i].len)
            return true;
    hl_str last = hl_str_trim(lines->source);
    return lines->outputs.len && hl_str_starts(last, HL_S("{")) && !hl_str_ends(last, HL_S("}"));
}

void hl_go_lines_free(hl_go_lines *lines)
{
    for (size_t i = 0; i < lines->outputs.len; i++)
        hl_buf_free(&lines->outputs.at[i]);
    free(lines->outputs.at);
    hl_strings_free(&lines->packages);
    hl_buf_free(&lines->scratch);
}

bool hl_go_take_figure(hl_str *rest, double *value, hl_str *unit)
{
    if (!hl_parse_real(hl_str_take_word(rest), value))
        return false;
    *unit = hl_str_take_word(rest);
    double number;
    return unit->len && !(hl_is_digit(unit->ptr[0]) && hl_parse_real(*unit, &number));
}

/* "Benchmarking" and the like name no benchmark. Tools that write this format do make names such as
 * "Benchmarkuber_zap", so one counts if the `rest` of its line is a count and figures. */
static bool is_name(hl_str word, hl_str rest)
{
    hl_str figures;
    return hl_str_take(&word, HL_S("Benchmark")) &&
           (!(word.len && word.ptr[0] >= 'a' && word.ptr[0] <= 'z') ||
            hl_go_find_figures(rest, false, &figures));
}

bool hl_go_take_name(hl_str *line, hl_str *name, bool *is_sure)
{
    /* An indented line is a benchmark's log, and a result can be commented out. */
    size_t tab = hl_str_find_byte(*line, '\t');
    if (tab != HL_NOWHERE && !strchr(" \t#/", line->ptr[0])) {
        hl_str before = hl_str_trim_end(hl_str_slice(*line, 0, tab));
        hl_str word = hl_str_from(before, hl_str_find_last_byte(before, ' ') + 1);
        *name = hl_str_from(word, HL_MIN(hl_str_find(word, HL_S("Benchmark")), word.len));
        if (is_name(*name, hl_str_from(*line, tab))) {
            *line = hl_str_from(*line, tab);
            return *is_sure = true;
        }
    }
    hl_str rest = *line;
    *name = hl_str_take_word(&rest);
    *is_sure = false;
    if (!is_name(*name, rest))
        return false;
    *line = rest;
    return true;
}

static bool are_figures(hl_str text)
{
    double value;
    hl_str unit;
    while (hl_go_take_figure(&text, &value, &unit))
        if (hl_str_trim_start(text).len == 0)
            return true;
    return false;
}

bool hl_go_find_figures(hl_str text, bool after_prints, hl_str *figures)
{
    uint64_t iterations;
    *figures = text;
    if (hl_parse_u64(hl_str_take_word(figures), &iterations) && are_figures(*figures) &&
        (!after_prints || hl_str_starts(*figures, HL_S("\t")) ||
         hl_str_contains(*figures, HL_S(" ns/op"))))
        return true;
    /* A print with no newline runs into the count. Each figure has a tab before it. */
    hl_str start = hl_str_trim_end(text);
    for (size_t tab; (tab = hl_str_find_last_byte(start, '\t')) != HL_NOWHERE &&
                     are_figures(hl_str_from(start, tab));)
        start.len = tab;
    *figures = hl_str_from(text, start.len);
    return start.len && hl_is_digit(start.ptr[start.len - 1]) && are_figures(*figures);
}
