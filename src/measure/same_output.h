/* same_output.h: checking that two commands printed the same. */
#ifndef HL_SAME_OUTPUT_H
#define HL_SAME_OUTPUT_H

#include "base/base.h"

/* If the files differ, the error gives the first line that does, in both. */
bool hl_same_output(const char *base_path, const char *new_path, hl_error *err);

#endif
