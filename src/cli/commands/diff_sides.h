/* diff_sides.h: the files of a comparison, each read into a capture of its own, since how they
 * differ is the noise. */
#ifndef HL_CLI_DIFF_SIDES_H
#define HL_CLI_DIFF_SIDES_H

#include "analyze/diff/diff.h"
#include "analyze/gate/gate.h"
#include "cli/job.h"

typedef struct {
    hl_diff_input *inputs; /* The base's, then the new side's. */
    size_t count, base_count;
    hl_capture *captures; /* One for each of the job's files; empty if that was left out. */
} hl_diff_sides;

/* Reads the files of a prepared job, whose first `base_operands` operands are the base. With
 * SIZE_MAX the user has not said: two operands are then a side each, and so are the two files of
 * a lone folder or list. Release `out` whatever happens. */
bool hl_diff_sides_read(const hl_job *job, const hl_needs *needs, size_t base_operands,
                        hl_diff_sides *out, hl_error *err);

/* Adds each capture's failed runs and damage, and the results that were left out as unreadable. */
void hl_diff_sides_add_checks(const hl_diff_sides *sides, const hl_job *job, hl_gate *gate);

void hl_diff_sides_free(hl_diff_sides *sides, const hl_job *job);

#endif
