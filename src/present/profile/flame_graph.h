/* flame_graph.h: chooses the frames, the colours and the words of a view's flame graph. */
#ifndef HL_FLAME_GRAPH_H
#define HL_FLAME_GRAPH_H

#include "analyze/profile/view.h"
#include "model/doubts.h"
#include "write/formats/flame.h"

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
void hl_draw_flame(const hl_view *view, const hl_flame_options *options, hl_sink *sink);

#endif
