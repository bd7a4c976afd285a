/* summary.h: the one screen that `show` gives for benchmark results. */
#ifndef HL_RUNS_SUMMARY_H
#define HL_RUNS_SUMMARY_H

#include "analyze/profile/view.h"
#include "present/subject.h"
#include "write/document/document.h"

bool hl_summarise_runs(hl_document *document, const hl_subject *subject,
                       const hl_view_options *options, hl_error *err);

#endif
