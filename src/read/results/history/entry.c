#include "read/results/history/entry.h"

#include <math.h>

#include "io/json_value.h"

static size_t index_in(const char *const *keys, size_t count, hl_str key)
{
    return HL_COUNT_WHILE(
        k, count, !(key.len && keys[k][0] == key.ptr[0] && hl_str_eq(key, hl_str_of(keys[k]))));
}

hl_entry_state hl_history_parse_entry(hl_str line, hl_arena *arena, hl_history_entry *out)
{
    *out = (hl_history_entry){0};
    for (size_t i = 0; i < HL_ENTRY_FIGURES; i++)
        out->figures[i] = NAN;
    hl_buf scratch = {0};
    double version = 0;
    bool has_figures = false;
    bool is_launch = false;
    hl_json_walk at = hl_json_walk_of(line);
    while (at.closer == '}' && hl_json_walk_next(&at)) {
        size_t text = index_in(hl_entry_text_keys, HL_ENTRY_TEXTS, at.key.raw);
        size_t figure = text < HL_ENTRY_TEXTS
                            ? HL_ENTRY_FIGURES
                            : index_in(hl_entry_figure_keys, HL_ENTRY_FIGURES, at.key.raw);
        if (text < HL_ENTRY_TEXTS) {
            hl_str value = hl_json_as_text(at.value, &scratch);
            out->texts[text] = value.ptr == scratch.ptr ? hl_str_copy(arena, value) : value;
        } else if (figure < HL_ENTRY_FIGURES) {
            out->figures[figure] = hl_json_as_real(at.value);
            has_figures = true;
        } else if (hl_str_eq(at.key.raw, HL_S(HL_HISTORY_VERSION_KEY))) {
            version = hl_json_as_real(at.value);
        } else if (hl_str_eq(at.key.raw, HL_S("label"))) {
            is_launch = true; /* Which has "wl" and "rss" too. */
        }
    }
    hl_buf_free(&scratch);
    if (version > HL_HISTORY_VERSION)
        return HL_ENTRY_TOO_NEW;
    return at.closed && hl_json_peek(&at.json) < 0 && has_figures && !is_launch &&
                   out->texts[HL_ENTRY_WORKLOAD].len
               ? HL_ENTRY_SOUND
               : HL_ENTRY_UNREADABLE;
}

bool hl_history_refuse_version(hl_error *err)
{
    return hl_fail(
        err, HL_ERR_INPUT,
        "it has lines of a later version than %d, the last that this hotlap reads; update "
        "it",
        HL_HISTORY_VERSION);
}
