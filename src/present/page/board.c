/* The block "board", as web/report/board.js reads it. */
#include "present/runs/board.h"

#include "present/page/page.h"

static void add_ratio(hl_pack *pack, const char *key, hl_ratio ratio)
{
    hl_pack_open(pack, key, '[');
    hl_pack_value(pack, NULL, hl_real(ratio.value));
    hl_pack_value(pack, NULL, hl_real(ratio.low));
    hl_pack_value(pack, NULL, hl_real(ratio.high));
    hl_pack_close(pack, ']');
}

static void add_ratios(hl_pack *pack, const char *key, const hl_ratio *ratios)
{
    hl_pack_open(pack, key, '[');
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        add_ratio(pack, NULL, ratios[i]);
    hl_pack_close(pack, ']');
}

static void add_notes(hl_pack *pack, const hl_board *board, const hl_board_row *row)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_pack_open(pack, "notes", '[');
    for (size_t i = 0; i < row->failure_count; i++)
        hl_pack_text(pack, NULL, row->failures[i]);
    if (row->other_range > HL_NOISY_CORES)
        hl_pack_text(pack, NULL,
                     hl_str_printf(&arena, "the other load on the machine ranged over %g cores",
                                   row->other_range));
    if (!hl_str_eq(row->tree.name, board->tree.name))
        hl_pack_text(pack, NULL,
                     hl_str_printf(&arena, "measured at %.*s", HL_STR_ARG(row->tree.name)));
    hl_pack_close(pack, ']');
}

static void add_row(hl_pack *pack, const hl_board *board, const hl_board_row *row)
{
    HL_AUTO(hl_buf) status = {0};
    hl_format_board_status(&status, row);
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "workload", row->workload);
    hl_pack_text(pack, "unit", row->unit);
    add_ratios(pack, "ratios", row->ratios);
    add_ratio(pack, "memory", row->memory);
    hl_pack_value(pack, "subject", hl_real(hl_score_cost(row->subject)));
    hl_pack_value(pack, "baseline", hl_real(hl_score_cost(row->baselines[0])));
    hl_pack_text(pack, "status", hl_buf_str(&status));
    hl_pack_text(pack, "verdict", hl_str_of(hl_verdict_name(row->verdict)));
    hl_pack_value(pack, "startup", hl_bool(row->is_startup));
    add_notes(pack, board, row);
    hl_pack_close(pack, '}');
}

static void add_arch(hl_pack *pack, const hl_board *board, const hl_board_arch *arch)
{
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "name", arch->name);
    hl_pack_text(pack, "host", arch->host);
    add_ratios(pack, "means", arch->means);
    hl_pack_value(pack, "rated", hl_count(arch->rated));
    hl_pack_value(pack, "within", hl_count(arch->within));
    hl_pack_open(pack, "rows", '[');
    for (size_t i = 0; i < arch->row_count; i++)
        add_row(pack, board, &arch->rows[i]);
    hl_pack_close(pack, ']');
    hl_pack_close(pack, '}');
}

void hl_html_add_board(hl_sink *sink, const hl_board *board)
{
    hl_pack pack = {0};
    hl_pack_text(&pack, "subject", board->sides.subject);
    hl_pack_open(&pack, "baselines", '[');
    for (size_t i = 0; i < HL_MOST_BASELINES && board->sides.baselines[i].len; i++)
        hl_pack_text(&pack, NULL, board->sides.baselines[i]);
    hl_pack_close(&pack, ']');
    hl_pack_text(&pack, "metric", board->metric);
    hl_pack_text(&pack, "unit", board->metric_unit);
    hl_pack_value(&pack, "margin", hl_real(board->margin));
    hl_pack_text(&pack, "tree", board->tree.commercial.len ? board->tree.name : board->tree.commit);
    hl_pack_text(&pack, "date", board->date);
    hl_pack_open(&pack, "arches", '[');
    for (size_t i = 0; i < board->arches.len; i++)
        add_arch(&pack, board, &board->arches.at[i]);
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "board", &pack);
}
