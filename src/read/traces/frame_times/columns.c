#include "read/traces/frame_times/columns.h"

/* For each column, its names, the preferred first. */
static const char *const names[HL_COLUMNS][9] = {
    [HL_COLUMN_TIME] = {"MsBetweenPresents", "FrameTime"},
    [HL_COLUMN_TIME_REST] = {"CPUWait", "MsCPUWait"},
    [HL_COLUMN_APPLICATION] = {"Application"},
    [HL_COLUMN_PROCESS] = {"ProcessID"},
    [HL_COLUMN_SWAP_CHAIN] = {"SwapChainAddress"},
    [HL_COLUMN_DROPPED] = {"Dropped"},
    [HL_COLUMN_GPU_BUSY] = {"MsGPUBusy", "GPUBusy", "msGPUActive", "GPUTime", "GPU/Total"},
    [HL_COLUMN_CPU_BUSY] = {"CPUBusy", "MsCPUBusy"},
    [HL_COLUMN_DISPLAYED] = {"MsBetweenDisplayChange", "DisplayedTime"},
    [HL_COLUMN_FRAME_TYPE] = {"FrameType"},
    [HL_COLUMN_UNTIL_DISPLAYED] = {"MsUntilDisplayed"},
    [HL_COLUMN_STAMP] = {"TimeInMs", "TimeInSeconds", "TimeInQPC", "TimeInDateTime", "CPUStartTime",
                         "CPUStartQPC", "CPUStartQPCTime", "CPUStartDateTime"},
    [HL_COLUMN_EVENTS_LOST] = {"EtwEventsLost"},
    [HL_COLUMN_FPS] = {"fps"},
    [HL_COLUMN_ELAPSED] = {"elapsed"},
    [HL_COLUMN_GAME_THREAD] = {"GameThreadTime"},
    [HL_COLUMN_RENDER_THREAD] = {"RenderThreadTime"},
    [HL_COLUMN_RHI_THREAD] = {"RHIThreadTime"},
    [HL_COLUMN_EVENTS] = {"EVENTS"},
};

static size_t find_column(const hl_csv_cells *cells, const char *const *wanted)
{
    for (; *wanted; wanted++)
        for (size_t i = 0; i < cells->len; i++)
            if (hl_csv_is_named(cells->at[i], *wanted))
                return i;
    return HL_NOWHERE;
}

static bool find_columns(const hl_csv_cells *cells, hl_present_columns *out)
{
    size_t *at = out->at;
    at[HL_COLUMN_TIME] = find_column(cells, names[HL_COLUMN_TIME]);
    at[HL_COLUMN_TIME_REST] = HL_NOWHERE;
    if (at[HL_COLUMN_TIME] == HL_NOWHERE) {
        at[HL_COLUMN_TIME] = find_column(cells, names[HL_COLUMN_CPU_BUSY]);
        at[HL_COLUMN_TIME_REST] = find_column(cells, names[HL_COLUMN_TIME_REST]);
        if (at[HL_COLUMN_TIME] == HL_NOWHERE || at[HL_COLUMN_TIME_REST] == HL_NOWHERE)
            return false;
    }
    for (size_t column = HL_COLUMN_APPLICATION; column < HL_COLUMNS; column++)
        at[column] = find_column(cells, names[column]);
    out->count = cells->len;
    return true;
}

/* Many programs have a column called FrameTime. Where these stand beside it, a row is a poll of the
 * frame rate or the result of a whole run, and not a frame. */
static bool has_other_rows(const hl_csv_cells *cells)
{
    static const char *const signs[] = {"Framerate", "Date", "Commit", "Benchmark", NULL};
    return find_column(cells, signs) != HL_NOWHERE;
}

static bool has_number(const hl_csv_cells *cells)
{
    hl_fixed number;
    for (size_t i = 0; i < cells->len; i++)
        if (hl_csv_number(cells->at[i], &number) == HL_CSV_NUMBER)
            return true;
    return false;
}

bool hl_present_columns_read(hl_str line, hl_present_columns *out)
{
    enum { LONGEST_HEADER = 1024 * 1024 };
    if (hl_str_contains(line, HL_S("\":"))) /* A key of JSON reads as a quoted cell. */
        return false;
    hl_csv_cells cells = {0};
    bool found = false;
    for (const char *delimiter = HL_CSV_DELIMITERS;
         *delimiter && !found && line.len <= LONGEST_HEADER; delimiter++) {
        if (delimiter[0] != ',' && hl_str_find_byte(line, *delimiter) == HL_NOWHERE)
            continue;
        out->delimiter = *delimiter;
        hl_csv_split(line, *delimiter, SIZE_MAX, &cells);
        found = find_columns(&cells, out);
    }
    if (found) {
        const size_t *at = out->at;
        out->is_unreal = hl_is_unreal_header(line) || at[HL_COLUMN_GAME_THREAD] != HL_NOWHERE;
        out->unit_is_sure =
            out->is_unreal || !hl_csv_is_named(cells.at[at[HL_COLUMN_TIME]], "FrameTime") ||
            at[HL_COLUMN_PROCESS] != HL_NOWHERE || at[HL_COLUMN_CPU_BUSY] != HL_NOWHERE;
        out->rows_are_frames = out->unit_is_sure || !(has_other_rows(&cells) || has_number(&cells));
    }
    free(cells.at);
    return found;
}
