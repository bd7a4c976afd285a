#include "analyze/trace/span_groups.h"

#include "base/number.h"

hl_span_grouping hl_span_grouping_of(const hl_view_options *view, const char *by)
{
    static const struct {
        const char *word;
        hl_span_key key;
    } words[] = {
        {"name", HL_SPANS_BY_NAME},         {"function", HL_SPANS_BY_NAME},
        {"category", HL_SPANS_BY_CATEGORY}, {"cat", HL_SPANS_BY_CATEGORY},
        {"track", HL_SPANS_BY_TRACK},       {"thread", HL_SPANS_BY_TRACK},
        {"process", HL_SPANS_BY_PROCESS},   {"operator", HL_SPANS_BY_OPERATOR},
    };
    hl_span_grouping grouping = {by ? HL_SPANS_BY_ARG : HL_SPANS_BY_NAME,
                                 hl_str_of(by),
                                 view->with_pid,
                                 view->with_tid,
                                 view->names,
                                 view->demangling};
    for (size_t i = 0; by && i < HL_COUNT(words); i++)
        if (strcmp(by, words[i].word) == 0)
            grouping.key = words[i].key;
    if (!hl_str_take(&grouping.arg, HL_S("arg:")))
        hl_str_take(&grouping.arg, HL_S("args."));
    return grouping;
}

hl_span_groups hl_span_groups_new(const hl_trace *trace, hl_span_grouping grouping)
{
    size_t slots = HL_MAX(HL_NAME_USES * hl_strings_count(&trace->strings), trace->tracks.len);
    hl_span_groups groups = {trace, grouping, .namer = {grouping.names, grouping.demangling},
                             .known = hl_alloc_ids(slots)};
    if (grouping.key == HL_SPANS_BY_OPERATOR)
        groups.launches = hl_find_gpu_launches(trace);
    return groups;
}

hl_span_groups hl_span_groups_by_name(const hl_trace *trace, const hl_view_options *view,
                                      bool keeps_numbers)
{
    hl_span_grouping grouping = hl_span_grouping_of(view, NULL);
    grouping.keeps_numbers = keeps_numbers;
    return hl_span_groups_new(trace, grouping);
}

void hl_span_groups_free(hl_span_groups *groups)
{
    hl_strings_free(&groups->names);
    hl_namer_free(&groups->namer);
    hl_buf_free(&groups->label);
    hl_buf_free(&groups->name);
    hl_gpu_launches_free(&groups->launches);
    free(groups->known);
}

static void add_identity(const hl_trace *trace, char before, hl_identity id, hl_buf *label)
{
    hl_buf_add_byte(label, before);
    if (id.number != HL_NO_ID)
        hl_format_fixed(label, id.number * HL_FIXED_ONE);
    else
        hl_buf_add(label, id.text ? hl_trace_text(trace, id.text) : HL_S("?"));
}

static void label_track(hl_span_groups *groups, const hl_track *track)
{
    const hl_trace *trace = groups->trace;
    const hl_span_grouping *grouping = &groups->grouping;
    const hl_process *process = &trace->processes.at[track->process];
    if (grouping->key == HL_SPANS_BY_PROCESS)
        hl_process_label(trace, process, &groups->label);
    else
        hl_track_label(trace, track, &groups->label);
    if (grouping->with_pid || grouping->with_tid)
        add_identity(trace, '-', process->pid, &groups->label);
    if (grouping->with_tid)
        add_identity(trace, '/', track->tid, &groups->label);
}

static void label_operator(hl_span_groups *groups, size_t track, const hl_span *work)
{
    const hl_trace *trace = groups->trace;
    size_t index = (size_t)(work - trace->tracks.at[track].spans.at);
    const hl_span *owner = hl_operator_of(trace, hl_gpu_launch_of(&groups->launches, track, index));
    if (owner)
        hl_spell_span(&groups->namer, trace, owner, groups->grouping.keeps_numbers, &groups->name,
                      &groups->label);
    else
        hl_buf_add(&groups->label, HL_S("[no operator]"));
}

uint32_t hl_span_groups_work_out(hl_span_groups *groups, size_t track, const hl_span *span)
{
    const hl_trace *trace = groups->trace;
    hl_span_key key = groups->grouping.key;
    hl_buf *label = &groups->label;
    hl_arg arg;
    label->len = 0;
    if (key == HL_SPANS_BY_OPERATOR && (span->flags & HL_SPAN_GPU_WORK)) {
        label_operator(groups, track, span);
    } else if (key == HL_SPANS_BY_NAME || key == HL_SPANS_BY_OPERATOR) {
        hl_spell_span(&groups->namer, trace, span, groups->grouping.keeps_numbers, &groups->name,
                      label);
    } else if (key == HL_SPANS_BY_TRACK || key == HL_SPANS_BY_PROCESS) {
        label_track(groups, &trace->tracks.at[track]);
    } else if (key == HL_SPANS_BY_CATEGORY && span->category) {
        hl_buf_add(label, hl_trace_text(trace, span->category));
    } else if (key == HL_SPANS_BY_ARG &&
               hl_span_find_arg(trace, span, groups->grouping.arg, &arg)) {
        hl_arg_describe(&arg, label);
        groups->found_arg = true;
    } else {
        hl_buf_add(label, HL_S("(none)"));
    }
    uint32_t group = hl_strings_intern(&groups->names, hl_buf_str(label));
    if (key != HL_SPANS_BY_ARG && key != HL_SPANS_BY_OPERATOR)
        groups->known[hl_span_groups_slot(groups, track, span)] = group;
    return group;
}
