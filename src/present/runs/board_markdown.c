#include <math.h>
#include <stdarg.h>

#include "base/number.h"
#include "base/sort.h"
#include "io/escape.h"
#include "present/runs/board.h"

enum { WORST_SHOWN = 5, FAILURES_SHOWN = 12, LONGEST_RUN = 16 };

/* False for all that hl_escape_markdown may change, which includes "GH-1" and "/pull/1". */
static inline bool is_simple_at(hl_str text, size_t at)
{
    char c = text.ptr[at];
    return hl_is_alpha(c) || (c >= '-' && c <= ':' && c != '/' &&
                              !(c == '-' && at && (text.ptr[at - 1] | 0x20) == 'h'));
}

static void add_name(hl_buf *out, hl_str text)
{
    if (!text.len)
        hl_buf_add_byte(out, '-');
    size_t simple = 0;
    while (simple < text.len && is_simple_at(text, simple))
        simple++;
    if (simple == text.len) {
        hl_buf_add(out, text);
        return;
    }
    /* A line break would end the row or item. */
    for (size_t start = 0, at = 0; start < text.len; at++) {
        if (at < text.len && text.ptr[at] != '\n' && text.ptr[at] != '\r')
            continue;
        hl_escape_markdown(out, hl_str_slice(text, start, at));
        if (at < text.len)
            hl_buf_add_byte(out, ' ');
        start = at + 1;
    }
}

/* In `format`, $ takes an hl_str, and # and a digit take a double with so many places. */
static void say(hl_buf *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    for (const char *at = format; *at; at++) {
        char *to = hl_buf_reserve(out, LONGEST_RUN);
        size_t plain = 0;
        for (; plain < LONGEST_RUN && at[1] && *at != '$' && *at != '#'; plain++)
            to[plain] = *at++;
        out->len += plain;
        if (*at == '$') {
            add_name(out, va_arg(args, hl_str));
        } else if (*at == '#' && hl_is_digit(at[1])) {
            double value = va_arg(args, double);
            unsigned places = (unsigned)(*++at - '0');
            if (isfinite(value))
                hl_format_places(out, value, places);
            else
                hl_buf_add_byte(out, '-');
        } else {
            hl_buf_add_byte(out, *at);
        }
    }
    va_end(args);
}

void hl_format_board_status(hl_buf *out, const hl_board_row *row)
{
    if (!row->checks_agree)
        hl_buf_add_text(out, row->failure_count ? "CHECKSUM, " : "CHECKSUM");
    if (row->failure_count)
        hl_buf_printf(out, "FAIL %u", row->failure_count);
    else if (row->checks_agree)
        hl_buf_add(out, HL_S("yes"));
}

static void add_range(hl_buf *out, double low, double high)
{
    say(out, isnan(low) ? "-" : "#2..#2", low, high);
}

static void add_row(hl_buf *out, const hl_board_row *row)
{
    const hl_score *subject = row->subject;
    const hl_score *baseline = row->baselines[0];
    say(out, "| $ | $ | **#2** | ", row->workload, row->unit, row->ratios[0].value);
    add_range(out, row->spreads[0][0], row->spreads[0][1]);
    say(out, " | #2 | #3 | #3 | #2 / #2 / #2 | #0 / #0 | #0 / #0 | #1 | #0 / #0 | ",
        row->ratios[1].value, hl_score_median_of(subject, HL_SCORE_COST),
        hl_score_median_of(baseline, HL_SCORE_COST),
        hl_score_median_of(subject, HL_SCORE_COLD_FIRST),
        hl_score_median_of(subject, HL_SCORE_WARM_FIRST),
        hl_score_median_of(baseline, HL_SCORE_FIRST),
        hl_score_median_of(subject, HL_SCORE_TTFP_COLD),
        hl_score_median_of(subject, HL_SCORE_TTFP_WARM),
        hl_score_median_of(subject, HL_SCORE_TTI_COLD),
        hl_score_median_of(subject, HL_SCORE_TTI_WARM),
        hl_score_median_of(subject, HL_SCORE_CTI_COLD), hl_score_median_of(subject, HL_SCORE_RSS),
        hl_score_median_of(baseline, HL_SCORE_RSS));
    hl_format_board_status(out, row);
    hl_buf_add(out, HL_S(" |\n"));
}

static size_t count_rows(const hl_board_arch *arch, bool startup)
{
    size_t count = 0;
    for (size_t i = 0; i < arch->row_count; i++)
        count += arch->rows[i]->is_startup == startup;
    return count;
}

static void add_table(hl_buf *out, const hl_board *board, const hl_board_arch *arch, bool startup)
{
    const hl_contest *contest = &board->contest;
    say(out,
        "\n| workload | unit | × $ | spread | × $ | $ $ | $ $ | first s | to peak s | to idle s | "
        "CPU to idle s | memory MB | ok |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|\n",
        contest->baselines[0], contest->baselines[1].len ? contest->baselines[1] : HL_S("second"),
        contest->subject, board->metric_unit, contest->baselines[0], board->metric_unit);
    for (size_t i = 0; i < arch->row_count; i++)
        if (hl_board_row_at(arch, i)->is_startup == startup)
            add_row(out, arch->rows[i]);
}

static void add_mean(hl_buf *out, hl_ratio mean, hl_str baseline)
{
    say(out, "**#3** × $", mean.value, baseline);
    if (!isnan(mean.low))
        say(out, " (95% interval #3..#3)", mean.low, mean.high);
}

/* Names the workloads of the table that a mean is not of. */
static void add_unrated(hl_buf *out, const hl_board *board, const hl_board_arch *arch,
                        size_t baseline)
{
    size_t count = 0;
    for (size_t i = 0; i < arch->row_count && !isnan(arch->means[baseline].value); i++) {
        const hl_board_row *row = arch->rows[i];
        if (row->is_startup || hl_board_row_is_rated(row, baseline) || count++ >= WORST_SHOWN)
            continue;
        if (count == 1)
            say(out, " The mean against $ leaves out what has no ratio above 0:",
                board->contest.baselines[baseline]);
        say(out, count > 1 ? ", $" : " $", row->workload);
    }
    if (count > WORST_SHOWN)
        hl_buf_printf(out, " and %zu more", count - WORST_SHOWN);
    if (count)
        hl_buf_add_byte(out, '.');
}

static void add_heading(hl_buf *out, const hl_board *board, const hl_board_arch *arch)
{
    say(out, arch->host.len ? "\n## $, on $" : "\n## $", arch->name, arch->host);
    say(out, "\n\nIn the geometric mean, $ costs ", board->contest.subject);
    add_mean(out, arch->means[0], board->contest.baselines[0]);
    if (board->contest.baselines[1].len) {
        hl_buf_add_text(out, " and ");
        add_mean(out, arch->means[1], board->contest.baselines[1]);
    }
    hl_buf_printf(out, ". Within %g%%: %zu of %zu.", 100 * board->margin, arch->within,
                  arch->rated);
    size_t shown = 0;
    for (size_t i = 0; i < arch->row_count && shown < WORST_SHOWN; i++)
        if (hl_board_row_is_rated(arch->rows[i], 0))
            say(out, shown++ ? ", $ #2" : " Worst: $ #2", arch->rows[i]->workload,
                arch->rows[i]->ratios[0].value);
    hl_buf_add_text(out, shown ? "." : "");
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        add_unrated(out, board, arch, i);
    hl_buf_add_byte(out, '\n');
}

static void add_intervals(hl_buf *out, const hl_board *board, const hl_board_arch *arch)
{
    size_t shown = 0;
    for (size_t i = 0; i < arch->row_count; i++) {
        hl_ratio ratio = hl_board_row_at(arch, i)->ratios[0];
        if (isnan(ratio.low))
            continue;
        if (shown++ == 0)
            say(out, "\n95% intervals of × $: ", board->contest.baselines[0]);
        say(out, shown > 1 ? ", $ #2..#2" : "$ #2..#2", arch->rows[i]->workload, ratio.low,
            ratio.high);
    }
    if (shown)
        hl_buf_add_text(out, ".\n");
}

static int by_tree(const void *context, uint32_t a, uint32_t b)
{
    const hl_board_arch *arch = context;
    return hl_str_compare(arch->rows[a]->tree, arch->rows[b]->tree);
}

static void add_other_trees(hl_buf *out, const hl_board *board, const hl_board_arch *arch)
{
    hl_ids others = {0};
    for (uint32_t i = 0; i < arch->row_count; i++)
        if (!hl_str_eq(arch->rows[i]->tree, board->tree))
            HL_PUSH(others, i);
    if (others.len == 0)
        return;
    hl_sort_ids(others.at, others.len, by_tree, arch);
    hl_buf_add_text(out, "\nMeasured on other trees:\n");
    for (size_t i = 0; i < others.len; i++) {
        const hl_board_row *row = arch->rows[others.at[i]];
        if (i == 0 || by_tree(arch, others.at[i - 1], others.at[i]))
            say(out, "\n- $: $", row->tree, row->workload);
        else
            say(out, ", $", row->workload);
    }
    hl_buf_add_byte(out, '\n');
    free(others.at);
}

static void add_noisy(hl_buf *out, const hl_board_arch *arch)
{
    size_t shown = 0;
    for (size_t i = 0; i < arch->row_count; i++) {
        if (!(arch->rows[i]->other_range > HL_NOISY_CORES))
            continue;
        if (shown++ == 0)
            say(out,
                "\nNoisy, since the other load on the machine ranged over more than #1 cores: ",
                HL_NOISY_CORES);
        say(out, shown > 1 ? ", $" : "$", arch->rows[i]->workload);
    }
    if (shown)
        hl_buf_add_text(out, ".\n");
}

static void add_failures(hl_buf *out, const hl_board_arch *arch)
{
    size_t count = 0;
    for (size_t i = 0; i < arch->row_count; i++) {
        const hl_board_row *row = arch->rows[i];
        for (size_t k = 0; k < row->failure_count; k++, count++)
            if (count < FAILURES_SHOWN)
                say(out, count ? "- $: $\n" : "\nFailures:\n\n- $: $\n", row->workload,
                    row->failures[k]);
    }
    if (count > FAILURES_SHOWN)
        hl_buf_printf(out, "- and %zu more, which summary.json lists\n", count - FAILURES_SHOWN);
}

static void add_doubts(hl_buf *out, const hl_doubts *doubts)
{
    for (size_t i = 0; i < doubts->list.len; i++) {
        const hl_doubt *doubt = &doubts->list.at[i].doubt;
        hl_buf_add_text(out, i ? "" : "\n## Before you trust this\n\n");
        say(out, doubt->cure.len ? "- $: $; $\n" : "- $: $\n", hl_str_basename(doubt->file),
            doubt->problem, doubt->cure);
    }
}

static void add_method(hl_buf *out, const hl_board *board)
{
    hl_str subject = board->contest.subject;
    hl_str baseline = board->contest.baselines[0];
    say(out,
        "\n## Method\n\nFigures are medians of the launches that worked. Settle time: $ s. The "
        "cost "
        "is $ in $ for one `unit`. Above 1, a ratio means that $ is worse.\n\n",
        board->settle, board->metric, board->metric_unit, subject);
    say(out,
        "- spread: the lowest and highest ratio of any two launches. The intervals come from "
        "Student's t on the launches' logarithms.\n"
        "- first: time to the first frame, for $ cold / $ warm / $.\n"
        "- to peak: time until the cost is within 5% of its settled level, cold / warm.\n"
        "- to idle: time until the background threads go quiet, cold / warm. CPU to idle: what a "
        "cold launch has used by then.\n"
        "- memory: resident, for $ / $.\n"
        "- ok: CHECKSUM if the variants' outputs differ, and FAIL with the count of failed "
        "launches.\n",
        subject, subject, baseline, subject, baseline);
}

void hl_write_board_markdown(const hl_board *board, hl_buf *out)
{
    say(out, board->commit.len || board->commercial.len ? "# Scoreboard of $" : "# Scoreboard",
        board->tree);
    say(out, ", $\n", board->date);
    for (size_t i = 0; i < board->arches.len; i++) {
        const hl_board_arch *arch = &board->arches.at[i];
        add_heading(out, board, arch);
        add_table(out, board, arch, false);
        if (count_rows(arch, true)) {
            hl_buf_add_text(out, "\nIdling after start-up, in CPU ms for each second. These are "
                                 "outside the geometric means.\n");
            add_table(out, board, arch, true);
        }
        add_intervals(out, board, arch);
        add_other_trees(out, board, arch);
        add_noisy(out, arch);
        add_failures(out, arch);
    }
    add_doubts(out, &board->doubts);
    add_method(out, board);
}
