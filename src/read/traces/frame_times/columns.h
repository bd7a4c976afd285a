/* columns.h: the header of a frame-time capture: PresentMon, OCAT, CapFrameX, FrameView,
 * MangoHud or Unreal. Their columns change with version and options, so they are found by name. */
#ifndef HL_PRESENT_COLUMNS_H
#define HL_PRESENT_COLUMNS_H

#include "io/csv.h"
#include "io/spill.h"

typedef enum {
    HL_COLUMN_TIME,
    HL_COLUMN_TIME_REST, /* PresentMon 2.0 gives a frame's time in two parts. */
    HL_COLUMN_APPLICATION,
    HL_COLUMN_PROCESS,
    HL_COLUMN_SWAP_CHAIN,
    HL_COLUMN_DROPPED,
    HL_COLUMN_GPU_BUSY,
    HL_COLUMN_CPU_BUSY,
    HL_COLUMN_DISPLAYED,
    HL_COLUMN_FRAME_TYPE,
    HL_COLUMN_UNTIL_DISPLAYED,
    HL_COLUMN_STAMP, /* When it was presented, or else when its CPU work began. */
    HL_COLUMN_EVENTS_LOST,
    HL_COLUMN_FPS,
    HL_COLUMN_ELAPSED,
    HL_COLUMN_GAME_THREAD, /* The rest are Unreal's. */
    HL_COLUMN_RENDER_THREAD,
    HL_COLUMN_RHI_THREAD,
    HL_COLUMN_EVENTS,
    HL_COLUMNS,
} hl_present_column;

typedef struct {
    char delimiter;
    size_t at[HL_COLUMNS]; /* HL_NOWHERE for one that is absent. */
    size_t count;          /* Of all the header's cells. */
    bool unit_is_sure;     /* The columns are PresentMon's, which are in milliseconds. */
    bool rows_are_frames;  /* Nothing in the header says otherwise. */
    bool is_unreal;
} hl_present_columns;

/* Whether the line is such a header. */
bool hl_present_columns_read(hl_str line, hl_present_columns *out);

/* unreal.c. */
bool hl_is_unreal_header(hl_str line);
/* Whether a file is Unreal's, and its first header lacks times that its last one may have. */
bool hl_unreal_header_may_grow(hl_str head);

/* The text of such a file, which waits for that last header. */
typedef struct {
    hl_spill text;
    HL_VEC(size_t) block_sizes;
    hl_buf header; /* The longest so far. */
} hl_unreal_backlog;

/* Takes whole lines. */
void hl_unreal_backlog_add(hl_unreal_backlog *backlog, hl_str lines);
/* Gives `take` the same lines again, in order. */
bool hl_unreal_backlog_replay(const hl_unreal_backlog *backlog,
                              void (*take)(void *context, hl_str lines), void *context,
                              hl_error *err);
void hl_unreal_backlog_free(hl_unreal_backlog *backlog);

#endif
