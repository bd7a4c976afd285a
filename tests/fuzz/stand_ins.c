/* The linker's --wrap sends hotlap's calls of these functions here. */
#include "base/threads.h"
#include "exec/process.h"
#include "harness.h"
#include "io/files.h"
#include "io/small_file.h"

static stand_in chosen;
static hl_str pieces;
static int64_t skipped_ns;

void stand_in_for(stand_in what, hl_str input)
{
    chosen = what;
    pieces = input;
    skipped_ns = 0;
}

/* A piece that starts with ! stands for a failure. */
static bool next_piece(hl_buf *out)
{
    hl_str piece = {0};
    hl_str_split(&pieces, '\f', &piece);
    if (hl_str_starts(piece, HL_S("!")))
        return false;
    if (out)
        hl_buf_add(out, piece);
    return true;
}

static bool write_changes(const char *folder, hl_error *err)
{
    hl_arena arena = {0};
    bool ok = hl_write_file(hl_path_join(&arena, folder, "changes"), pieces, err);
    hl_arena_free(&arena);
    return ok;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(hl_process_run) __real_hl_process_run, __wrap_hl_process_run;
__typeof__(hl_list_folder) __real_hl_list_folder, __wrap_hl_list_folder;
__typeof__(hl_read_small_file) __real_hl_read_small_file, __wrap_hl_read_small_file;
__typeof__(hl_clock_ns) __real_hl_clock_ns, __wrap_hl_clock_ns;

bool __wrap_hl_process_run(const hl_process_request *request, hl_error *err)
{
    if (chosen != PROGRAMS)
        return __real_hl_process_run(request, err);
    if (request->activity) /* An MMTk handler, which answers in a file in its folder. */
        return write_changes(request->argv[4], err);
    return next_piece(request->output) || hl_fail(err, HL_ERR_CHILD, "it failed");
}

int64_t __wrap_hl_clock_ns(void)
{
    if (chosen == PROGRAMS)
        skipped_ns += INT64_C(31000000000); /* More than the longest pause between two polls. */
    return __real_hl_clock_ns() + skipped_ns;
}

bool __wrap_hl_read_small_file(int folder, const char *path, hl_buf *out)
{
    if (chosen != SMALL_FILES)
        return __real_hl_read_small_file(folder, path, out);
    out->len = 0;
    return next_piece(out);
}

bool __wrap_hl_list_folder(const char *folder, hl_arena *arena, hl_paths *out, hl_error *err)
{
    return (chosen == FOLDERS &&
            !hl_path_is_within(hl_path_absolute(arena, folder), hl_path_absolute(arena, "."))) ||
           __real_hl_list_folder(folder, arena, out, err);
}
/* NOLINTEND(bugprone-reserved-identifier) */
