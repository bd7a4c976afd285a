/* layout.h: which fields a `perf script` file has, and so what each of its lines is. */
#ifndef HL_PERF_LAYOUT_H
#define HL_PERF_LAYOUT_H

#include "read/stacks/perf_script/line.h"

typedef enum {
    HL_PERF_CHAINS,      /* A header, its frames, a blank line. */
    HL_PERF_BARE_CHAINS, /* The same with no header fields at all. */
    HL_PERF_ONE_LINE,    /* Recorded without -g: the only frame ends the header. */
    HL_PERF_NO_FRAMES,   /* Headers alone. */
} hl_perf_shape;

typedef struct {
    hl_perf_shape shape;
    unsigned fields; /* That every header has. */
    bool with_modules;
    int64_t start_ns; /* The time of the first sample. */
} hl_perf_layout;

/* Goes by the majority of the records in `head`, and gives perf's default layout if there are none.
 * Returns whether the text is surely that of `perf script`. */
bool hl_perf_find_layout(hl_str head, hl_perf_layout *out);

/* Whether headers can be told from other text by their fields, and not only by their place. */
static inline bool hl_perf_is_anchored(const hl_perf_layout *layout)
{
    return layout->fields & (HL_PERF_TIME | HL_PERF_EVENT);
}

/* Whether the line fits the layout's header, or is a complete header of the default layout. */
bool hl_perf_match_header(const hl_perf_layout *layout, hl_str line, hl_perf_header *out);

#endif
