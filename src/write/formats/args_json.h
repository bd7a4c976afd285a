/* args_json.h: packed arguments as JSON text. */
#ifndef HL_ARGS_JSON_H
#define HL_ARGS_JSON_H

#include "model/trace/args.h"

/* One value. NaN and the infinities, which JSON lacks, become strings. */
void hl_arg_write_json(hl_buf *out, const hl_arg *arg);

/* `"key":value` for each entry, each with a comma before it unless it follows a '{'. */
void hl_args_write_members(hl_buf *out, hl_args args);
void hl_arg_write_member(hl_buf *out, const hl_arg *arg);

/* The same for what the list's FIELDS holds. Ids are the same in every rank's file, so they get
 * their process's `id_salt`. */
void hl_args_write_fields(hl_buf *out, hl_args args, uint64_t id_salt);

#endif
