/* unescaped.h: PyTorch's profiler long wrote names into its JSON without escaping them. Those of
 * Python functions hold file names, which have backslashes on Windows, and quotes in generated
 * code. */
#ifndef HL_TRACE_JSON_UNESCAPED_H
#define HL_TRACE_JSON_UNESCAPED_H

#include "io/json.h"

/* Whether the backslashes of this name are its own, and not JSON's. */
bool hl_name_is_unescaped(hl_json_text name, hl_str category);

/* Takes a name that holds bare quotes, up to the "pid" that PyTorch writes after it. */
bool hl_take_unescaped_name(hl_json *json, hl_json_text *name);

#endif
