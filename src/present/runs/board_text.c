/* A board as single tables: the one that ends `bench --suite`, and that of `board --csv`. */
#include <math.h>

#include "io/escape.h"
#include "present/runs/board.h"

static hl_value ratio_text(hl_document *document, const hl_board *board, const hl_board_row *row)
{
    hl_ratio ratio = row->ratios[0];
    const char *baseline = board->sides.baselines[0].ptr;
    if (isnan(ratio.value))
        return HL_NULL;
    return hl_text(isnan(ratio.low)
                       ? hl_str_printf(&document->arena, "%.2f × %s", ratio.value, baseline)
                       : hl_str_printf(&document->arena, "%.2f × %s (%.2f to %.2f)", ratio.value,
                                       baseline, ratio.low, ratio.high));
}

static void summarise_board(const hl_board *board, hl_document *document)
{
    static const hl_column columns[] = {
        {"wl", "workload"},
        {"variant", "variant"},
        {"n", "launches", HL_AS_NUMBER},
        {"cpu_ms"},
        {NULL, "CPU time", HL_AS_SECONDS},
        {"unit", "per"},
        {"first_s", "first answer", HL_AS_SECONDS},
        {"rss_mb"},
        {NULL, "memory", HL_AS_BYTES},
        {"ratio"},
        {NULL, "ratio (95% interval)"},
    };
    const hl_board_arch *arch = &board->arches.at[0];
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    HL_EACH_OF (const hl_board_row, row, arch->rows, arch->row_count) {
        HL_EACH_OF (const hl_score, score, row->scores, row->score_count) {
            bool rated = score == row->subject;
            double cost = score->cost;
            double rss_mb = score->medians[HL_LAUNCH_RSS][HL_ANY_MODE];
            hl_table_add_row(
                table, (hl_value[]){hl_text(row->workload), hl_text(score->variant),
                                    hl_count(score->count), hl_real(cost), hl_real(cost / 1000),
                                    hl_text_or_null(row->unit),
                                    hl_real(score->medians[HL_LAUNCH_FIRST][HL_ANY_MODE]),
                                    hl_real(hl_round_places(rss_mb, 1)), hl_real(rss_mb * 1e6),
                                    rated ? hl_real(row->ratios[0].value) : HL_NULL,
                                    rated ? ratio_text(document, board, row) : HL_NULL});
        }
    }
    for (size_t i = 0; i < arch->row_count; i++)
        if (!arch->rows[i].checks_agree)
            hl_say(document,
                   "The checksums of %s differ. Check that its variants do the same work before "
                   "you trust its ratio.",
                   arch->rows[i].workload.ptr);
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

void hl_tabulate_board(const hl_board *board, hl_document *document)
{
    static const hl_column columns[] = {
        {"arch"},   {"wl"},          {"unit"},         {"x_cpu"}, {"x_cpu_low"}, {"x_cpu_high"},
        {"x_ship"}, {"subject_cpu"}, {"baseline_cpu"}, {"x_rss"}, {"status"},    {"verdict"},
    };
    hl_table *table = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    HL_AUTO(hl_buf) status = {0};
    HL_EACH (const hl_board_arch, arch, board->arches) {
        HL_EACH_OF (const hl_board_row, row, arch->rows, arch->row_count) {
            status.len = 0;
            hl_format_board_status(&status, row);
            hl_table_add_row(table,
                             (hl_value[]){hl_text(arch->name), hl_text(row->workload),
                                          hl_text_or_null(row->unit), hl_real(row->ratios[0].value),
                                          hl_real(row->ratios[0].low), hl_real(row->ratios[0].high),
                                          hl_real(row->ratios[1].value),
                                          hl_real(hl_score_cost(row->subject)),
                                          hl_real(hl_score_cost(row->baselines[0])),
                                          hl_real(row->memory.value), hl_text(hl_buf_str(&status)),
                                          hl_text_of(hl_verdict_name(row->verdict))});
        }
    }
}

void hl_report_suite(hl_document *document, const hl_board *board, const char *output,
                     size_t planned, size_t recorded, size_t worked)
{
    hl_document_field(document, "output", hl_text(hl_str_of(output)));
    hl_document_field(document, "launches", hl_count(recorded));
    hl_document_field(document, "failed", hl_count(recorded - worked));
    hl_say_heading(document, "%s: %zu of %zu launches worked", output, worked, planned);
    if (board->arches.len)
        summarise_board(board, document);
    HL_AUTO(hl_buf) word = {0};
    hl_escape_shell(&word, hl_str_of(output));
    hl_say(document, "For the scoreboard and its history:");
    hl_say_command(document, "hotlap board results here=%s", hl_buf_cstr(&word));
}
