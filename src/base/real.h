/* real.h: floating-point numbers to and from text, with the C library's results at a tenth of its
 * cost. */
#ifndef HL_REAL_H
#define HL_REAL_H

#include "base/buf.h"

/* All of `text`, as strtod takes it: signs, NaN and infinities too. */
bool hl_parse_real(hl_str text, double *out);

/* The fewest of 15 to 17 digits that read back as the same finite number. */
void hl_format_real(hl_buf *out, double value);

/* What printf's "%.*f" writes, and the number that this reads back as. `places` is at most 6. */
void hl_format_places(hl_buf *out, double value, unsigned places);
double hl_round_places(double value, unsigned places);

#endif
