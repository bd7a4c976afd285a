/* columns.h: the header of a frame-time capture: PresentMon, OCAT, CapFrameX, FrameView,
 * MangoHud or Unreal. Their columns change with version and options, so they are found by name. */
#ifndef HL_PRESENT_COLUMNS_H
#define HL_PRESENT_COLUMNS_H

#include "io/csv.h"
#include "io/source.h"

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
/* If the file is Unreal's and its first header lacks columns, looks for the whole one at its end.
 */
bool hl_read_unreal_header(hl_source *source, hl_present_columns *out, bool *found, hl_error *err);

#endif
