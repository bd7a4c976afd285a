/* moved_lines.h: matches the source lines of two builds, although an edit moves all those below
 * it. */
#ifndef HL_MOVED_LINES_H
#define HL_MOVED_LINES_H

#include "model/profile/profile.h"

/* Gives the frames of `base` the line numbers that their text
 * has in the sources of `new`. A line that was deleted keeps its number, and its file's name gets
 * "base:" in front. Files that git cannot compare, or that have one path in both, stay as they are.
 */
void hl_follow_moved_lines(hl_profile *base, const hl_profile *new);

#endif
