/* Iteration times drawn with block characters. */

#include <math.h>

#include "present/frames/tables.h"

void hl_add_sparkline(hl_document *document, const double *times_us, size_t count, size_t width)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t top = HL_COUNT(levels) - 1;
    size_t each = (count + width - 1) / width;
    width = (count + each - 1) / each;
    double *slowest = HL_ARENA_NEW(&document->arena, double, width);
    double low = INFINITY;
    double high = 0;
    for (size_t i = 0; i < count; i++) {
        slowest[i / each] = fmax(slowest[i / each], times_us[i]);
        low = fmin(low, times_us[i]);
        high = fmax(high, times_us[i]);
    }
    HL_AUTO(hl_buf) line = {0};
    for (size_t i = 0; i < width; i++) {
        double height = high > low ? (slowest[i] - low) / (high - low) : 0;
        hl_buf_add_text(&line, levels[lround(height * (double)top)]);
    }
    const char *marks =
        each > 1 ? hl_cstr_printf(&document->arena, "the slowest of each %zu; ", each) : "";
    hl_say_heading(document, "Frame times in order (%s%s is %s, %s is %s)", marks, levels[0],
                   hl_ms_text(document, low), levels[top], hl_ms_text(document, high));
    hl_say_command(document, "%s", hl_buf_cstr(&line));
}

/* In eighths of a character, and never empty for a bin that is not. */
static void add_bar(hl_buf *out, size_t iterations, size_t most)
{
    enum { LONGEST = 40 };
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = (iterations * LONGEST * 8 + most - 1) / most;
    for (; eighths >= 8; eighths -= 8)
        hl_buf_add_text(out, "█");
    hl_buf_add_text(out, parts[eighths]);
}

void hl_add_histogram(hl_document *document, const hl_iteration_distribution *times)
{
    size_t most = 1;
    double width_us = INFINITY;
    for (size_t i = 0; i < times->bin_count; i++) {
        most = HL_MAX(most, times->bins[i].iterations);
        if (i || times->bin_count == 1)
            width_us = fmin(width_us, times->bins[i].to_us - times->bins[i].from_us);
    }
    int places = (int)fmin(fmax(ceil(2.999 - log10(width_us)), 1), 6);
    hl_table *table = hl_add_table(document, "histogram");
    HL_AUTO(hl_buf) bar = {0};
    HL_EACH_OF (const hl_iteration_bin, bin, times->bins, times->bin_count) {
        bar.len = 0;
        add_bar(&bar, bin->iterations, most);
        HL_ADD_ROW(
            table, {"from_ms", hl_ms_of_us(bin->from_us)}, {"to_ms", hl_ms_of_us(bin->to_us)},
            {NULL, hl_places(document, bin->from_us / 1000, places), "From ms", HL_AS_NUMBER},
            {NULL, hl_places(document, bin->to_us / 1000, places), "To ms", HL_AS_NUMBER},
            {"frames", hl_count(bin->iterations), "Frames", HL_AS_NUMBER},
            {NULL, hl_text(hl_buf_str(&bar)), ""});
    }
}
