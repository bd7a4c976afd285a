/* units.h: a metric's unit as the model spells it ("ns"), and as pprof and speedscope do
 * ("nanoseconds"). A unit that has only one spelling is returned as it is. */
#ifndef HL_UNITS_H
#define HL_UNITS_H

#include "base/str.h"

hl_str hl_unit_shortened(hl_str word);
hl_str hl_unit_spelt_out(hl_str unit);

/* The unit of time that is a thousandth of this one; empty if there is none. */
hl_str hl_unit_finer(hl_str unit);

/* 0 for a unit that is not one of time. */
int64_t hl_unit_nanoseconds(hl_str unit);

/* A metric's name less the "/nanoseconds" that a pprof sample type ends in. */
hl_str hl_metric_without_unit(hl_str name, hl_str unit);

/* Whether it counts what a program asks for, such as allocations or calls, on which the speed of
 * the machine has no bearing. */
bool hl_metric_is_steady(hl_str name, hl_str unit);

#endif
