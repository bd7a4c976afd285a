#include "measure/board_folder.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "io/files.h"
#include "measure/history_file.h"
#include "present/runs/board.h"

const char *const hl_board_file_names[] = {"summary.json", "scoreboard.md", "history.jsonl"};

typedef struct {
    const hl_board *board;
    hl_sink *summary, *page;
    hl_document *document;
    hl_history_update update;
    bool history_ok;
    hl_error history_error;
    atomic_int next_file;
} saving;

static void list_entries(const hl_board *board, hl_history_update *update)
{
    for (size_t i = 0; i < board->arches.len; i++) {
        const hl_board_arch *arch = &board->arches.at[i];
        for (size_t k = 0; k < arch->row_count; k++)
            if (!arch->rows[k].mixes_trees)
                HL_PUSH(update->entries, hl_board_entry(board, arch, &arch->rows[k]));
    }
}

static void write_files(void *context)
{
    saving *work = context;
    for (int turn; (turn = atomic_fetch_add(&work->next_file, 1)) < HL_BOARD_FILES;) {
        if (turn == 0) {
            list_entries(work->board, &work->update);
            work->history_ok = hl_history_append(&work->update, &work->history_error);
        } else if (turn == 1) {
            hl_describe_board(work->board, work->document);
            hl_write_markdown(work->document, work->page);
        } else {
            hl_write_board_json(work->board, work->summary);
        }
    }
}

/* A newer board of the same question takes the place of the last, whose figures are in the history.
 * Any other file of those names is an earlier result, or not hotlap's at all. */
static void keep_what_is_not_updated(const saving *work, const char *const *paths,
                                     const hl_observer *observer)
{
    hl_str summary = hl_map_or_empty(paths[HL_BOARD_SUMMARY]);
    hl_str page = hl_map_or_empty(paths[HL_BOARD_MARKDOWN]);
    bool updates = hl_board_updates(work->board, summary);
    if (!updates)
        hl_sink_keep_earlier(work->summary, observer);
    if (!updates || !hl_str_starts(page, HL_S("# Scoreboard")))
        hl_sink_keep_earlier(work->page, observer);
    hl_unmap_file(summary);
    hl_unmap_file(page);
}

bool hl_board_save(const hl_board *board, const char *folder, size_t threads,
                   const hl_observer *observer, hl_document *document, hl_error *err)
{
    hl_arena arena = {0};
    const char *paths[HL_BOARD_FILES];
    for (size_t i = 0; i < HL_BOARD_FILES; i++)
        paths[i] = hl_path_join(&arena, folder, hl_board_file_names[i]);
    saving work = {board, .document = document};
    work.update = (hl_history_update){paths[HL_BOARD_HISTORY], .observer = observer};
    bool ok = hl_make_folders(folder, err) &&
              hl_sink_open(paths[HL_BOARD_SUMMARY], &work.summary, err) &&
              hl_sink_open(paths[HL_BOARD_MARKDOWN], &work.page, err);
    if (ok) {
        keep_what_is_not_updated(&work, paths, observer);
        hl_threads_run(threads > 1 ? HL_BOARD_FILES : 1, write_files, &work);
    }
    if (ok && !work.history_ok) {
        *err = work.history_error;
        ok = false;
    }
    ok = hl_sink_end(&work.summary, ok, err);
    ok = hl_sink_end(&work.page, ok, err);
    free(work.update.entries.at);
    hl_arena_free(&arena);
    return ok;
}
