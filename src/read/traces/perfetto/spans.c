/* Where a track's span events wait for the end of the file: in the track, or packed in a store. */
#include "read/traces/perfetto/reader.h"
#include "read/traces/span_roles.h"

pf_label *pf_label_of(pf_reader *reader, uint32_t name, uint32_t category)
{
    uint32_t id = hl_map_intern(&reader->label_ids, name, category, reader->labels.len);
    if (id == reader->labels.len) {
        hl_str text = hl_trace_text(reader->trace, name);
        uint32_t role = hl_span_role(hl_trace_text(reader->trace, category), text);
        HL_PUSH(reader->labels, (pf_label){name,
                                           category,
                                           role,
                                           hl_summary_args_of(role, text) != HL_SUMMARY_NONE,
                                           {HL_NONE, HL_NONE}});
    }
    return &reader->labels.at[id];
}

/* `role` is all the flags that an event in the store does not have itself. */
static uint32_t stored_label(pf_reader *reader, pf_label *label, uint32_t role, bool is_end)
{
    hl_packed_label packed = {label->name, label->category, is_end ? HL_SPAN_ENDS_ANY : role};
    if (!is_end && role != label->role)
        return hl_span_store_label(reader->store, packed);
    if (label->stored[is_end] == HL_NONE)
        label->stored[is_end] = hl_span_store_label(reader->store, packed);
    return label->stored[is_end];
}

void pf_add_span(pf_reader *reader, const pf_event *event, uint32_t flags, int64_t duration)
{
    const uint32_t own_flags = HL_PACKED_LOW_FLAGS | HL_SPAN_END_EVENT;
    pf_track *track = &reader->tracks.at[event->track];
    track->has_events = true;
    if (reader->args.len)
        hl_args_put_end(&reader->args);
    hl_str args = hl_buf_str(&reader->args);
    reader->args.len = 0;
    if (reader->store) {
        uint32_t label =
            stored_label(reader, event->label, flags & ~own_flags, flags & HL_SPAN_END_EVENT);
        flags = (flags & own_flags) | (track->paired ? HL_SPAN_PAIRED : 0U);
        hl_trace_cover(reader->trace, event->time, event->time + duration);
        hl_span_store_add(reader->store, &(hl_packed_event){event->time, duration, event->track,
                                                            label, flags, args});
        return;
    }
    HL_RESERVE(track->events, 1);
    hl_span *span = &track->events.at[track->events.len++];
    span->start = event->time;
    span->duration = duration;
    span->name = event->name;
    span->category = event->category;
    span->args = args.len ? hl_trace_add_args(reader->trace, args) : 0;
    span->end_args = span->parent = 0;
    span->flags = flags;
}

static void set_links(pf_reader *reader, pf_end_links links)
{
    hl_span *end = &reader->tracks.at[links.track].events.at[links.place];
    end->parent = links.first;
    end->end_args = links.count;
}

void pf_link_end(pf_reader *reader, uint32_t track, size_t first)
{
    uint64_t events =
        reader->store ? reader->store->tracks.at[track].count : reader->tracks.at[track].events.len;
    pf_end_links links = {track, (uint32_t)events - 1, (uint32_t)first,
                          (uint32_t)(reader->links.len - first)};
    reader->tracks.at[track].is_irregular = true;
    if (reader->store)
        HL_PUSH(reader->end_links, links);
    else
        set_links(reader, links);
}

/* Tracks that share one of the model's are paired apart, and so are a thread's atrace spans. */
static void find_irregular_tracks(pf_reader *reader)
{
    size_t *feeders = HL_NEW(size_t, reader->trace->tracks.len);
    for (size_t i = 0; i < reader->tracks.len; i++) {
        const pf_track *track = &reader->tracks.at[i];
        if (track->has_events && !pf_is_async(reader, track))
            feeders[track->model]++;
    }
    for (size_t i = 0; i < reader->tracks.len; i++) {
        pf_track *track = &reader->tracks.at[i];
        track->is_irregular |=
            track->has_events && (pf_is_async(reader, track) || feeders[track->model] > 1 ||
                                  reader->system.ftrace.events.len);
    }
    free(feeders);
}

static bool take_out(pf_reader *reader, uint32_t index, hl_error *err)
{
    hl_span_list *events = &reader->tracks.at[index].events;
    if (!hl_span_store_unpack_track(reader->store, index, events, err) ||
        !hl_span_store_move_args(reader->store, index, events, reader->trace, err))
        return false;
    for (size_t i = 0; i < events->len; i++)
        events->at[i].flags &= ~(uint32_t)HL_SPAN_ENDS_ANY;
    hl_span_store_empty_track(reader->store, index);
    return true;
}

bool pf_sort_out_store(pf_reader *reader, hl_error *err)
{
    hl_span_store *store = reader->store;
    hl_span_store_close(store);
    find_irregular_tracks(reader);
    uint32_t *models = hl_alloc_ids(store->tracks.len);
    bool ok = true;
    for (uint32_t i = 0; ok && i < store->tracks.len; i++) {
        const pf_track *track = &reader->tracks.at[i];
        if (track->has_events && !pf_is_async(reader, track))
            models[i] = track->model;
        ok = !track->is_irregular || take_out(reader, i, err);
    }
    for (size_t i = 0; ok && i < reader->end_links.len; i++)
        set_links(reader, reader->end_links.at[i]);
    if (ok)
        hl_span_store_renumber(store, models);
    free(models);
    return ok;
}
