/* touched.h: which functions a commit touched. It goes by indentation and by the shape of a
 * definition, so that it needs no parser for each language. */
#ifndef HL_TOUCHED_H
#define HL_TOUCHED_H

#include "base/intern.h"

/* Adds the bare name of each function with a changed line. `patch` is a unified diff that has the
 * whole of each file as its context. */
void hl_touched_functions(hl_str patch, hl_strings *out);

/* Whether a profile's function, such as `ns::Parser::parse(int)`, is among them. */
bool hl_is_touched(const hl_strings *touched, hl_str function);

#endif
