#include "read/traces/iteration_kinds.h"

#define ADDRESS_OF(name) &hl_##name##_iterations,
static const hl_iteration_kind *const kinds[] = {HL_EACH_ITERATION_KIND(ADDRESS_OF)};

static bool spells(const hl_trace *trace, uint32_t id, const char *text)
{
    return !text || hl_str_eq(hl_trace_text(trace, id), hl_str_of(text));
}

const hl_iteration_kind *hl_iteration_kind_at(const hl_trace *trace, const hl_mark *mark)
{
    for (size_t k = 0; k < HL_COUNT(kinds) && hl_mark_is_instant(mark); k++)
        if (kinds[k]->marked && spells(trace, mark->category, kinds[k]->category) &&
            spells(trace, mark->name, kinds[k]->name))
            return kinds[k];
    return NULL;
}

bool hl_is_stated_iteration(const hl_trace *trace, uint32_t name, uint32_t category)
{
    for (size_t k = 0; k < HL_COUNT(kinds) && category; k++)
        if (!kinds[k]->marked && spells(trace, category, kinds[k]->category) &&
            spells(trace, name, kinds[k]->name))
            return true;
    return false;
}

const char *hl_usual_span_key(const char *word)
{
    for (size_t k = 0; word && k < HL_COUNT(kinds); k++) {
        if (kinds[k]->span_name && strcmp(word, kinds[k]->span_name) == 0)
            return "name";
        if (kinds[k]->span_category && strcmp(word, kinds[k]->span_category) == 0)
            return "category";
    }
    return word;
}

/* 0 if the trace has no such string. */
static uint32_t id_of(const hl_trace *trace, const char *text)
{
    uint32_t id = (uint32_t)hl_strings_count(&trace->strings) - 1;
    hl_str wanted = hl_str_of(text);
    while (id && !hl_str_eq(hl_trace_text(trace, id), wanted))
        id--;
    return id;
}

static void state_spans(hl_trace *trace, const hl_iteration_kind *kind)
{
    uint32_t category = id_of(trace, kind->category);
    for (size_t t = 0; t < trace->tracks.len && category; t++) {
        hl_track *track = &trace->tracks.at[t];
        if (track->iterations)
            continue;
        for (size_t i = 0; i < track->spans.len; i++) {
            hl_span *span = &track->spans.at[i];
            if (span->category == category && spells(trace, span->name, kind->name)) {
                span->flags |= HL_SPAN_ITERATION;
                track->iterations = kind;
            }
        }
    }
}

void hl_state_iterations(hl_trace *trace)
{
    for (size_t i = 0; i < trace->marks.len; i++) {
        hl_mark *mark = &trace->marks.at[i];
        hl_track *track = &trace->tracks.at[mark->track];
        const hl_iteration_kind *kind = hl_iteration_kind_at(trace, mark);
        track->iterations = track->iterations ? track->iterations : kind;
        mark->starts_iteration = kind && kind == track->iterations;
    }
    for (size_t k = 0; k < HL_COUNT(kinds); k++)
        if (!kinds[k]->marked)
            state_spans(trace, kinds[k]);
}
