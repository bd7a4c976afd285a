/* Counter values, as 'C' marks. */
#include "read/traces/perfetto/reader.h"

void pf_flush_counter(pf_reader *reader)
{
    if (!reader->counter.phase)
        return;
    reader->counter.args = hl_trace_take_args(reader->trace, &reader->counter_args);
    hl_trace_add_mark(reader->trace, reader->counter);
    reader->counter.phase = 0;
}

/* Integers stay exact for as long as they fit. */
static void put_value(hl_buf *out, pf_track *track, const pf_sequence *sequence, uint64_t bits,
                      bool is_real)
{
    if (!track->incremental || track->generation != sequence->generation) {
        track->generation = sequence->generation;
        track->int_sum = 0;
        track->real_sum = 0;
    }
    hl_fixed sum = track->int_sum + (is_real ? 0 : (hl_fixed)(int64_t)bits * track->unit);
    if (is_real)
        track->real_sum += hl_proto_double(bits) * (double)track->unit;
    if (sum < INT64_MIN || sum > INT64_MAX) {
        track->real_sum += (double)sum;
        sum = 0;
    }
    track->int_sum = (int64_t)sum;
    if (is_real || track->real_sum != 0)
        hl_args_put_real(out, HL_KEY_ID(track->key), track->real_sum + (double)track->int_sum);
    else
        hl_args_put_int(out, HL_KEY_ID(track->key), track->int_sum);
}

static void start_mark(pf_reader *reader, const pf_event *event, uint32_t index, hl_args note)
{
    pf_flush_counter(reader);
    pf_track *track = &reader->tracks.at[index];
    if (!track->name && !note.at && index == event->track)
        track->name = event->name;
    hl_buf *args = &reader->counter_args;
    reader->counter = (hl_mark){event->time, index, track->name, .phase = 'C'};
    hl_arg arg;
    if (hl_args_find(note, HL_S("fields"), &arg) && arg.kind == HL_ARG_OBJECT) {
        pf_put_fields(args, arg.inside);
    } else if (track->per_thread && track->parent != HL_NONE) {
        /* The model's counters belong to processes, so each thread's needs an id. */
        reader->text.len = 0;
        hl_format_fixed(&reader->text, reader->tracks.at[track->parent].tid * HL_FIXED_ONE);
        hl_args_put(args, HL_ARG_FIELDS, HL_NO_KEY);
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("id"), hl_buf_str(&reader->text));
        hl_args_put_end(args);
    } else {
        track->needs_own_name = !note.at;
    }
    if (hl_args_find(note, HL_S("thread"), &arg) && arg.kind == HL_ARG_INT)
        reader->counter.track = pf_track_of(reader, (uint64_t)arg.integer);
}

static bool is_wanted(pf_reader *reader, const pf_event *event, uint32_t index)
{
    if (reader->tracks.at[index].kind != PF_COUNTER) {
        pf_orphan(reader, "a counter's descriptor");
        return false;
    }
    hl_trace_cover(reader->trace, event->time, event->time);
    return reader->needs & HL_NEED_MARKS;
}

void pf_add_counter(pf_reader *reader, const pf_event *event)
{
    hl_arg arg;
    if (!is_wanted(reader, event, event->track) || hl_args_find(event->note, HL_S("echo"), &arg))
        return;
    if (!reader->counter.phase || !hl_args_find(event->note, HL_S("more"), &arg)) {
        start_mark(reader, event, event->track, event->note);
        reader->counter.category = event->category;
    }
    put_value(&reader->counter_args, &reader->tracks.at[event->track], event->sequence,
              event->value.value, event->value.tag == HL_PF_EVENT_REAL);
}

/* Goes through a repeated number, packed or not. */
typedef struct {
    hl_proto fields, run;
    uint32_t tag;
} number_list;

static bool next_number(number_list *list, uint64_t *out)
{
    while ((list->tag & 7) == HL_WIRE_VARINT ? !hl_proto_varint(&list->run, out)
                                             : !hl_proto_fixed(&list->run, 8, out)) {
        hl_proto_field field;
        if (!hl_proto_next(&list->fields, &field))
            return false;
        if (field.tag == list->tag || field.tag == HL_PACKED_TAG(list->tag))
            list->run = hl_proto_over(field.bytes);
    }
    return true;
}

static void add_extras(pf_reader *reader, const pf_event *event, uint32_t value_tag,
                       uint32_t track_tag)
{
    number_list values = {hl_proto_over(event->message), .tag = value_tag};
    number_list tracks = {hl_proto_over(event->message), .tag = track_tag};
    number_list probe = tracks;
    uint64_t uuid;
    if (!next_number(&probe, &uuid))
        tracks.fields = hl_proto_over(hl_buf_str(&event->sequence->defaults));
    for (uint64_t bits; next_number(&values, &bits);) {
        uint32_t index = pf_track_of(reader, next_number(&tracks, &uuid) ? uuid : 0);
        if (!is_wanted(reader, event, index))
            continue;
        start_mark(reader, event, index, (hl_args){0});
        put_value(&reader->counter_args, &reader->tracks.at[index], event->sequence, bits,
                  value_tag == HL_PF_EVENT_EXTRA_REAL);
    }
}

void pf_add_extra_counters(pf_reader *reader, const pf_event *event)
{
    add_extras(reader, event, HL_PF_EVENT_EXTRA_INT, HL_PF_EVENT_EXTRA_INT_TRACK);
    add_extras(reader, event, HL_PF_EVENT_EXTRA_REAL, HL_PF_EVENT_EXTRA_REAL_TRACK);
}
