/* args_json.h: packed arguments as JSON text. */
#ifndef HL_ARGS_JSON_H
#define HL_ARGS_JSON_H

#include "io/json_writer.h"
#include "model/trace/args.h"

/* One value. NaN and the infinities, which JSON lacks, become strings. */
void hl_arg_write_json(hl_json_writer *json, const hl_arg *arg);

/* A member of the open object for each entry, or for one. */
void hl_args_write_members(hl_json_writer *json, hl_args args);
void hl_arg_write_member(hl_json_writer *json, const hl_arg *arg);

/* A member for each entry of the list's FIELDS. Ids are the same in every rank's file, so they get
 * their process's `id_salt`. */
void hl_args_write_fields(hl_json_writer *json, hl_args args, uint64_t id_salt);

#endif
