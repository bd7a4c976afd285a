/* gate.h: what the commands with --fail-above share. */
#ifndef HL_CLI_GATE_H
#define HL_CLI_GATE_H

#include "analyze/gate/gate.h"
#include "cli/command.h"

/* For an hl_gate_options at the group's offset, whose limit is NaN by default. */
extern const hl_flag hl_gate_flags[];

bool hl_gate_check_usage(const hl_gate_options *options, hl_error *err);

/* Adds the files of folders and lists that were not `used`, if they look like lost results. */
void hl_gate_add_unread_files(hl_gate *gate, const hl_inputs *inputs, const bool *used);

/* Puts the result at the top of the job's page, which has begun. */
void hl_gate_add_to_page(const hl_gate *gate, hl_job *job);

/* Call it once the output is complete. Fails if the gate tripped, or is undecided and the user
 * asked to fail on that; otherwise it warns of an undecided one. */
bool hl_gate_conclude(const hl_gate *gate, hl_console *console, hl_error *err);

#endif
