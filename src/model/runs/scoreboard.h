/* scoreboard.h: the scoreboard's preset: the figures that a launch record can have, and where a
 * board shows them. A new figure is one more row of the table in scoreboard.c. */
#ifndef HL_SCOREBOARD_H
#define HL_SCOREBOARD_H

#include "base/base.h"

/* The rows of the table that `bench --suite` measures, or that code needs by name. Rows after these
 * need no name. */
typedef enum {
    HL_LAUNCH_CPU,
    HL_LAUNCH_FIRST,
    HL_LAUNCH_TTFP,
    HL_LAUNCH_TTI,
    HL_LAUNCH_CPU_TO_IDLE,
    HL_LAUNCH_RSS,
    HL_LAUNCH_RSS_PEAK,
    HL_LAUNCH_OTHER_CORES,
    HL_LAUNCH_TICK_INS,
    HL_LAUNCH_DRAW_INS,
    HL_LAUNCH_WALL,
    HL_LAUNCH_CPU_TOTAL,
    HL_LAUNCH_FIGURES,
    HL_MOST_FIGURES = 32
} hl_launch_figure;

/* Which launches a median is taken over. */
typedef enum { HL_ANY_MODE, HL_COLD_MODE, HL_WARM_MODE, HL_MODES } hl_launch_mode;

/* The medians that a cell of scoreboard.md can show, in this order, with slashes between them. */
enum {
    HL_SHOWS_COLD = 1 << 0, /* Of the subject's cold launches. */
    HL_SHOWS_WARM = 1 << 1,
    HL_SHOWS_SUBJECT = 1 << 2, /* Of all its launches. */
    HL_SHOWS_BASELINE = 1 << 3,
};

typedef struct {
    const char *key; /* In a record. It is the metric's name too. */
    const char *unit;
    /* In summary.json, each variant has its median under `key` if `has_median` is set, and the
     * subject has those of its cold and warm launches under the next two keys. */
    bool has_median;
    const char *cold_key, *warm_key;
    /* The key of a figure, usually this one, without which a board leaves this one out. If it is
     * null, an unknown value is shown as null or a dash. */
    const char *only_with;
    struct {
        const char *heading, *meaning; /* Null for no column. */
        unsigned shows, places;
    } column; /* In scoreboard.md. */
} hl_figure;

extern const hl_figure hl_figures[];
extern const size_t hl_figure_count;

/* The index of the figure with this key, or HL_NONE. */
uint32_t hl_figure_called(hl_str key);

/* Whether a row of summary.json has a key of this name, which a variant therefore cannot have. */
bool hl_is_board_row_key(hl_str name);

#endif
