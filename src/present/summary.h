/* summary.h: the one screen that `show` gives for a capture. */
#ifndef HL_SUMMARY_H
#define HL_SUMMARY_H

#include "analyze/trace/overview.h"
#include "model/capture.h"
#include "write/document/document.h"

/* The capture that a summary is about. */
typedef struct {
    const hl_capture *capture;
    hl_str title;
    hl_str files; /* As words of a command line. */
    const hl_observer *observer;
} hl_subject;

/* `view` is the capture's profile under `options`. */
bool hl_summarise_profile(hl_document *document, const hl_subject *subject, const hl_view *view,
                          const hl_view_options *options, hl_error *err);

/* `meter` is new, or has sifted the trace. */
bool hl_summarise_trace(hl_document *document, const hl_subject *subject,
                        const hl_span_scope *scope, hl_overview_meter *meter, hl_error *err);

bool hl_summarise_runs(hl_document *document, const hl_subject *subject,
                       const hl_view_options *options, hl_error *err);

#endif
