/* doctor.h: which of the optional tools and permissions this machine has. */
#ifndef HL_DOCTOR_H
#define HL_DOCTOR_H

#include "base/base.h"

typedef struct {
    const char *name;
    const char *purpose;
    bool present;
    hl_str detail; /* What was found, or how to get it. */
} hl_finding;

typedef HL_VEC(hl_finding) hl_findings;

/* It runs no other program. The caller frees `at`, and the texts live in `arena`. */
hl_findings hl_examine_machine(hl_arena *arena);

#endif
