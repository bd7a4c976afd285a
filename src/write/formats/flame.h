/* flame.h: a call tree as a flame graph in one SVG file.
 *
 * The file holds the picture twice: drawn, for viewers that run no script, and as data in more
 * detail, from which web/flame.js redraws on zoom and search. */
#ifndef HL_FLAME_H
#define HL_FLAME_H

#include "analyze/profile/branches.h"
#include "write/document/document.h"

/* Colours are 0xRRGGBB. */
typedef struct {
    uint32_t colour;
    const char *label;
} hl_flame_key;

typedef struct {
    hl_str name, module;
    uint32_t colour;
} hl_flame_function;

typedef struct {
    hl_call_tree tree; /* Each branch's function, even the root's, is an index of `functions`. */
    HL_VEC(hl_flame_function) functions;
    hl_fixed total; /* The weight of the full width; above zero. */
    hl_style style; /* Of weights. */
    hl_str noun;    /* What follows a weight that is no duration, as in "12 samples". */
    /* Null, or for each branch a colour in place of its function's, and what its tooltip says in
     * place of the weight. */
    hl_flame_key *tints;

    hl_str title, subtitle;
    const hl_flame_key *legend; /* Ends with a null label. Its labels are markup. */
    /* For a run of frames that are too narrow to see: its name, what its tooltip says with `tints`,
     * and its label in the legend. */
    const char *narrow_name, *narrow_note, *narrow_key;
    bool icicle, reversed;
    unsigned width;
} hl_flame;

void hl_write_flame(const hl_flame *flame, hl_sink *sink);

#endif
