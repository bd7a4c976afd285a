/* adoption_report.h: an adoption as steps in the terms of the project's build system, and for
 * programs as variables. */
#ifndef HL_ADOPTION_REPORT_H
#define HL_ADOPTION_REPORT_H

#include "pgo/adoption.h"
#include "write/document/document.h"

void hl_report_adoption(hl_document *document, const hl_adoption *adoption);

/* Adds the commands that keep the file or folder `path` with the project's sources, as `name`. */
void hl_say_copy(hl_document *document, const hl_adoption *adoption, const char *path,
                 const char *name);

#endif
