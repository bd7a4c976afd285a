/* subject.h: the capture that a summary is about. */
#ifndef HL_SUBJECT_H
#define HL_SUBJECT_H

#include "base/observer.h"
#include "model/capture.h"

typedef struct {
    const hl_capture *capture;
    hl_str title;
    hl_str files; /* As words of a command line. */
    const hl_observer *observer;
} hl_subject;

#endif
