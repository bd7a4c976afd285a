/* A pprof file's sample types as metrics, and the comments that hotlap leaves in its own files. */
#include <inttypes.h>

#include "model/profile/signs.h"
#include "model/units.h"
#include "read/stacks/pprof/reader.h"

/* Each sample has a value of every type, and types are looked up by scanning. */
enum { MOST_TYPES = 1024 };

typedef struct {
    hl_str name, unit;
} value_type;

static value_type read_type(hl_pprof_reader *reader, hl_str message)
{
    hl_pprof_numbers numbers = hl_pprof_read_numbers(reader, message, "sample type");
    hl_str name = hl_pprof_text(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_TYPE_NAME));
    return (value_type){name,
                        hl_pprof_text(reader, message, HL_PPROF_NUMBER(numbers, HL_PP_TYPE_UNIT))};
}

static uint32_t find_column(const hl_pprof_reader *reader, hl_str type)
{
    for (uint32_t i = 0; type.len && i < reader->columns.len; i++)
        if (hl_str_eq(reader->columns.at[i].type, type))
            return i;
    return HL_NONE;
}

static bool read_columns(hl_pprof_reader *reader)
{
    if (reader->types.len == 0 || reader->types.len > MOST_TYPES)
        return hl_pprof_fail(reader, reader->file, "there are %zu sample types, not 1 to %d",
                             reader->types.len, MOST_TYPES);
    uint32_t counts = HL_NONE;
    for (uint32_t i = 0; i < reader->types.len; i++) {
        value_type type = read_type(reader, reader->types.at[i]);
        hl_pprof_column column = {type.name, .step = HL_FIXED_ONE, .metric = HL_NONE,
                                  .negative_metric = HL_NONE};
        /* Two types of one name must not be added together. */
        if (find_column(reader, column.type) != HL_NONE || column.type.len == 0)
            column.type =
                hl_str_printf(&reader->arena, "%.*s#%" PRIu32, HL_STR_ARG(column.type), i + 1);
        column.name = hl_str_printf(&reader->arena, "%.*s/%.*s", HL_STR_ARG(column.type),
                                    HL_STR_ARG(type.unit));
        column.unit = hl_unit_shortened(type.unit);
        if (hl_str_eq(column.name, HL_S("samples/count"))) {
            column.unit = HL_S("samples");
            counts = i;
        }
        HL_PUSH(reader->columns, column);
    }
    for (size_t i = 0; i < reader->columns.len; i++)
        reader->columns.at[i].counts = counts;
    return !reader->failed;
}

/* A comment that does not fit the file, as after another tool has rewritten it, is passed over. */
static void describe_column(hl_pprof_reader *reader, hl_str words)
{
    enum { TYPE, NAME, UNIT, COUNTS, PLACES, WORDS };
    hl_str word[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        if (!hl_str_split(&words, '\t', &word[i]))
            return;
    uint32_t id = find_column(reader, word[TYPE]);
    uint64_t places;
    if (id == HL_NONE || words.len || !hl_parse_u64(word[PLACES], &places) || places > 9)
        return;
    hl_pprof_column *column = &reader->columns.at[id];
    column->described = true;
    column->name = word[NAME];
    column->unit = word[UNIT];
    column->counts = find_column(reader, word[COUNTS]);
    for (column->step = HL_FIXED_ONE; places; places--)
        column->step /= 10;
}

static bool read_comment(hl_pprof_reader *reader, hl_str comment)
{
    uint64_t number;
    if (!hl_str_take(&comment, HL_S(HL_PP_MARK)))
        return true;
    if (hl_str_take(&comment, HL_S("version\t"))) {
        if (hl_parse_u64(comment, &number) && number > HL_PP_VERSION)
            return hl_fail(reader->err, HL_ERR_INPUT,
                           "a newer hotlap wrote it (version %" PRIu64
                           ", and this one reads up to %d); update hotlap",
                           number, HL_PP_VERSION);
    } else if (hl_str_take(&comment, HL_S("metric\t"))) {
        describe_column(reader, comment);
    } else if (hl_str_take(&comment, HL_S("doubt\t"))) {
        hl_doubt_restore(reader->request->observer, reader->name, comment);
    } else if (hl_str_take(&comment, HL_S("tick\t"))) {
        reader->tick_ns =
            hl_parse_u64(comment, &number) && number <= INT64_MAX ? (int64_t)number : 0;
    } else if (hl_str_take(&comment, HL_S("run\t"))) {
        hl_pprof_read_run(reader, comment);
    } else if (hl_str_take(&comment, HL_S("heap\t"))) {
        hl_pprof_read_heap(reader, comment);
    } else if (hl_str_take(&comment, HL_S("lost\t"))) {
        reader->capture->lost_events += hl_parse_u64(comment, &number) ? number : 0;
    } else {
        reader->profile->rooted_at_threads |= hl_str_eq(comment, HL_S("threads"));
        reader->profile->counts_spans |= hl_str_eq(comment, HL_S("spans"));
    }
    return true;
}

/* hotlap 0.1.0 saved the count with no doubt beside it. */
static void explain_lost_events(hl_pprof_reader *reader)
{
    const hl_capture *capture = reader->capture;
    if (!capture->lost_events || hl_doubts_find(&capture->doubts, HL_LOST_EVENTS))
        return;
    hl_report_doubt(reader->request->observer, HL_NOTICE_DOUBT, HL_LOST_EVENTS, reader->name,
                    "record at a lower rate, or with a larger buffer",
                    "the recorder lost %" PRIu64 " events, so totals are too low",
                    capture->lost_events);
}

static uint32_t add_metric(hl_pprof_reader *reader, const hl_pprof_column *column, hl_str name)
{
    uint32_t id = hl_profile_metric(reader->profile, name, column->unit, column->counts != HL_NONE);
    if (!reader->profile->metrics.at[id].place)
        reader->profile->metrics.at[id].place = (uint32_t)(column - reader->columns.at) + 1;
    return id;
}

static void add_metrics(hl_pprof_reader *reader, hl_str default_type)
{
    hl_pprof_column *columns = reader->columns.at;
    for (size_t i = 0; i < reader->columns.len; i++)
        if (columns[i].described && columns[i].counts != HL_NONE)
            columns[columns[i].counts].only_counts = !columns[columns[i].counts].described;
    uint32_t first = find_column(reader, default_type);
    for (uint32_t i = (uint32_t)reader->columns.len;
         first == HL_NONE || columns[first].only_counts;)
        first = --i;
    columns[first].metric = add_metric(reader, &columns[first], columns[first].name);
    for (size_t i = 0; i < reader->columns.len; i++)
        if (!columns[i].only_counts)
            columns[i].metric = add_metric(reader, &columns[i], columns[i].name);
}

uint32_t hl_pprof_negative_metric(hl_pprof_reader *reader, hl_pprof_column *column)
{
    if (column->negative_metric != HL_NONE)
        return column->negative_metric;
    hl_str name =
        hl_str_printf(&reader->arena, HL_NEGATIVE_METRIC "%.*s", HL_STR_ARG(column->name));
    return column->negative_metric = add_metric(reader, column, name);
}

bool hl_pprof_read_metrics(hl_pprof_reader *reader)
{
    if (!read_columns(reader))
        return false;
    for (size_t i = 0; i < reader->comments.len; i++)
        if (!read_comment(reader, hl_pprof_text(reader, reader->file, reader->comments.at[i])) ||
            reader->failed)
            return false;
    if (!hl_pprof_settle_times(reader))
        return false;
    explain_lost_events(reader);
    size_t earlier = reader->profile->metrics.len;
    add_metrics(reader, hl_pprof_text(reader, reader->file, reader->default_type));
    size_t own = HL_SUM(size_t, i, reader->columns.len, !reader->columns.at[i].only_counts);
    if (!reader->failed && earlier && (own != earlier || reader->profile->metrics.len != earlier))
        return hl_fail(reader->err, HL_ERR_INPUT, "it cannot join files with other sample types");
    value_type type = read_type(reader, reader->period_type);
    hl_period period = {.type = hl_profile_string(reader->profile, type.name),
                        .length = reader->period};
    period.unit = hl_profile_string(reader->profile, type.unit);
    hl_profile_add_recording(reader->profile, reader->started_ns, reader->duration_ns, period);
    return !reader->failed;
}
