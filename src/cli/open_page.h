/* open_page.h: what --open does before and after a command. */
#ifndef HL_OPEN_PAGE_H
#define HL_OPEN_PAGE_H

#include "cli/job.h"

/* Makes the job's output a file that a browser can show: without -o, "hotlap" and `ending`. */
bool hl_choose_page(hl_job *job, const char *ending, hl_error *err);

/* Shows the job's output, if it was written. A browser that does not start is only warned of, since
 * the command's work is done. */
void hl_open_page(const hl_job *job);

#endif
