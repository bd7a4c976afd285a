/* diff_report.h: a comparison as a document: the verdict, the rows behind it, and what it rests
 * on. */
#ifndef HL_DIFF_REPORT_H
#define HL_DIFF_REPORT_H

#include "analyze/diff/diff.h"
#include "analyze/gate/gate.h"
#include "present/profile/flame_graph.h"
#include "write/document/document.h"

/* `gate` is judged. The caller reports one that is set; of any other, this names what is missing.
 */
void hl_report_diff(hl_document *document, const hl_diff *diff, const hl_gate *gate,
                    size_t most_rows);

/* As in "slower: +12.5% (95% interval +9.1% to +16.0%)". */
hl_str hl_describe_verdict(hl_arena *arena, const hl_diff *diff);
/* What a row is, as in "function". */
const char *hl_diff_row_noun(const hl_diff *diff);
/* As in "+12.5%". */
hl_str hl_describe_change(hl_arena *arena, double change);
/* As in "+12.5% (95% interval +9.1% to +16.0%)". */
const char *hl_describe_change_and_interval(hl_arena *arena, hl_change change);
/* A row's or a side's weight, as people see it. */
void hl_format_diff_weight(hl_buf *out, const hl_diff *diff, double weight);
hl_str hl_describe_diff_weight(hl_arena *arena, const hl_diff *diff, double weight, bool with_sign);
/* The end of a call path, which is what tells it from others. */
hl_str hl_shorten_path(hl_arena *arena, hl_str path, int most_frames);

/* Draws a flame graph. The comparison was made `with_tree`, and that tree's total is above zero. */
void hl_draw_diff_flame(const hl_diff *diff, hl_flame_options options, hl_sink *sink);

#endif
