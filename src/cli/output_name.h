/* output_name.h: refuses names that would mislead or destroy: an ending that promises another
 * format, the name of another output, or a file of the command that is measured. */
#ifndef HL_OUTPUT_NAME_H
#define HL_OUTPUT_NAME_H

#include "base/base.h"

enum {
    HL_WRITES_TABLE = 1 << 0,
    HL_WRITES_PAGE = 1 << 1,
    HL_WRITES_SVG = 1 << 2,
    HL_WRITES_FOLDED = 1 << 3,
    HL_WRITES_PPROF = 1 << 4,
    HL_WRITES_OTHER = 1 << 5,
    HL_WRITES_DOCUMENT = HL_WRITES_TABLE | HL_WRITES_PAGE,
    HL_WRITES_ANYTHING = (1 << 6) - 1,
};

/* A null path passes, and so does an ending that promises nothing. */
bool hl_check_output_name(const char *path, unsigned writes, hl_error *err);

/* Null paths pass in both of these. */
bool hl_check_outputs_differ(const char *const *paths, size_t count, hl_error *err);
/* Fails if a file that the shell command `line` names is among `paths`. */
bool hl_check_outputs_spare(const char *line, const char *const *paths, size_t count,
                            hl_error *err);

#endif
