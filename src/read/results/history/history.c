/* Reads a history file, or series in CSV or JSON, as runs with commits and dates. */
#include <inttypes.h>
#include <math.h>

#include "io/sink.h"
#include "io/source.h"
#include "read/format.h"
#include "read/other_formats.h"
#include "read/results/history/builder.h"

static hl_str title_of(const char *file)
{
    hl_str name = hl_str_basename(hl_path_unpacked(file));
    size_t dot = hl_str_find_last_byte(name, '.');
    return dot == HL_NOWHERE || dot == 0 ? name : hl_str_slice(name, 0, dot);
}

static bool refuse_capture(const hl_format *format, hl_error *err)
{
    return hl_fail(
        err, HL_ERR_INPUT,
        "it is one capture (%s), not a history; `hotlap show` reads it, and `hotlap history "
        "NEW.jsonl --add FILE --commit REV` starts a history from benchmark results",
        format->name);
}

static bool parse(hl_history_builder *builder, hl_error *err)
{
    const char *file = builder->file;
    const hl_observer *observer = builder->observer;
    const hl_runs *runs = builder->runs;
    /* A table of numbers can pass for these two. */
    const hl_format *format = hl_format_of_text(builder->text, file);
    if (format && format != &hl_format_folded && format != &hl_format_frame_times)
        return refuse_capture(format, err);
    hl_str head = hl_str_slice(builder->text, 0, HL_MIN(builder->text.len, 4096));
    const hl_other_format *other = format ? NULL : hl_other_format_of(head, NULL);
    if (other && !other->is_read_elsewhere)
        return hl_other_format_refuse(other, err);
    if (!hl_starts_as_text(head))
        return hl_fail(err, HL_ERR_INPUT, HL_NOT_TEXT);
    hl_str start = hl_str_trim_start(builder->text);
    if (hl_str_starts(start, HL_S("[")) || hl_str_starts(start, HL_S("{")) ||
        hl_str_contains(start, HL_S("\n{\""))) {
        if (!hl_history_read_json(builder, err))
            return false;
    } else if (!hl_history_read_csv(builder, err)) {
        return false;
    }
    bool names_commit_or_date = runs->measurements.len && runs->measurements.at->label_count;
    if (format && !names_commit_or_date)
        return refuse_capture(format, err);
    size_t values =
        HL_SUM(size_t, i, runs->values.len, isfinite(runs->values.at[i].stored) ? 1 : 0);
    if (values == 0)
        return hl_fail(
            err, HL_ERR_INPUT,
            "it has no series of numbers; hotlap reads a history.jsonl, a CSV table with "
            "a row for each commit, and JSON arrays");
    if (hl_damage_is_much(builder->damage.count, values))
        return hl_fail(err, HL_ERR_INPUT,
                       "much of it is no table of numbers: %" PRIu64 " rows or cells do not parse, "
                       "the first at line %" PRIu64
                       ": \"%s\"; remove what is not part of the table",
                       builder->damage.count, builder->damage.first_line, builder->damage.excerpt);
    hl_damage_report(&builder->damage, file, "skipped what is unreadable", observer);
    return true;
}

static bool read_history(hl_source *source, const hl_read_request *request, hl_capture *out,
                         hl_error *err)
{
    const char *file = hl_source_name(source);
    out->runs = HL_NEW(hl_runs, 1);
    out->runs->has_gaps = true;
    hl_history_builder builder = {out->runs, .title = title_of(file), .file = file,
                                  .observer = request->observer};
    bool ok = hl_source_peek_all(source, &builder.text, err);
    if (ok && hl_source_cut_short(source)) {
        size_t end = hl_str_find_last_byte(builder.text, '\n');
        builder.text.len = end == HL_NOWHERE ? builder.text.len : end;
    }
    ok = ok && parse(&builder, err);
    hl_map_free(&builder.metric_ids);
    hl_map_free(&builder.line_scopes);
    free(builder.line_ids.at);
    free(builder.cells.at);
    hl_arena_free(&builder.scratch);
    hl_buf_free(&builder.name);
    return ok;
}

const hl_format hl_format_series_table = {"series-table", .read = read_history};
