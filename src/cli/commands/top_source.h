/* top_source.h: `top --source`, which lists a function with each line's share. */
#ifndef HL_TOP_SOURCE_H
#define HL_TOP_SOURCE_H

#include "cli/job.h"

/* The job has been started. `folder` is where else to look for source files, or null. */
bool hl_top_source(hl_job *job, const char *function, const char *folder, hl_document *document,
                   hl_error *err);

#endif
