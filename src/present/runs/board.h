/* board.h: a scoreboard as summary.json, as scoreboard.md and as a table of rows. */
#ifndef HL_PRESENT_BOARD_H
#define HL_PRESENT_BOARD_H

#include "analyze/runs/board/board.h"
#include "io/sink.h"
#include "write/document/document.h"

#define HL_BOARD_VERSION 1

/* Stops early once a write has failed. */
void hl_write_board_json(const hl_board *board, hl_sink *sink);
/* Whether `summary`, an earlier summary.json, has the board's subject, baselines and metric, and no
 * architecture or workload that the board lacks. */
bool hl_board_updates(const hl_board *board, hl_str summary);

/* The whole board, for scoreboard.md. */
void hl_describe_board(const hl_board *board, hl_document *document);

/* "yes", "CHECKSUM", "FAIL 2" or "CHECKSUM, FAIL 2". */
void hl_format_board_status(hl_buf *out, const hl_board_row *row);

/* What `bench --suite` ends with: how many launches went into `output`, and a row for each workload
 * and variant. */
void hl_report_suite(hl_document *document, const hl_board *board, const char *output,
                     size_t planned, size_t recorded, size_t worked);
/* A row for each workload, for programs. */
void hl_tabulate_board(const hl_board *board, hl_document *document);

#endif
