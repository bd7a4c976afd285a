/* other_formats.h: the formats that people bring and that hotlap does not read as a capture. It
 * refuses them by name, and says how to get something that it does read. */
#ifndef HL_OTHER_FORMATS_H
#define HL_OTHER_FORMATS_H

#include "read/format.h"

typedef struct {
    const char *what;      /* Completes "it is". */
    const char *signature; /* For hl_regex_finds. It must match from the start of a line. */
    const char *cure;
    /* A format whose syntax it shares, so that the reader's detection must ask this table. */
    const hl_format *passes_for;
    bool
        may_go_on; /* What hotlap reads can come later in such a file, so look through all of it. */
    bool is_of_harness;     /* A harness that prints this gives readable results after `cure`. */
    bool is_read_elsewhere; /* By the command of hotlap's that `cure` names. */
} hl_other_format;

/* The format of the file that starts with `head`, or null. A reader's detection gives its own
 * format as `detected`, to try only those that pass for it. */
const hl_other_format *hl_other_format_of(hl_str head, const hl_format *detected);

static inline bool hl_other_format_refuse(const hl_other_format *other, hl_error *err)
{
    return hl_fail(err, HL_ERR_INPUT, "it is %s%s; %s", other->what,
                   other->is_read_elsewhere ? "" : ", and hotlap does not read that", other->cure);
}

#endif
