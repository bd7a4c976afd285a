#include "present/profile/heap_summary.h"

#include <math.h>

#include "analyze/heap/over_time.h"
#include "base/utf8.h"

enum { SITES_SHOWN = 5, SITES_FOR_PROGRAMS = 20, WRAPPERS_SHOWN = 4, SPARK_WIDTH = 60 };
/* A site with less of a figure is not shown. */
#define LEAST_SHARE 0.01
/* A margin beyond this share of its figure is given as a range. */
#define WIDEST_MARGIN 0.5

typedef struct {
    hl_document *document;
    const hl_heap_sites *heap;
    const hl_heap_history *history;
    bool is_sampled; /* Some figure has an error, and it is known. */
} summary;

static const char *size_text(const summary *work, double bytes)
{
    return hl_document_figure(work->document, hl_real(bytes), HL_AS_BYTES);
}

static hl_value whole(double number)
{
    return hl_exact((hl_fixed)round(number) * HL_FIXED_ONE);
}

static bool has_error(hl_estimate figure)
{
    return hl_heap_margin(figure) >= 0.5;
}

static hl_style style_of(hl_heap_figure figure)
{
    return hl_heap_figure_is_size(figure) ? HL_AS_BYTES : HL_AS_NUMBER;
}

static bool is_vague(hl_estimate estimate)
{
    return hl_heap_margin(estimate) > WIDEST_MARGIN * estimate.value;
}

/* As in "±3.1%", "1.10 MB to 4.90 MB" or "up to 267.0 KB". */
static hl_value margin_text(const summary *work, hl_estimate estimate, hl_heap_figure figure)
{
    hl_document *document = work->document;
    double margin = hl_heap_margin(estimate);
    double percent = 100 * margin / estimate.value;
    if (!work->is_sampled || isnan(percent))
        return HL_NULL;
    if (percent < 0.1)
        return hl_text(has_error(estimate) ? HL_S("±0.1%") : HL_S("exact"));
    if (!is_vague(estimate))
        return hl_text(hl_str_printf(&document->arena, "±%.*f%%", percent < 9.95, percent));
    const char *low =
        margin >= estimate.value
            ? "up"
            : hl_document_figure(document, whole(estimate.value - margin), style_of(figure));
    const char *high =
        hl_document_figure(document, whole(estimate.value + margin), style_of(figure));
    return hl_text(hl_str_printf(&document->arena, "%s to %s", low, high));
}

/* As in "1.20 MB ±3.1%" or "4.81 KB (up to 267.0 KB)". */
static const char *total_text(const summary *work, hl_heap_figure figure)
{
    hl_estimate total = work->heap->totals[figure];
    const char *value = hl_document_figure(work->document, whole(total.value), style_of(figure));
    if (!has_error(total))
        return value;
    const char *margin = margin_text(work, total, figure).text.ptr;
    return hl_cstr_printf(&work->document->arena, is_vague(total) ? "%s (%s)" : "%s %s", value,
                          margin);
}

static void say_totals(const summary *work, const hl_subject *subject)
{
    hl_document *document = work->document;
    const hl_heap_sites *heap = work->heap;
    HL_AUTO(hl_buf) text = {0};
    hl_buf_printf(&text, "%s (%s", subject->title.ptr, subject->capture->format);
    if (heap->runs > 1)
        hl_buf_printf(&text, ", the mean of %zu runs", heap->runs);
    else if (subject->capture->files > 1)
        hl_buf_printf(&text, ", the sum of %zu files", subject->capture->files);
    else if (heap->profile->duration_ns)
        hl_buf_printf(&text, ", over %s",
                      hl_document_duration(document, heap->profile->duration_ns));
    hl_buf_add_text(&text, "):");
    if (heap->has[HL_HEAP_AT_PEAK])
        hl_buf_printf(&text, " a peak of %s,", total_text(work, HL_HEAP_AT_PEAK));
    if (heap->has[HL_HEAP_AT_END])
        hl_buf_printf(&text, " %s live at the end,", total_text(work, HL_HEAP_AT_END));
    if (heap->has[HL_HEAP_ALLOCATED])
        hl_buf_printf(&text, " %s allocated,", total_text(work, HL_HEAP_ALLOCATED));
    if (heap->has[HL_HEAP_BLOCKS])
        hl_buf_printf(&text, " %s allocations,", total_text(work, HL_HEAP_BLOCKS));
    text.len--;
    hl_buf_add_text(&text, work->is_sampled ? ". Each ± or range is a 95% interval." : ".");
    hl_estimate peak = heap->totals[HL_HEAP_AT_PEAK];
    hl_estimate left = heap->totals[HL_HEAP_AT_END];
    double excess = heap->has[HL_HEAP_AT_PEAK] ? left.value - peak.value : 0;
    if (excess > hl_heap_margin(left) + hl_heap_margin(peak) + 1)
        hl_buf_add_text(&text, " More is live at the end than at the peak, because each process "
                               "counts with what it held at its own end.");
    else if (excess > 0.001 * peak.value)
        hl_buf_add_text(&text, " The peak and the end are equal within their intervals.");
    if (hl_doubts_find(&subject->capture->doubts, HL_UNSEEN_HEAP))
        hl_buf_add_text(&text, " That is only part of the program's memory; the reason is below.");
    hl_say(document, "%s", hl_buf_cstr(&text));
}

/* Each mark is the highest moment of its stretch of time, or else the one before. */
static void add_sparkline(const summary *work, const double *bytes)
{
    enum { LOWEST_BAR = 0x2581, STEPS = 7 };
    const hl_heap_moment *moments = work->history->moments.at;
    size_t count = work->history->moments.len;
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, bytes[i]);
    if (count < 2 || most == 0)
        return;
    size_t width = HL_MIN(count, SPARK_WIDTH);
    HL_AUTO(hl_buf) line = {0};
    for (size_t mark = 1, next = 0; mark <= width; mark++) {
        double until_ns = (double)moments[count - 1].ns * ((double)mark / (double)width);
        double height = next && (double)moments[next].ns > until_ns ? bytes[next - 1] : 0;
        for (; next < count && (double)moments[next].ns <= until_ns; next++)
            height = fmax(height, bytes[next]);
        hl_utf8_add(&line, LOWEST_BAR + (uint32_t)lround(fmin(fmax(height, 0) / most, 1) * STEPS));
        if (next == count)
            break;
    }
    hl_document *document = work->document;
    hl_say_heading(document, "Live memory over %s%s (▁ is 0, █ is %s%s)",
                   work->heap->runs > 1 ? "the first run's " : "",
                   hl_document_duration(document, moments[count - 1].ns),
                   work->heap->runs > 1 ? "its peak of " : "", size_text(work, most));
    hl_say_command(document, "%s", hl_buf_cstr(&line));
}

static void say_resident(const summary *work)
{
    double resident = (double)work->history->peak_resident_bytes;
    double peak = work->heap->totals[HL_HEAP_AT_PEAK].value;
    if (resident == 0)
        return;
    if (peak > resident)
        hl_say(work->document,
               "The resident size peaked at %s, below the heap, since memory becomes "
               "resident only when it is used.",
               size_text(work, resident));
    else
        hl_say(
            work->document,
            "The heap explains %s of the peak resident size of %s. The other %s is "
            "code, stacks, mapped files, and the overhead of the allocator and of the recording.",
            hl_document_percent(work->document, peak / resident), size_text(work, resident),
            size_text(work, resident - peak));
}

static hl_value line_text(const summary *work, const hl_heap_site *site)
{
    if (!site->line)
        return HL_NULL;
    hl_buf line = {0};
    hl_name_source_line(&line, HL_S(""), hl_str_basename(site->file), site->line);
    return hl_text(hl_str_trim_start(hl_str_from_buf(&work->document->arena, &line)));
}

/* A table of the sites that have most of `figure`, with a column of the figure `beside` it. */
typedef struct {
    const char *title;
    hl_heap_figure figure;
    const char *heading;
    hl_heap_figure beside;
    const char *beside_heading;
    size_t most; /* Rows; 0 for the usual few. */
} section;

static void add_section(const summary *work, section part)
{
    const hl_heap_sites *heap = work->heap;
    double total = heap->totals[part.figure].value;
    if (total == 0)
        return;
    hl_say_heading(work->document, "%s", part.title);
    hl_table *table = hl_add_table(work->document, NULL);
    HL_AUTOFREE hl_ids ranked = hl_heap_rank(heap, part.figure);
    for (size_t i = 0; i < HL_MIN(ranked.len, part.most ? part.most : SITES_SHOWN); i++) {
        const hl_heap_site *site = &heap->sites.at[ranked.at[i]];
        hl_estimate figure = site->figures[part.figure];
        if (i && figure.value < LEAST_SHARE * total)
            break;
        HL_ADD_ROW(table, {NULL, whole(figure.value), part.heading, style_of(part.figure)},
                   {NULL, margin_text(work, figure, part.figure), "±", HL_AS_NUMBER},
                   {NULL, hl_real(figure.value / total), "%", HL_AS_PERCENT},
                   {NULL, whole(site->figures[part.beside].value),
                    heap->has[part.beside] ? part.beside_heading : NULL, style_of(part.beside)},
                   {NULL, hl_text(site->function), "Function"},
                   {NULL, line_text(work, site), "Line"});
    }
}

static void add_growth(const summary *work, const hl_heap_growths *growths)
{
    if (growths->len)
        hl_say_heading(work->document, "Only ever grows");
    hl_table *table = hl_add_table(work->document, NULL);
    for (size_t i = 0; i < HL_MIN(growths->len, SITES_SHOWN); i++) {
        const hl_heap_growth *growth = &growths->at[i];
        const hl_heap_site *site = &work->heap->sites.at[growth->site];
        HL_ADD_ROW(table, {NULL, hl_real(growth->most_bytes), "Grew to", HL_AS_BYTES},
                   {NULL, hl_real(growth->bytes_per_s), "A second", HL_AS_BYTES},
                   {NULL, hl_real(site->figures[HL_HEAP_AT_END].value), "At the end", HL_AS_BYTES},
                   {NULL, hl_text(site->function), "Function"},
                   {NULL, line_text(work, site), "Line"});
    }
}

static bool is_notable(const hl_heap_sites *heap, hl_heap_figure part, hl_heap_figure of)
{
    return heap->totals[part].value >= LEAST_SHARE * heap->totals[of].value;
}

static void add_sections(const summary *work, const hl_heap_growths *growths)
{
    const hl_heap_sites *heap = work->heap;
    const char *peak = "Held at the peak";
    if (work->history->moments.len && heap->runs == 1)
        peak =
            hl_cstr_printf(&work->document->arena, "%s, %s after the start", peak,
                           hl_document_duration(work->document,
                                                work->history->moments.at[work->history->peak].ns));
    add_section(work, (section){peak, HL_HEAP_AT_PEAK, "Held", HL_HEAP_AT_END, "At the end"});
    add_growth(work, growths);
    if (is_notable(heap, HL_HEAP_AT_END, HL_HEAP_AT_PEAK))
        add_section(work, (section){"Live at the end", HL_HEAP_AT_END, "Live", HL_HEAP_ALLOCATED,
                                    "Allocated"});
    add_section(work, (section){"Allocated most", HL_HEAP_ALLOCATED, "Allocated", HL_HEAP_BLOCKS,
                                "Blocks"});
    if (!heap->has[HL_HEAP_SHORT_LIVED])
        add_section(work, (section){"Allocated most often", HL_HEAP_BLOCKS, "Blocks",
                                    HL_HEAP_BLOCKS_AT_END, "Still live"});
    else if (is_notable(heap, HL_HEAP_SHORT_LIVED, HL_HEAP_BLOCKS))
        add_section(work, (section){"Churn: blocks freed within 1 ms", HL_HEAP_SHORT_LIVED,
                                    "Blocks", HL_HEAP_BLOCKS, "Out of"});
}

static void say_wrappers(const summary *work)
{
    const hl_strings *wrappers = &work->heap->wrappers;
    size_t count = hl_strings_count(wrappers) - 1;
    if (count)
        hl_say(work->document,
               "These look like wrappers of an allocator, so their callers are listed: %s%s.",
               hl_strings_list(wrappers, HL_MIN(count, WRAPPERS_SHOWN) + 1, &work->document->arena)
                   .ptr,
               count > WRAPPERS_SHOWN ? ", and others" : "");
}

/* Two fields for each figure that the profile has: NAME, and NAME_margin. */
static size_t put_figures(const summary *work, const hl_estimate *figures, hl_field *fields)
{
    size_t count = 0;
    for (hl_heap_figure i = 0; i < HL_HEAP_FIGURES; i++) {
        if (!work->heap->has[i])
            continue;
        const char *name = hl_heap_figure_name(i);
        fields[count++] = (hl_field){name, whole(figures[i].value)};
        fields[count++] = (hl_field){hl_cstr_printf(&work->document->arena, "%s_margin", name),
                                     hl_real(round(hl_heap_margin(figures[i])))};
    }
    return count;
}

/* Those that lead in any figure, or grow. */
static void list_sites(const summary *work, const hl_heap_growths *growths)
{
    enum { LISTED = 1, GROWS = 2, OTHER_FIELDS = 4 };
    const hl_heap_sites *heap = work->heap;
    HL_AUTOFREE uint8_t *marks = HL_NEW(uint8_t, heap->sites.len);
    HL_AUTOFREE hl_ids order = {0};
    for (hl_heap_figure figure = 0; figure < HL_HEAP_FIGURES; figure++) {
        HL_AUTOFREE hl_ids ranked = hl_heap_rank(heap, figure);
        for (size_t i = 0; i < HL_MIN(ranked.len, SITES_FOR_PROGRAMS); i++)
            if (!marks[ranked.at[i]]) {
                marks[ranked.at[i]] = LISTED;
                HL_PUSH(order, ranked.at[i]);
            }
    }
    for (size_t i = 0; i < growths->len; i++) {
        if (!marks[growths->at[i].site])
            HL_PUSH(order, growths->at[i].site);
        marks[growths->at[i].site] = GROWS;
    }
    hl_field fields[OTHER_FIELDS + 2 * HL_HEAP_FIGURES] = {{"name"}, {"file"}, {"line"}, {"grows"}};
    size_t count = OTHER_FIELDS + put_figures(work, heap->totals, fields + OTHER_FIELDS);
    hl_column columns[HL_COUNT(fields)] = {0};
    for (size_t i = 0; i < count; i++)
        columns[i].key = fields[i].key;
    hl_table *table = hl_document_table(work->document, "heap_sites", columns, count);
    for (size_t i = 0; i < order.len; i++) {
        const hl_heap_site *site = &heap->sites.at[order.at[i]];
        hl_value cells[HL_COUNT(fields)] = {
            hl_text(site->function), hl_text_or_null(site->file),
            site->line ? hl_count(site->line) : HL_NULL,
            work->history->moments.len ? hl_bool(marks[order.at[i]] == GROWS) : HL_NULL};
        put_figures(work, site->figures, fields + OTHER_FIELDS);
        for (size_t k = OTHER_FIELDS; k < count; k++)
            cells[k] = fields[k].value;
        hl_table_add_row(table, cells);
    }
}

static void list_totals(const summary *work, const double *bytes)
{
    const hl_heap_history *history = work->history;
    hl_field fields[2 + 2 * HL_HEAP_FIGURES] = {
        {"peak_time_us",
         history->moments.len ? hl_us_of_ns(history->moments.at[history->peak].ns) : HL_NULL},
        {"peak_resident_bytes",
         history->peak_resident_bytes ? hl_count(history->peak_resident_bytes) : HL_NULL}};
    size_t count = 2 + put_figures(work, work->heap->totals, fields + 2);
    hl_document_field(work->document, "heap", hl_object(work->document, fields, count));
    hl_table *table = hl_add_table(work->document, "heap_over_time");
    for (size_t i = 0; i < history->moments.len; i++) {
        hl_heap_moment moment = history->moments.at[i];
        HL_ADD_ROW(
            table, {"time_us", hl_us_of_ns(moment.ns)}, {"live_bytes", hl_real(bytes[i])},
            {"resident_bytes", moment.resident_bytes ? hl_count(moment.resident_bytes) : HL_NULL});
    }
}

static summary start_summary(hl_document *document, const hl_heap_sites *heap)
{
    summary work = {document, heap, &heap->profile->heap};
    for (hl_heap_figure i = 0; i < HL_HEAP_FIGURES; i++)
        work.is_sampled |= has_error(heap->totals[i]);
    return work;
}

void hl_show_heap_sites(hl_document *document, const hl_heap_sites *heap, hl_heap_figure figure,
                        size_t most)
{
    summary work = start_summary(document, heap);
    const char *title =
        heap->runs > 1 ? "By allocation site, in the mean of the runs" : "By allocation site";
    add_section(&work, (section){title, figure, "Total", figure, .most = most});
    say_wrappers(&work);
}

void hl_list_heap_sites(hl_document *document, const hl_heap_sites *heap)
{
    summary work = start_summary(document, heap);
    HL_AUTOFREE hl_heap_growths growths = hl_heap_find_growth(heap);
    list_sites(&work, &growths);
}

bool hl_summarise_heap(hl_document *document, const hl_subject *subject,
                       const hl_view_options *options, hl_error *err)
{
    const hl_profile *profile = subject->capture->profile;
    hl_heap_sites heap;
    if (!hl_heap_sites_build(profile, options, &heap, err)) {
        hl_heap_sites_free(&heap);
        return false;
    }
    summary work = start_summary(document, &heap);
    HL_AUTOFREE double *bytes = hl_heap_live_bytes(&heap, NULL, 0);
    HL_AUTOFREE hl_heap_growths growths = hl_heap_find_growth(&heap);
    say_totals(&work, subject);
    add_sparkline(&work, bytes);
    say_resident(&work);
    add_sections(&work, &growths);
    say_wrappers(&work);
    list_totals(&work, bytes);
    list_sites(&work, &growths);
    hl_heap_sites_free(&heap);
    return true;
}

void hl_add_heap_steps(hl_document *document, const hl_subject *subject)
{
    const char *files = subject->files.ptr;
    const hl_profile *profile = subject->capture->profile;
    /* The peak if it is known, then what is live, then what was allocated. */
    static const hl_heap_figure wanted[] = {HL_HEAP_ALLOCATED, HL_HEAP_AT_END, HL_HEAP_AT_PEAK};
    hl_str metric = HL_S("NAME");
    for (size_t i = 0; i < HL_COUNT(wanted); i++)
        for (uint32_t id = 0; id < profile->metrics.len; id++)
            if (hl_heap_figure_of_metric(profile, id) == wanted[i])
                metric = hl_str_before(hl_profile_text(profile, profile->metrics.at[id].name),
                                       HL_S("/"));
    hl_say_heading(document, "Next");
    hl_say_command(document, "hotlap report %s -o report.html", files);
    hl_say_command(document, "hotlap flame %s --metric %.*s -o flame.svg", files,
                   HL_STR_ARG(metric));
    hl_say_command(document, "hotlap top %s --metric %.*s --tree", files, HL_STR_ARG(metric));
}
