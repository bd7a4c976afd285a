/* summary.h: the one screen that `show` gives for a profile. */
#ifndef HL_PROFILE_SUMMARY_H
#define HL_PROFILE_SUMMARY_H

#include "analyze/profile/view.h"
#include "present/subject.h"
#include "write/document/document.h"

/* `view` is the capture's profile under `options`. */
bool hl_summarise_profile(hl_document *document, const hl_subject *subject, const hl_view *view,
                          const hl_view_options *options, hl_error *err);

#endif
