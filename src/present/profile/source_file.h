/* source_file.h: finding the source file that a profile names, and its lines as they are listed. */
#ifndef HL_SOURCE_FILE_H
#define HL_SOURCE_FILE_H

#include "analyze/profile/source_lines.h"

/* All zero is closed. */
typedef struct {
    const char *path; /* Where it was found; null if it was not. */
    hl_str bytes;
    hl_text_lines lines;
} hl_source_file;

/* Searches `folder`, unless that is null, before the place that `path` names. */
hl_source_file hl_source_file_open(hl_arena *arena, const char *folder, hl_str path);
void hl_source_file_close(hl_source_file *file);

/* Why the file's text may not be that of the part's lines; empty if there is no reason. */
hl_str hl_source_file_doubt(hl_arena *arena, const hl_source_file *file, const hl_view *view,
                            const hl_source_part *part);

/* Without blanks at its end, and cut if it is very long. Empty if the file has no such line. */
hl_str hl_source_file_line(const hl_source_file *file, uint32_t number);

#endif
