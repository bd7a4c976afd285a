/* gate_report.h: a judged gate in words. */
#ifndef HL_GATE_REPORT_H
#define HL_GATE_REPORT_H

#include "analyze/gate/gate.h"
#include "write/document/document.h"

/* Adds the keys `gate`, `fail_above` and `gate_checks`, a heading with the result, and its reasons.
 * Call it first, so that they come first. It adds nothing if the gate is not set. */
void hl_report_gate(hl_document *document, const hl_gate *gate);

/* For a comparison without a gate: items that name its failed runs, and the benchmarks that only
 * one side has. */
void hl_report_missing_results(hl_document *document, const hl_gate *gate);

/* The gravest reason for the result, as in "a is 50.0% worse, and --fail-above allows 5%". */
hl_str hl_describe_gate(hl_arena *arena, const hl_gate *gate);

#endif
