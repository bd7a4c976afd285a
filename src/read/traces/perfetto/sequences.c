/* What a sequence defines for its later packets: defaults and interned texts. */
#include "read/traces/perfetto/reader.h"

pf_sequence *pf_sequence_of(pf_reader *reader, uint32_t id)
{
    pf_sequence *last = reader->sequences.len ? &reader->sequences.at[reader->last_sequence] : NULL;
    if (last && last->id == id && last->machine == reader->machine)
        return last;
    uint32_t index = HL_INTERN(
        &reader->sequence_ids, id, reader->machine, reader->sequences,
        (pf_sequence){id, reader->machine, .generation = ++reader->generations, .thread = HL_NONE});
    reader->last_sequence = index;
    return &reader->sequences.at[index];
}

void pf_clear_state(pf_reader *reader, pf_sequence *sequence)
{
    hl_buf_free(&sequence->defaults);
    *sequence = (pf_sequence){sequence->id,        sequence->machine,
                              .has_packets = true, .generation = ++reader->generations,
                              .has_state = true,   .thread = HL_NONE};
}

void pf_read_defaults(pf_sequence *sequence, hl_str message)
{
    sequence->clock = 0;
    sequence->defaults.len = 0;
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &field);) {
        if (field.tag == HL_PF_DEFAULTS_CLOCK)
            sequence->clock = (uint32_t)field.value;
        else if (field.tag == HL_PF_DEFAULTS_EVENT)
            hl_buf_add(&sequence->defaults, field.bytes);
    }
    sequence->track = hl_proto_last(hl_buf_str(&sequence->defaults), HL_PF_EVENT_TRACK).value;
}

void pf_read_interned(pf_reader *reader, const pf_sequence *sequence, hl_str message)
{
    hl_proto_field entry;
    for (hl_proto proto = hl_proto_over(message); hl_proto_next(&proto, &entry);) {
        if (entry.tag != HL_PF_INTERNED_CATEGORY && entry.tag != HL_PF_INTERNED_NAME &&
            entry.tag != HL_PF_INTERNED_KEY && entry.tag != HL_PF_INTERNED_TEXT) {
            pf_keep_for_samples(reader, sequence, &entry);
            continue;
        }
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
