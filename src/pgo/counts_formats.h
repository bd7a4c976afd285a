/* counts_formats.h: the readers behind hl_counts_read. Their errors do not name the file. */
#ifndef HL_PGO_COUNTS_FORMATS_H
#define HL_PGO_COUNTS_FORMATS_H

#include "pgo/counts.h"

#define HL_NEWEST_INDEXED_VERSION 12

/* Starts a function, whose counters the next calls add. `name` must live as long as `counts`. */
void hl_counts_begin_function(hl_counts *counts, hl_str name, uint64_t hash);
void hl_counts_add_counter(hl_counts *counts, uint64_t value);

bool hl_counts_parse_indexed(hl_str bytes, hl_counts *counts, hl_error *err);
bool hl_counts_parse_text(hl_str text, hl_counts *counts, hl_error *err);
/* `object` is what the names of its functions start with. */
bool hl_counts_parse_gcda(hl_str bytes, hl_str object, hl_counts *counts, hl_error *err);

#endif
