/* ratios.h: a board's ratios and geometric means, with their intervals. */
#ifndef HL_BOARD_RATIOS_H
#define HL_BOARD_RATIOS_H

#include "analyze/runs/board/rows.h"

/* Sets the ratios of a row whose scores are known. */
void hl_row_rate(hl_row_maker *maker, hl_board_row *row);

/* Sets the means and counts from its rows, in any order. */
void hl_arch_rate(hl_board_arch *arch, const hl_board_row *rows, double margin);

#endif
