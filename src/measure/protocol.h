/* protocol.h: the lines by which a workload reports. docs/reference/suites.md defines them. */
#ifndef HL_PROTOCOL_H
#define HL_PROTOCOL_H

#include "base/base.h"

typedef struct {
    double first_s;    /* NaN until it is told. */
    double operations; /* The last count that was told, or NaN. */
    bool is_news;      /* Set with each count, for the owner to clear. */
    hl_buf check;
    hl_error fault; /* The first line that broke the protocol. */
    hl_buf line;    /* The start of one that has not ended yet. */
} hl_protocol;

hl_protocol hl_protocol_begin(void);

/* Takes the next bytes of the output, which came at `time_s`. None stand for its end. How the
 * output is divided changes only the times. */
void hl_protocol_hear(hl_protocol *protocol, hl_str bytes, double time_s);

void hl_protocol_free(hl_protocol *protocol);

#endif
