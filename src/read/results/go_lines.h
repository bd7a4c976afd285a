/* go_lines.h: the lines of `go test -bench`, as plain text or wrapped in the events of -json.
 *
 *     BenchmarkName-8 <tab> 1000 <tab> 612 ns/op <tab> 48 B/op
 *
 * Go prints the name, runs the benchmark, and then prints the rest. What the benchmark itself
 * prints can therefore stand before the name, and between the name and the figures. */
#ifndef HL_GO_LINES_H
#define HL_GO_LINES_H

#include "base/buf.h"
#include "base/intern.h"

/* Start with only `rest` set, to the file's text. */
typedef struct {
    hl_str rest;
    hl_str line;   /* Valid until the next is taken. */
    hl_str source; /* The line of the file that it ends in. */
    bool is_ended; /* By a newline. */

    /* An event holds any part of a line, and those of several packages can be interleaved. */
    hl_strings packages;
    HL_VEC(hl_buf) outputs; /* By package, what has not been taken. */
    uint32_t package;
    size_t taken; /* Of that package's output. */
    hl_buf scratch;
} hl_go_lines;

bool hl_go_lines_next(hl_go_lines *lines);
/* After the last line: whether it was a part of an event, or events left a line unfinished. */
bool hl_go_lines_stop_in_event(const hl_go_lines *lines);
void hl_go_lines_free(hl_go_lines *lines);

/* Takes a value and its unit. */
bool hl_go_take_figure(hl_str *rest, double *value, hl_str *unit);

/* Takes a benchmark's name, with any text before it. `is_sure` says that a tab follows, as it does
 * where Go printed the name. */
bool hl_go_take_name(hl_str *line, hl_str *name, bool *is_sure);

/* Whether the text is a count of iterations and figures, and if so those figures. With
 * `after_prints` other text may come first, and the result must look as Go prints it. */
bool hl_go_find_figures(hl_str text, bool after_prints, hl_str *figures);

#endif
