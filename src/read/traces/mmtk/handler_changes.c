/* Reads what driver.py wrote. */
#include "base/number.h"
#include "read/traces/json_args.h"
#include "read/traces/mmtk/handler.h"

typedef struct {
    hl_mmtk_log *log;
    const hl_ids *record_of_event;
    hl_mmtk_changes *out;
    bool has_type_names;
    hl_json json;
    hl_json_scratch scratch;
    hl_buf args, list;
} change_reader;

static bool take_comma(change_reader *reader)
{
    return hl_json_take(&reader->json, ',');
}

/* Null leaves `out` as it is, here and for texts. */
static bool take_integer(change_reader *reader, int64_t *out)
{
    hl_str word;
    if (!hl_json_scalar(&reader->json, &word))
        return false;
    if (word.ptr[0] == 'n')
        return true;
    bool negative = hl_str_take(&word, HL_S("-"));
    uint64_t size;
    if (!hl_parse_u64(word, &size) || size > HL_TIME_LIMIT)
        return false;
    *out = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static bool take_text(change_reader *reader, uint32_t *out)
{
    if (hl_json_peek(&reader->json) == 'n')
        return hl_json_scalar(&reader->json, &(hl_str){0});
    hl_json_text text;
    if (!hl_json_string(&reader->json, &text))
        return false;
    *out = hl_trace_string(reader->log->trace, hl_json_decode(text, &reader->scratch.text));
    return true;
}

static bool take_identity(change_reader *reader, hl_identity *out)
{
    *out = hl_numbered(HL_NO_ID);
    return hl_json_peek(&reader->json) == '"' ? take_text(reader, &out->text)
                                              : take_integer(reader, &out->number);
}

static bool take_object(change_reader *reader, hl_buf *out)
{
    bool ok = hl_args_put_json_members(out, &reader->json, &reader->scratch);
    hl_args_put_end(out);
    return ok;
}

/* The part of a row that most lack. Its other keys go in front of the arguments. */
static bool take_rarities(change_reader *reader, hl_mmtk_event *event, hl_buf *list)
{
    hl_args_put(list, HL_ARG_FIELDS, HL_NO_KEY);
    return take_text(reader, &event->category) && take_comma(reader) &&
           take_identity(reader, &event->pid) && take_comma(reader) &&
           take_integer(reader, &event->duration) && take_comma(reader) &&
           take_object(reader, list);
}

static bool take_event(change_reader *reader, hl_mmtk_event *event)
{
    uint32_t phase = 0;
    reader->args.len = reader->list.len = 0;
    if (!take_text(reader, &phase) || !take_comma(reader) || !take_text(reader, &event->name) ||
        !take_comma(reader) || !take_identity(reader, &event->tid) || !take_comma(reader) ||
        !take_integer(reader, &event->time) || !take_comma(reader) ||
        !take_object(reader, &reader->args) ||
        (take_comma(reader) && !take_rarities(reader, event, &reader->list)))
        return false;
    hl_trace *trace = reader->log->trace;
    event->phase = hl_trace_text(trace, phase).ptr[0];
    hl_buf_add(&reader->list, hl_buf_str(&reader->args));
    event->args = hl_trace_add_args(trace, hl_buf_str(&reader->list));
    return true;
}

static bool take_change(change_reader *reader)
{
    int64_t number = -1;
    hl_mmtk_event event = {.duration = -1, .pid = hl_numbered(HL_NO_ID)};
    if (!take_integer(reader, &number) || number >= (int64_t)reader->record_of_event->len ||
        (take_comma(reader) && !take_event(reader, &event)))
        return false;
    hl_mmtk_changes *out = reader->out;
    if (number < 0)
        HL_PUSH(out->added, (uint32_t)out->events.len);
    else
        out->replacement[reader->record_of_event->at[number]] = (uint32_t)out->events.len;
    HL_PUSH(out->events, event);
    return true;
}

static bool take_type_name(change_reader *reader)
{
    hl_mmtk_type_line type = {0};
    hl_str id;
    if (!hl_json_scalar(&reader->json, &id) || !hl_parse_u64(id, &type.id) || !take_comma(reader) ||
        !take_text(reader, &type.name))
        return false;
    HL_PUSH(reader->log->type_lines, type);
    return true;
}

static bool take_line(change_reader *reader)
{
    bool (*take_row)(change_reader *) = reader->has_type_names ? take_change : take_type_name;
    reader->has_type_names = true;
    hl_json *json = &reader->json;
    if (!hl_json_take(json, '['))
        return false;
    hl_json_step step;
    for (bool first = true; (step = hl_json_next(json, ']', first)) == HL_JSON_MORE; first = false)
        if (!hl_json_take(json, '[') || !take_row(reader) || !hl_json_take(json, ']'))
            return false;
    return step == HL_JSON_CLOSED;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    change_reader *reader = context;
    reader->json = hl_json_over(block->text);
    while (hl_json_peek(&reader->json) >= 0)
        if (!take_line(reader))
            return hl_fail(err, HL_ERR_CHILD, "it left a number that is out of range");
    return true;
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
    hl_buf_free(&reader.list);
    return ok;
}
