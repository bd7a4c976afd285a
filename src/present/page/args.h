/* args.h: the arguments of a page's spans, in blocks "args-N" that are unpacked on a click.
 *
 * A block lists each key's values together, and whole numbers as the difference from the key's
 * last, which compresses several times as well as each span's JSON would. */
#ifndef HL_HTML_ARGS_H
#define HL_HTML_ARGS_H

#include "model/trace/trace.h"
#include "write/html/pack.h"

enum { HL_SPANS_AN_ARGS_BLOCK = 1 << 16 };

typedef struct {
    hl_buf json; /* A JSON array without its brackets. */
    int64_t last;
} hl_arg_values;

/* All zero but for the first two is empty. */
typedef struct {
    hl_sink *sink;
    const hl_trace *trace;
    size_t blocks;
    hl_strings keys;
    hl_strings shapes;            /* Each is a JSON list of keys' ids, without its brackets. */
    HL_VEC(hl_arg_values) values; /* By key. */
    hl_numbers shape;             /* Of each span. */
    hl_buf path, keys_met, text;
} hl_arg_packer;

/* Takes the page's next span; null for one with no arguments. */
void hl_arg_packer_add(hl_arg_packer *packer, const hl_span *span);
/* Writes the last block and releases the packer. */
void hl_arg_packer_end(hl_arg_packer *packer);

#endif
