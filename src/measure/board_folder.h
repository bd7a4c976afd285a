/* board_folder.h: the three files that a board keeps in its folder. */
#ifndef HL_BOARD_FOLDER_H
#define HL_BOARD_FOLDER_H

#include "analyze/runs/board/board.h"
#include "write/document/document.h"

enum { HL_BOARD_SUMMARY, HL_BOARD_MARKDOWN, HL_BOARD_HISTORY, HL_BOARD_FILES };
extern const char *const hl_board_file_names[HL_BOARD_FILES];

/* Replaces the first two, keeping any that is not an earlier state of this board, and adds to the
 * third. `document` gets the content of the second. */
bool hl_board_save(const hl_board *board, const char *folder, const hl_observer *observer,
                   hl_document *document, hl_error *err);

#endif
