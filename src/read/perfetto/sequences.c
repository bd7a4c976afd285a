/* What a sequence defines for its later packets: defaults, interned texts and clocks. */
#include "read/perfetto/reader.h"

#include "base/sort.h"

enum { BOOT_CLOCK = 6, FIRST_OWN_CLOCK = 64, LAST_OWN_CLOCK = 127, MOST_CLOCKS = 256 };

pf_sequence *pf_sequence_of(pf_reader *reader, uint32_t id)
{
    uint32_t index = hl_map_intern(&reader->sequence_ids, id, 0, reader->sequences.len);
    if (index == reader->sequences.len)
        HL_PUSH(reader->sequences, (pf_sequence){id, ++reader->generations, .thread = HL_NONE});
    return &reader->sequences.at[index];
}

void pf_clear_state(pf_reader *reader, pf_sequence *sequence)
{
    hl_buf_free(&sequence->defaults);
    *sequence = (pf_sequence){sequence->id, ++reader->generations, true, .thread = HL_NONE};
}

void pf_read_defaults(pf_sequence *sequence, hl_str message)
{
    sequence->clock = 0;
    sequence->track = 0;
    sequence->defaults.len = 0;
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PF_DEFAULTS_CLOCK)
            sequence->clock = (uint32_t)field.value;
        else if (field.tag == HL_PF_DEFAULTS_EVENT)
            hl_buf_add(&sequence->defaults, field.bytes);
    }
    hl_proto defaults = hl_proto_over(hl_buf_str(&sequence->defaults));
    while (hl_proto_find(&defaults, HL_PF_EVENT_TRACK, &field))
        sequence->track = field.value;
}

void pf_read_interned(pf_reader *reader, const pf_sequence *sequence, hl_str message)
{
    hl_proto_field entry;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &entry);) {
        if (entry.tag != HL_PF_INTERNED_CATEGORY && entry.tag != HL_PF_INTERNED_NAME &&
            entry.tag != HL_PF_INTERNED_KEY && entry.tag != HL_PF_INTERNED_TEXT)
            continue;
        uint64_t id = 0;
        hl_str text = {0};
        hl_proto_field field;
        for (hl_proto inner = hl_proto_over(entry.bytes); hl_proto_next(&inner, &field);) {
            id = field.tag == HL_PF_ENTRY_ID ? field.value : id;
            text = field.tag == HL_PF_ENTRY_TEXT ? field.bytes : text;
        }
        hl_map_intern(&reader->interned, id, hl_pair(sequence->generation, entry.tag),
                      hl_trace_string(reader->trace, text));
    }
}

uint32_t pf_interned(const pf_reader *reader, const pf_sequence *sequence, uint32_t table,
                     uint64_t id)
{
    return hl_map_get(&reader->interned, id, hl_pair(sequence->generation, table));
}

static bool is_own_clock(uint32_t id)
{
    return id >= FIRST_OWN_CLOCK && id <= LAST_OWN_CLOCK;
}

static pf_clock *find_clock(const pf_reader *reader, uint32_t id, uint32_t owner)
{
    uint32_t index = hl_map_get(&reader->clock_ids, id, owner);
    return index == HL_NONE ? NULL : &reader->clocks.at[index];
}

static pf_clock *make_clock(pf_reader *reader, uint32_t id, uint32_t owner)
{
    uint32_t index = hl_map_intern(&reader->clock_ids, id, owner, reader->clocks.len);
    if (index == reader->clocks.len)
        HL_PUSH(reader->clocks, (pf_clock){0});
    return &reader->clocks.at[index];
}

static uint32_t trace_clock(const pf_reader *reader)
{
    return reader->trace_clock ? reader->trace_clock : BOOT_CLOCK;
}

/* Converts by the last snapshot that is not later than `*time`, or else by the first. */
static bool convert(const pf_reader *reader, uint32_t id, hl_fixed *time)
{
    if (id == 0 || id == trace_clock(reader))
        return true;
    const pf_clock *clock = find_clock(reader, id, 0);
    if (!clock || clock->links.len == 0)
        return false;
    size_t low = HL_COUNT_LEADING(i, clock->links.len - 1, clock->links.at[i + 1].from <= *time);
    *time += clock->links.at[low].offset;
    return true;
}

hl_fixed pf_trace_time(pf_reader *reader, uint32_t clock, hl_fixed time)
{
    uint32_t used = convert(reader, clock, &time) ? trace_clock(reader) : clock;
    reader->mixed_clocks |= reader->clock_in_use && reader->clock_in_use != used;
    reader->clock_in_use = used;
    return time;
}

bool pf_leave_own_clock(pf_reader *reader, const pf_sequence *sequence, uint32_t *clock,
                        hl_fixed *time)
{
    if (!is_own_clock(*clock))
        return true;
    pf_clock *own = find_clock(reader, *clock, sequence->id);
    if (!own)
        return false;
    hl_fixed now = (own->incremental ? own->now : 0) + *time * own->unit;
    if (now > UINT64_MAX)
        return false;
    own->now = now;
    *clock = own->base;
    *time = now + own->offset;
    return true;
}

typedef struct {
    hl_fixed ns;
    uint32_t id, unit;
    bool incremental;
} reading;

static reading parse_reading(hl_str message)
{
    reading result = {.unit = 1};
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &field);) {
        switch (field.tag) {
        case HL_PF_CLOCK_ID:
            result.id = (uint32_t)field.value;
            break;
        case HL_PF_CLOCK_TIME:
            result.ns = field.value;
            break;
        case HL_PF_CLOCK_INCREMENTAL:
            result.incremental = field.value;
            break;
        case HL_PF_CLOCK_UNIT:
            result.unit = HL_MAX((uint32_t)field.value, 1);
            break;
        default:
            break;
        }
    }
    result.ns *= result.unit;
    return result;
}

/* The global clock to relate the others to: the trace's, else one with a link to it, else any. */
static const reading *choose_base(const pf_reader *reader, const reading *readings, size_t count)
{
    const reading *base = NULL;
    for (size_t i = 0; i < count; i++) {
        hl_fixed ns = readings[i].ns;
        if (readings[i].id == trace_clock(reader))
            return &readings[i];
        if (!is_own_clock(readings[i].id) && (!base || convert(reader, readings[i].id, &ns)))
            base = &readings[i];
    }
    return base;
}

static void link_clock(pf_reader *reader, const reading *from, const reading *base)
{
    hl_fixed to = base->ns;
    if (!convert(reader, base->id, &to) || !pf_is_time(to) || !pf_is_time(from->ns))
        return;
    pf_clock *clock = make_clock(reader, from->id, 0);
    if (clock->links.len == 0 || HL_LAST(clock->links).from < from->ns)
        HL_PUSH(clock->links, (pf_clock_link){(int64_t)from->ns, (int64_t)(to - from->ns)});
}

void pf_read_clocks(pf_reader *reader, const pf_sequence *sequence, hl_str message)
{
    reading readings[MOST_CLOCKS];
    size_t count = 0;
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PF_SNAPSHOT_CLOCK && count < MOST_CLOCKS)
            readings[count++] = parse_reading(field.bytes);
        else if (field.tag == HL_PF_SNAPSHOT_PRIMARY && !reader->trace_clock &&
                 !reader->clock_in_use)
            reader->trace_clock = (uint32_t)field.value;
    }
    const reading *base = choose_base(reader, readings, count);
    for (const reading *one = readings; one < readings + count; one++) {
        if (is_own_clock(one->id))
            *make_clock(reader, one->id, sequence->id) =
                (pf_clock){base ? base->id : 0, one->incremental, one->unit, one->ns,
                           base ? base->ns - one->ns : 0};
        else if (base && one != base)
            link_clock(reader, one, base);
    }
}
