/* board.h: a scoreboard as summary.json, as scoreboard.md and as a table of rows. */
#ifndef HL_WRITE_BOARD_H
#define HL_WRITE_BOARD_H

#include "analyze/runs/board/board.h"
#include "io/sink.h"
#include "write/document/document.h"

#define HL_BOARD_VERSION 1

/* Stops early once a write has failed. */
void hl_write_board_json(const hl_board *board, size_t threads, hl_sink *sink);
/* Whether `summary`, an earlier summary.json, is of the board's contest and metric, and has no
 * architecture or workload that the board lacks. */
bool hl_board_updates(const hl_board *board, hl_str summary);
void hl_write_board_markdown(const hl_board *board, hl_buf *out);

/* "yes", "CHECKSUM", "FAIL 2" or "CHECKSUM, FAIL 2". */
void hl_format_board_status(hl_buf *out, const hl_board_row *row);

/* A row for each workload and variant of the first architecture. */
void hl_summarise_board(const hl_board *board, hl_document *document);
/* A row for each workload, for programs. */
void hl_tabulate_board(const hl_board *board, hl_document *document);

#endif
