/* The CSV of Unreal Engine's profiler. Its first column is EVENTS. A statistic that first appears
 * during the capture gets a new last column, so the whole header follows the frames, and after it
 * comes a row of metadata. */
#include "read/traces/frame_times/columns.h"
#include "read/traces/iteration_kinds.h"

static const hl_iteration_column columns[] = {
    {HL_SHOWS_TIME, NULL, "Time ms", 1e3, 2},
    {HL_SHOWS_START, NULL, "Start s", 1e6, 3},
    {HL_SHOWS_NUMBER, "game_thread_ms", "Game ms", 1, 2},
    {HL_SHOWS_NUMBER, "render_thread_ms", "Render ms", 1, 2},
    {HL_SHOWS_NUMBER, "rhi_thread_ms", "RHI ms", 1, 2},
    {HL_SHOWS_NUMBER, "gpu_busy_ms", "GPU ms", 1, 2},
    {HL_SHOWS_TEXT, "events", "Events"},
    {0},
};

static const hl_stated_part parts[] = {{"game_thread_ms", "Game thread"},
                                       {"render_thread_ms", "Render thread"},
                                       {"rhi_thread_ms", "RHI thread"},
                                       {"gpu_busy_ms", "GPU"},
                                       {0}};

const hl_iteration_kind hl_engine_iterations = {
    .category = "engine_frame",
    .name = "Frame",
    .parts = parts,
    .is_rendered = true,
    .columns = columns,
};

bool hl_is_unreal_header(hl_str line)
{
    hl_str_take(&line, HL_S("\""));
    return hl_str_take(&line, HL_S("EVENTS")) && line.len && *line.ptr &&
           strchr("\"" HL_CSV_DELIMITERS, *line.ptr);
}

bool hl_read_unreal_header(hl_source *source, hl_present_columns *out, bool *found, hl_error *err)
{
    hl_str line = hl_str_before(hl_source_peeked(source), HL_S("\n"));
    *found = false;
    if (!hl_is_unreal_header(line) ||
        (hl_present_columns_read(line, out) && out->at[HL_COLUMN_GAME_THREAD] != HL_NOWHERE &&
         out->at[HL_COLUMN_RENDER_THREAD] != HL_NOWHERE &&
         out->at[HL_COLUMN_RHI_THREAD] != HL_NOWHERE && out->at[HL_COLUMN_GPU_BUSY] != HL_NOWHERE))
        return true;
    hl_str rest;
    if (!hl_source_peek_all(source, &rest, err))
        return false;
    hl_str last = {0};
    while (hl_str_split(&rest, '\n', &line))
        last = hl_is_unreal_header(line) && line.len >= last.len ? line : last;
    *found = hl_present_columns_read(last, out);
    return true;
}
