/* follow.h: shows a capture again whenever it has grown. */
#ifndef HL_FOLLOW_H
#define HL_FOLLOW_H

#include "cli/command.h"

/* Makes the job's answer from its capture. Notices go to the observer of the job's request. */
typedef bool hl_follow_view(hl_job *job, hl_error *err);

/* Takes the place of hl_job_start. Follows a file until a signal ends the program, and a pipe until
 * it closes. A capture that cannot be shown yet is waited for. */
bool hl_follow(hl_job *job, const hl_needs *needs, hl_follow_view *view, hl_error *err);

#endif
