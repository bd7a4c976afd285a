/* output_name.h: refuses a name whose ending promises another format than the file would have. */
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

#endif
