/* flame.h: a view as a flame graph in one SVG file.
 *
 * The file holds the picture twice: drawn, for viewers that run no script, and as data in more
 * detail, from which web/flame.js redraws on zoom and search. */
#ifndef HL_FLAME_H
#define HL_FLAME_H

#include "analyze/view.h"
#include "io/sink.h"

/* How much the data holds. Lighter frames are merged into their caller's grey box. */
#define HL_FLAME_MOST_FRAMES 50000
#define HL_FLAME_MOST_DEPTH 4096

typedef struct {
    const char *title, *subtitle;
    bool icicle;   /* The root is at the top. */
    bool reversed; /* Stacks are merged from their leaves. */
    unsigned width;
} hl_flame_options;

/* The view's total is above zero. */
void hl_write_flame(const hl_view *view, const hl_flame_options *options, hl_sink *sink);

#endif
