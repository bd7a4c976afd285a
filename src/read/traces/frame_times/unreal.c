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

bool hl_unreal_header_may_grow(hl_str head)
{
    hl_str line = hl_str_before(head, HL_S("\n"));
    hl_present_columns first;
    const size_t *at = first.at;
    return hl_is_unreal_header(line) &&
           (!hl_present_columns_read(line, &first) || at[HL_COLUMN_GAME_THREAD] == HL_NOWHERE ||
            at[HL_COLUMN_RENDER_THREAD] == HL_NOWHERE || at[HL_COLUMN_RHI_THREAD] == HL_NOWHERE ||
            at[HL_COLUMN_GPU_BUSY] == HL_NOWHERE);
}

void hl_unreal_backlog_add(hl_unreal_backlog *backlog, hl_str lines)
{
    backlog->text.memory_limit = (size_t)8 << 20;
    hl_spill_add(&backlog->text, lines);
    HL_PUSH(backlog->block_sizes, lines.len);
    for (hl_str line; hl_str_split(&lines, '\n', &line);)
        if (hl_is_unreal_header(line) && line.len >= backlog->header.len)
            hl_buf_set(&backlog->header, line);
}

bool hl_unreal_backlog_replay(const hl_unreal_backlog *backlog,
                              void (*take)(void *context, hl_str lines), void *context,
                              hl_error *err)
{
    hl_buf block = {0};
    uint64_t offset = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < backlog->block_sizes.len; i++) {
        size_t size = backlog->block_sizes.at[i];
        ok =
            !size || hl_spill_read(&backlog->text, offset, size, hl_buf_reserve(&block, size), err);
        if (ok)
            take(context, (hl_str){block.ptr, size});
        offset += size;
    }
    hl_buf_free(&block);
    return ok;
}

void hl_unreal_backlog_free(hl_unreal_backlog *backlog)
{
    hl_spill_free(&backlog->text);
    free(backlog->block_sizes.at);
    hl_buf_free(&backlog->header);
}
