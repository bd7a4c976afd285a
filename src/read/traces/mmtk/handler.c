/* Runs a binding's Python handler in a child process. */
#include "read/traces/mmtk/handler.h"

#include <unistd.h>

#include "base/utf8.h"
#include "exec/process.h"
#include "io/sink.h"
#include "io/temp.h"

extern const hl_str hl_asset_driver_py;

static bool write_driver(const char *path, hl_error *err)
{
    hl_sink *sink;
    if (!hl_sink_open(path, &sink, err))
        return false;
    hl_buf_add(hl_sink_buf(sink), hl_asset_driver_py);
    return hl_sink_finish(sink, err);
}

/* Replaces the error with the driver's own account, if it lived to give one. */
static void explain_failure(const char *path, hl_error *err)
{
    hl_error ignored;
    hl_source *source;
    if (!hl_source_open(path, &source, &ignored))
        return;
    hl_str gist;
    if (hl_source_peek(source, 1000, &gist, &ignored)) {
        hl_buf printable = {0};
        hl_utf8_add_printable(&printable, gist);
        hl_error_set(err, HL_ERR_CHILD, "%s", hl_buf_cstr(&printable));
        hl_buf_free(&printable);
    }
    hl_source_close(source);
}

static bool run_in(const char *folder, const char *python, hl_mmtk_log *log, hl_mmtk_changes *out,
                   hl_error *err)
{
    hl_arena arena = {0};
    const char *driver = hl_cstr_printf(&arena, "%s/hotlap_driver.py", folder);
    const char *changes = hl_cstr_printf(&arena, "%s/changes", folder);
    const char *argv[] = {python, "-B", driver, log->request->handler, folder, NULL};
    hl_process_request child = {.argv = argv,
                                .observer = log->request->observer,
                                .activity = log->request->handler,
                                .shows_output = true};
    hl_ids record_of_event = {0};
    bool ok = write_driver(driver, err) &&
              hl_mmtk_write_calls(log, folder, &record_of_event, err) &&
              hl_process_run(&child, err);
    if (!ok)
        explain_failure(hl_cstr_printf(&arena, "%s/failure", folder), err);
    else if (access(changes, F_OK) != 0)
        ok = hl_fail(err, HL_ERR_CHILD, "it ended Python before the end of the log");
    else
        ok = hl_mmtk_read_changes(log, changes, &record_of_event, out, err);
    free(record_of_event.at);
    hl_arena_free(&arena);
    return ok;
}

bool hl_mmtk_run_handler(hl_mmtk_log *log, hl_mmtk_changes *out, hl_error *err)
{
    const char *handler = log->request->handler;
    if (access(handler, R_OK) != 0)
        return hl_fail_errno(err, "cannot read the handler %s", handler);
    hl_arena arena = {0};
    const char *python = hl_find_program(&arena, NULL, "python3");
    hl_temp *folder = NULL;
    bool ok =
        (python || hl_fail(err, HL_ERR_CHILD,
                           "there is no python3 on PATH; install it, or use --keep-fields")) &&
        hl_temp_folder(&folder, err) && run_in(hl_temp_path(folder), python, log, out, err);
    hl_temp_remove(folder);
    hl_arena_free(&arena);
    return ok || hl_fail_within(err, "the handler %s failed", handler);
}
