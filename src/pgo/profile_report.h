/* profile_report.h: instrumentation profiles, and the training that made them, as documents. */
#ifndef HL_PROFILE_REPORT_H
#define HL_PROFILE_REPORT_H

#include "pgo/train.h"
#include "write/document/document.h"

/* A result without parts is one shard's, and gets the advice on how to merge. */
void hl_report_training(hl_document *document, const hl_training_plan *plan,
                        const hl_training_result *result);

typedef struct {
    size_t top; /* The most functions to list; 0 for all that were reached. */
    bool full_names;
    const char *tool; /* The llvm-profdata for raw profiles; null to look for one. */
    const hl_observer *observer;
} hl_profile_view;

/* One profile with the workloads that it records; two compared; or more, as the parts of a sum. */
bool hl_report_profiles(hl_document *document, const char *const *paths, size_t count,
                        const hl_profile_view *view, hl_error *err);

#endif
