/* json_args.h: JSON values as packed arguments. */
#ifndef HL_JSON_ARGS_H
#define HL_JSON_ARGS_H

#include "io/json.h"
#include "model/trace/args.h"

/* Room that conversions reuse. All zero is ready. */
typedef struct {
    hl_buf key, text, closers;
} hl_json_scratch;

void hl_json_scratch_free(hl_json_scratch *scratch);

/* Appends the next value as one entry under `key`. On failure `out` is as it was. */
bool hl_args_put_json(hl_buf *out, hl_key key, hl_json *json, hl_json_scratch *scratch);

/* Appends the members of the next value, an object, with no end mark after them. */
bool hl_args_put_json_members(hl_buf *out, hl_json *json, hl_json_scratch *scratch);

#endif
