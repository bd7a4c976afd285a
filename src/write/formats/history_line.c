#include "write/formats/history_line.h"

#include <math.h>

#include "io/json_writer.h"

void hl_write_history_line(hl_buf *out, const hl_history_entry *entry)
{
    bool is_benchmark = !isnan(entry->figures[HL_ENTRY_VALUE]);
    hl_json_writer json = {out, HL_JSON_SPACED};
    hl_json_open(&json, NULL, '{');
    /* A line for sbsum.py's own metric has exactly that script's keys. */
    if (entry->texts[HL_ENTRY_METRIC].len)
        hl_json_put_real(&json, HL_HISTORY_VERSION_KEY, HL_HISTORY_VERSION);
    for (size_t i = 0; i < HL_ENTRY_TEXTS; i++)
        if (entry->texts[i].len || (!is_benchmark && i <= HL_ENTRY_WORKLOAD))
            hl_json_put_text_or_null(&json, hl_entry_text_keys[i], entry->texts[i]);
    for (size_t i = 0; i < HL_ENTRY_FIGURES; i++)
        if ((i == HL_ENTRY_VALUE) == is_benchmark)
            hl_json_put_real(&json, hl_entry_figure_keys[i], entry->figures[i]);
    hl_json_end(&json, '}');
}
