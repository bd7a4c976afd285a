/* flame.h: a view as a flame graph in one SVG file.
 *
 * The file holds the picture twice: drawn, for viewers that run no script, and as data in more
 * detail, from which web/flame.js redraws on zoom and search. */
#ifndef HL_FLAME_H
#define HL_FLAME_H

#include "analyze/profile/view.h"
#include "io/sink.h"
#include "model/doubts.h"

/* How much the data holds. Lighter frames are merged into their caller's grey box. */
#define HL_FLAME_MOST_FRAMES 50000
#define HL_FLAME_MOST_DEPTH 4096

typedef struct {
    uint32_t colour; /* As 0xRRGGBB. */
    const char *label;
} hl_flame_key;

/* Colours each frame by its stack, not by its function. Not for reversed graphs. */
typedef struct {
    /* Returns the colour of a node of the view's tree, and appends what its tooltip says in place
     * of the weight. */
    uint32_t (*tint)(const void *context, uint32_t stack, hl_buf *note);
    const void *context;
    const hl_flame_key *legend; /* Ends with a null label. */
} hl_flame_tinting;

typedef struct {
    const char *title, *subtitle;
    bool icicle;   /* The root is at the top. */
    bool reversed; /* Stacks are merged from their leaves. */
    unsigned width;
    const hl_flame_tinting *tinting; /* May be null. */
    const hl_doubts *doubts;         /* The first follows the subtitle. May be null. */
} hl_flame_options;

/* The view's total is above zero. */
void hl_write_flame(const hl_view *view, const hl_flame_options *options, hl_sink *sink);

#endif
