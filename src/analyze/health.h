/* health.h: what makes a profile untrustworthy, and what the user can do about it. */
#ifndef HL_HEALTH_H
#define HL_HEALTH_H

#include "analyze/view.h"
#include "model/capture.h"

typedef struct {
    const char *kind; /* A fixed word, for programs. */
    double share;     /* Of the weight that it affects; NaN if that is not known. */
    hl_str problem, cure;
} hl_finding;

typedef HL_VEC(hl_finding) hl_findings;

/* `view` is of the capture's profile by function, with no frames hidden or collapsed. The texts
 * live in `arena`. */
hl_findings hl_check_health(hl_arena *arena, const hl_capture *capture, const hl_view *view);

#endif
