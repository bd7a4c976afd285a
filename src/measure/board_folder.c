#include "measure/board_folder.h"

#include "io/files.h"
#include "measure/history_file.h"
#include "present/runs/board.h"

const char *const hl_board_file_names[] = {"summary.json", "scoreboard.md", "history.jsonl"};

static bool append_to_history(const hl_board *board, const char *path, const hl_observer *observer,
                              hl_error *err)
{
    hl_history_update update = {path, .observer = observer};
    HL_EACH (const hl_board_arch, arch, board->arches)
        for (size_t k = 0; k < arch->row_count; k++)
            if (!arch->rows[k].mixes_trees)
                HL_PUSH(update.entries, hl_board_entry(board, arch, &arch->rows[k]));
    bool ok = hl_history_append(&update, err);
    free(update.entries.at);
    return ok;
}

/* A newer board of the same question takes the place of the last, whose figures are in the history.
 * Any other file of those names is an earlier result, or not hotlap's at all. */
static void keep_what_is_not_updated(const hl_board *board, hl_sink *summary_sink,
                                     hl_sink *page_sink, const char *const *paths,
                                     const hl_observer *observer)
{
    HL_AUTO(hl_mapped) summary = hl_map_or_empty(paths[HL_BOARD_SUMMARY]);
    HL_AUTO(hl_mapped) page = hl_map_or_empty(paths[HL_BOARD_MARKDOWN]);
    bool updates = hl_board_updates(board, summary);
    if (!updates)
        hl_sink_keep_earlier(summary_sink, observer);
    if (!updates || !hl_str_starts(page, HL_S("# Scoreboard")))
        hl_sink_keep_earlier(page_sink, observer);
}

bool hl_board_save(const hl_board *board, const char *folder, const hl_observer *observer,
                   hl_document *document, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    const char *paths[HL_BOARD_FILES];
    for (size_t i = 0; i < HL_BOARD_FILES; i++)
        paths[i] = hl_path_join(&arena, folder, hl_board_file_names[i]);
    hl_sink *summary = NULL;
    hl_sink *page = NULL;
    bool ok = hl_make_folders(folder, err) &&
              hl_sink_open(paths[HL_BOARD_SUMMARY], &summary, err) &&
              hl_sink_open(paths[HL_BOARD_MARKDOWN], &page, err);
    if (ok) {
        keep_what_is_not_updated(board, summary, page, paths, observer);
        ok = append_to_history(board, paths[HL_BOARD_HISTORY], observer, err);
        hl_describe_board(board, document);
        hl_write_markdown(document, page);
        hl_write_board_json(board, summary);
    }
    ok = hl_sink_end(&summary, ok, err);
    return hl_sink_end(&page, ok, err);
}
