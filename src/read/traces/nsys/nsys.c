/* Nsight Systems: an SQLite export, or a report, which is exported into a temporary folder. */
#include "exec/process.h"
#include "io/sink.h"
#include "io/temp.h"
#include "read/format.h"
#include "read/traces/nsys/db.h"
#include "read/traces/nsys/tool.h"

enum { EXPORT_LIMIT_MS = 2 * 60 * 60 * 1000 };

static bool refuse(bool has_timeline, const hl_read_request *request, hl_error *err)
{
    if (request->kind == HL_KIND_TRACE)
        return hl_fail(err, HL_ERR_INPUT,
                       "the report has no timeline; record one with `nsys profile -t "
                       "cuda,nvtx,osrt`");
    return hl_fail(
        err, HL_ERR_INPUT,
        "the report has no CPU samples%s record them with `nsys profile -s process-tree`",
        has_timeline ? "; use its timeline with --kind trace, or" : " and no timeline;");
}

/* The samples are of use without the timeline. */
static bool read_both(hl_nsys_db *db, const char *name, const hl_read_request *request,
                      hl_capture *out, hl_error *err)
{
    if (!hl_nsys_read_samples(db, name, request, out, err))
        return false;
    if (!hl_nsys_read_timeline(db, name, request, out, err)) {
        hl_notify(request->observer, HL_NOTICE_CHOICE, "%s: left out its timeline: %s", name,
                  err->message);
        hl_trace_free(out->trace);
        out->trace = NULL;
    }
    return true;
}

static bool read_models(hl_nsys_db *db, const char *name, const hl_read_request *request,
                        hl_capture *out, hl_error *err)
{
    bool has_samples = hl_database_has_rows(&db->file, "COMPOSITE_EVENTS", "id?", "");
    unsigned has =
        (has_samples ? HL_KIND_PROFILE : 0U) | (hl_nsys_has_timeline(db) ? HL_KIND_TRACE : 0U);
    if (!hl_database_check(&db->file, err))
        return false;
    unsigned chosen = hl_models_to_read(request, has);
    bool is_unstated = request->kind == HL_KIND_ANY;
    /* The script that `fold` replaces reads samples, so spans must not stand in for them unasked.
     */
    bool wants_samples = is_unstated && request->needs.preferred == HL_KIND_PROFILE;
    if (!chosen || (wants_samples && chosen == HL_KIND_TRACE))
        return refuse(has & HL_KIND_TRACE, request, err);
    if (chosen == HL_KIND_STACKS)
        return read_both(db, name, request, out, err);
    if (chosen == HL_KIND_TRACE) {
        if (has != chosen && request->needs.converts)
            hl_notify(request->observer, HL_NOTICE_CHOICE,
                      "%s: left out its CPU samples; -o X.pprof writes those", name);
        return hl_nsys_read_timeline(db, name, request, out, err);
    }
    if (has != chosen && is_unstated && !wants_samples)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: showing its CPU samples; --kind trace shows its timeline", name);
    return hl_nsys_read_samples(db, name, request, out, err);
}

static bool read_export(const char *path, const char *name, const hl_read_request *request,
                        hl_capture *out, hl_error *err)
{
    hl_nsys_db db;
    bool ok = hl_nsys_open(&db, path, err) && read_models(&db, name, request, out, err);
    if (ok)
        hl_nsys_report_doubts(&db, name, request->observer);
    hl_nsys_close(&db);
    return ok;
}

static bool detect_sqlite(hl_str head)
{
    return hl_str_starts(head, HL_S("SQLite format 3\0"));
}

static bool read_sqlite(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    const char *path;
    return hl_source_as_file(source, "export.sqlite", &path, err) &&
           read_export(path, hl_source_name(source), request, out, err);
}

/* The format is closed, so its name counts too, in case a later version opens differently. */
static bool detect_report(hl_str head, const char *path)
{
    return hl_str_starts(head, HL_S("NVIDIA Tegra Profiler Report")) ||
           hl_str_ends(hl_path_unpacked(path), HL_S(".nsys-rep"));
}

static bool export_report(const char *nsys, const char *report, const char *database,
                          const hl_observer *observer, hl_error *err)
{
    hl_buf operand = {0};
    hl_buf_printf(&operand, "%s%s", report[0] == '-' ? "./" : "", report);
    const char *argv[] = {nsys, "export", "--type", "sqlite", "-q",        "true",
                          "-f", "true",   "-o",     database, operand.ptr, NULL};
    hl_process_request request = {argv, EXPORT_LIMIT_MS, observer, "nsys export"};
    bool ok = hl_process_run(&request, err);
    hl_buf_free(&operand);
    return ok;
}

static bool read_report(hl_source *source, const hl_read_request *request, hl_capture *out,
                        hl_error *err)
{
    hl_buf nsys = {0};
    hl_buf database = {0};
    hl_temp *folder = NULL;
    const char *report;
    bool ok = hl_nsys_find(request->nsys, &nsys, err) &&
              hl_source_as_file(source, "report.nsys-rep", &report, err) &&
              hl_temp_folder(&folder, err);
    if (ok) {
        hl_buf_printf(&database, "%s/export.sqlite", hl_temp_path(folder));
        ok = export_report(nsys.ptr, report, database.ptr, request->observer, err) &&
             (read_export(database.ptr, hl_source_name(source), request, out, err) ||
              hl_fail_within(err, "as exported by %s", nsys.ptr));
    }
    hl_temp_remove(folder);
    hl_buf_free(&nsys);
    hl_buf_free(&database);
    return ok;
}

static const hl_traits traits = {
    .folds_heaviest_first = true,
    .broken_stacks_cure = HL_BROKEN_STACKS_CURE "`nsys profile -b dwarf`.",
    .no_stacks_cure = "Record with `nsys profile -b dwarf`.",
};

const hl_format hl_format_nsys_sqlite = {"nsys-sqlite", detect_sqlite, read_sqlite,
                                         .traits = &traits};
const hl_format hl_format_nsys_report = {"nsys-rep", .detect_with_name = detect_report,
                                         .read = read_report, .one_at_a_time = true,
                                         .traits = &traits};
