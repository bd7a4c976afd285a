/* losses.h: tells the user what an output format has no place for. */
#ifndef HL_LOSSES_H
#define HL_LOSSES_H

#include "analyze/profile/view.h"
#include "model/capture.h"

/* What a format can hold besides stacks and their weights. */
enum {
    HL_HOLDS_TIMELINE = 1 << 0,
    HL_HOLDS_COUNTS = 1 << 1, /* Of the samples behind a weight. */
    HL_HOLDS_THREADS = 1 << 2,
    HL_HOLDS_THREAD_IDS = 1 << 3,
    HL_HOLDS_LABELS = 1 << 4,
    HL_HOLDS_MODULES = 1 << 5,
    HL_HOLDS_FILES = 1 << 6,
    HL_HOLDS_LINES = 1 << 7,
    HL_HOLDS_SYMBOLS = 1 << 8, /* Names as they were read, and not as they are shown. */
    HL_HOLDS_PROFILE = HL_HOLDS_COUNTS | HL_HOLDS_THREADS | HL_HOLDS_THREAD_IDS | HL_HOLDS_LABELS |
                       HL_HOLDS_MODULES | HL_HOLDS_FILES | HL_HOLDS_LINES | HL_HOLDS_SYMBOLS,
};

/* One notice that lists what the capture has and the format does not hold. Metrics are not among
 * them: choosing one tells of the others. */
void hl_tell_losses(const hl_capture *capture, const hl_view_options *view, const char *format,
                    unsigned holds, const hl_observer *observer);

#endif
