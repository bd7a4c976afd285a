/* Reads what driver.py wrote. */
#include "base/number.h"
#include "io/json_value.h"
#include "read/traces/json_args.h"
#include "read/traces/mmtk/handler.h"

typedef struct {
    hl_mmtk_log *log;
    const hl_ids *record_of_event;
    hl_mmtk_changes *out;
    bool has_type_names;
    bool failed; /* Some value was out of range, or of the wrong type. */
    hl_json_scratch scratch;
    hl_buf args;
} change_reader;

static bool is_null(hl_str value)
{
    return value.len == 0 || value.ptr[0] == 'n';
}

static int64_t integer_of(change_reader *reader, hl_str value, int64_t if_null)
{
    if (is_null(value))
        return if_null;
    bool negative = hl_str_take(&value, HL_S("-"));
    uint64_t size;
    if (hl_parse_u64(value, &size) && size <= HL_TIME_LIMIT)
        return negative ? -(int64_t)size : (int64_t)size;
    reader->failed = true;
    return if_null;
}

static uint32_t text_of(change_reader *reader, hl_str value)
{
    reader->failed |= !is_null(value) && value.ptr[0] != '"';
    return hl_trace_string(reader->log->trace, hl_json_as_text(value, &reader->scratch.text));
}

static hl_identity identity_of(change_reader *reader, hl_str value)
{
    return hl_str_starts(value, HL_S("\"")) ? (hl_identity){HL_NO_ID, text_of(reader, value)}
                                            : hl_numbered(integer_of(reader, value, HL_NO_ID));
}

static void put_members(change_reader *reader, hl_str object)
{
    hl_json json = hl_json_over(object);
    reader->failed |=
        object.len && !hl_args_put_json_members(&reader->args, &json, &reader->scratch);
}

static void take_change(change_reader *reader, hl_str row)
{
    enum { EVENT, PHASE, NAME, TID, TIME, ARGS, CATEGORY, PID, DURATION, OTHER_KEYS, COLUMNS };
    hl_str cells[COLUMNS];
    hl_json_items(row, COLUMNS, cells);
    hl_trace *trace = reader->log->trace;
    hl_mmtk_event event = {integer_of(reader, cells[TIME], 0),
                           integer_of(reader, cells[DURATION], -1)};
    event.phase = hl_trace_text(trace, text_of(reader, cells[PHASE])).ptr[0];
    event.name = text_of(reader, cells[NAME]);
    event.tid = identity_of(reader, cells[TID]);
    event.category = text_of(reader, cells[CATEGORY]);
    event.pid = identity_of(reader, cells[PID]);
    if (cells[OTHER_KEYS].len) {
        hl_args_put(&reader->args, HL_ARG_FIELDS, HL_NO_KEY);
        put_members(reader, cells[OTHER_KEYS]);
        hl_args_put_end(&reader->args);
    }
    put_members(reader, cells[ARGS]);
    event.args = hl_trace_take_args(trace, &reader->args);

    hl_mmtk_changes *out = reader->out;
    int64_t number = integer_of(reader, cells[EVENT], -1);
    if (number >= (int64_t)reader->record_of_event->len)
        reader->failed = true;
    else if (number < 0)
        HL_PUSH(out->added, (uint32_t)out->events.len);
    else
        out->replacement[reader->record_of_event->at[number]] = (uint32_t)out->events.len;
    HL_PUSH(out->events, event);
}

static void take_type_name(change_reader *reader, hl_str row)
{
    hl_str cells[2];
    hl_json_items(row, HL_COUNT(cells), cells);
    hl_mmtk_type_line type = {.name = text_of(reader, cells[1])};
    reader->failed |= !hl_parse_u64(cells[0], &type.id);
    HL_PUSH(reader->log->type_lines, type);
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    change_reader *reader = context;
    for (hl_str rest = block->text, line; hl_str_split(&rest, '\n', &line);) {
        hl_json_walk rows = hl_json_walk_of(line);
        while (hl_json_walk_next(&rows))
            (reader->has_type_names ? take_change : take_type_name)(reader, rows.value);
        reader->failed |= !rows.closed;
        reader->has_type_names = true;
    }
    return !reader->failed || hl_fail(err, HL_ERR_CHILD, "it left a number that is out of range");
}

bool hl_mmtk_read_changes(hl_mmtk_log *log, const char *path, const hl_ids *record_of_event,
                          hl_mmtk_changes *out, hl_error *err)
{
    static const hl_block_steps steps = {hl_cut_at_line, .commit = commit};
    hl_source *source;
    if (!hl_source_open(path, &source, err))
        return false;
    out->replacement = hl_alloc_ids(log->records.len);
    change_reader reader = {log, record_of_event, out};
    hl_tuning serial = log->request->tuning;
    serial.threads = 1;
    bool ok = hl_blocks_read(source, &steps, &reader, &serial, NULL, err);
    hl_source_close(source);
    hl_json_scratch_free(&reader.scratch);
    hl_buf_free(&reader.args);
    return ok;
}
