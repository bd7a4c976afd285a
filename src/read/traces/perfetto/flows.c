/* Flows. In Perfetto, the events that share an id are joined in order of time. */
#include "base/keys.h"
#include "base/sort.h"
#include "read/traces/perfetto/reader.h"

void pf_add_flow_ids(pf_reader *reader, hl_str event, pf_link link)
{
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(event); hl_proto_next(&proto, &field);) {
        uint32_t number = field.tag >> 3;
        bool is_old =
            number == HL_PF_EVENT_OLD_FLOW >> 3 || number == HL_PF_EVENT_OLD_FLOW_END >> 3;
        link.terminates =
            number == HL_PF_EVENT_FLOW_END >> 3 || number == HL_PF_EVENT_OLD_FLOW_END >> 3;
        if (!is_old && !link.terminates && number != HL_PF_EVENT_FLOW >> 3)
            continue;
        /* Some writers have put varints under the new numbers. */
        bool are_varints = is_old || (field.tag & 7) == HL_WIRE_VARINT;
        hl_proto ids = hl_proto_over(field.bytes);
        while (are_varints ? hl_proto_varint(&ids, &link.point.id)
                           : hl_proto_fixed(&ids, 8, &link.point.id))
            HL_PUSH(reader->links, link);
    }
}

enum { PHASE, BINDING, IMPLIED, ORDER, OFFSET, ID, NAME, CATEGORY, FIELDS, ARGS, PART_COUNT };

static bool take_parts(hl_args list, hl_arg *parts)
{
    static const hl_arg_kind kinds[PART_COUNT] = {
        HL_ARG_TEXT, HL_ARG_INT,  HL_ARG_INT,  HL_ARG_INT,    HL_ARG_INT,
        HL_ARG_INT,  HL_ARG_TEXT, HL_ARG_TEXT, HL_ARG_OBJECT, HL_ARG_OBJECT,
    };
    for (size_t i = 0; i < PART_COUNT; i++)
        if (!hl_args_next(&list, &parts[i]) || parts[i].kind != kinds[i])
            return false;
    return parts[PHASE].text.len == 1 && hl_str_contains(HL_S("stf"), parts[PHASE].text) &&
           (uint64_t)parts[BINDING].integer < HL_NONE && parts[BINDING].integer != HL_BIND_BY_ARGS;
}

static void add_noted(pf_reader *reader, const pf_event *event, hl_args list)
{
    hl_arg parts[PART_COUNT];
    if (!take_parts(list, parts) || !pf_is_time((hl_fixed)event->time + parts[OFFSET].integer)) {
        hl_damage_add(&reader->malformed, reader->offset, HL_S("a note of a flow"));
        return;
    }
    if (hl_arg_has_entries(&parts[FIELDS]))
        pf_put_fields(&reader->args, parts[FIELDS].inside);
    pf_copy_args(&reader->args, parts[ARGS].inside);
    hl_flow_point point = {
        .time = event->time + parts[OFFSET].integer,
        .id = (uint64_t)parts[ID].integer,
        .track = event->track,
        .args = hl_trace_take_args(reader->trace, &reader->args),
        .span_name = event->name,
        .phase = parts[PHASE].text.ptr[0],
        .implied = parts[IMPLIED].integer != 0,
    };
    hl_unpack_binding(&point, (uint32_t)parts[BINDING].integer);
    point.name = hl_trace_string(reader->trace, parts[NAME].text);
    point.category = hl_trace_string(reader->trace, parts[CATEGORY].text);
    HL_PUSH(reader->links, (pf_link){point, parts[ORDER].integer});
}

bool pf_add_noted_flows(pf_reader *reader, const pf_event *event)
{
    hl_arg flows;
    if (!hl_args_find(event->note, HL_S("flows"), &flows) || flows.kind != HL_ARG_ARRAY)
        return false;
    hl_arg one;
    while (hl_args_next(&flows.inside, &one))
        add_noted(reader, event, one.kind == HL_ARG_ARRAY ? one.inside : (hl_args){0});
    return true;
}

HL_DEFINE_SORT(sort_links, pf_link, a->event_time < b->event_time)

typedef struct {
    int64_t time; /* Of its last point. */
    bool open;
} flow_state;

static void choose_phase(pf_link *link, flow_state *flow)
{
    hl_flow_point *point = &link->point;
    point->phase = (char)(link->terminates ? 'f' : flow->open ? 't' : 's');
    /* An id on an end has moved to its span's start, which may precede the point before. */
    if (flow->open && point->time < flow->time) {
        point->time = HL_MAX(link->event_time - 1, flow->time);
        point->binding = HL_BIND_ENCLOSING;
    }
    *flow = (flow_state){point->time, !link->terminates};
}

void pf_finish_flows(pf_reader *reader)
{
    sort_links(reader->links.at, reader->links.len);
    hl_keys ids = {0};
    HL_VEC(flow_state) flows = {0};
    for (size_t i = 0; i < reader->links.len; i++) {
        pf_link *link = &reader->links.at[i];
        if (!link->point.phase) {
            uint32_t flow = hl_keys_intern(&ids, link->point.id, 0);
            if (flow >= flows.len)
                HL_PUSH(flows, (flow_state){0});
            choose_phase(link, &flows.at[flow]);
            link->point.name = link->point.category = hl_trace_string(reader->trace, HL_S("flow"));
        }
        link->point.track = pf_model_track(reader, link->point.track);
        hl_trace_add_flow_point(reader->trace, link->point);
    }
    hl_keys_free(&ids);
    free(flows.at);
}
