/* The document of `hotlap frames --timeline`. */
#include <inttypes.h>

#include "analyze/frames/timeline.h"
#include "present/frames/report.h"
#include "present/frames/tables.h"

#define LEAST_GAP_US 1

static hl_value value_of(hl_args args, const char *key)
{
    hl_arg arg;
    if (!key || !hl_args_find(args, hl_str_of(key), &arg))
        return HL_NULL;
    return arg.kind == HL_ARG_TEXT ? hl_text(arg.text) : hl_count(hl_arg_to_count(&arg));
}

static hl_table *add_marked_work(hl_document *document, const hl_iterations *iterations,
                                 const hl_timeline *timeline)
{
    static const hl_column common[] = {
        {"index", "Index", HL_AS_NUMBER},
        {NULL, "Start us", HL_AS_NUMBER},
        {NULL, "Time us", HL_AS_NUMBER},
        {NULL, "Gap us", HL_AS_NUMBER},
        {NULL, "Work"},
        {"start_us"},
        {"us"},
        {"gap_us"},
        {"group"},
    };
    const hl_marked_work *work = iterations->kind->marked;
    size_t count = HL_COUNT(common);
    while (work->listed[count - HL_COUNT(common)])
        count++;
    hl_column *columns = HL_ARENA_NEW(&document->arena, hl_column, count);
    hl_value *cells = HL_ARENA_NEW(&document->arena, hl_value, count);
    for (size_t k = 0; k < count; k++)
        columns[k] =
            k < HL_COUNT(common) ? common[k] : (hl_column){work->listed[k - HL_COUNT(common)]};
    hl_table *table = hl_document_table(document, "timeline", columns, count);
    HL_EACH (const hl_timeline_entry, entry, *timeline) {
        hl_args args = hl_trace_args(iterations->trace, entry->member->span->args);
        const hl_value first[HL_COUNT(common)] = {
            value_of(args, work->index),
            hl_text(hl_str_printf(&document->arena, "%+.1f", entry->start_us)),
            hl_places(document, entry->us, 1),
            entry->gap_us >= LEAST_GAP_US ? hl_places(document, entry->gap_us, 1)
                                          : hl_text(HL_S("")),
            hl_text(work->describe(args, &document->arena)),
            hl_six_places(entry->start_us),
            hl_six_places(entry->us),
            hl_six_places(entry->gap_us),
            hl_text(hl_span_group_name(&iterations->groups, entry->member->group)),
        };
        for (size_t k = 0; k < count; k++)
            cells[k] = k < HL_COUNT(first) ? first[k] : value_of(args, columns[k].key);
        hl_table_add_row(table, cells);
    }
    return table;
}

static hl_table *add_spans(hl_document *document, const hl_iterations *iterations,
                           const hl_timeline *timeline)
{
    enum { DEEPEST_SHOWN = 20 };
    static const hl_column columns[] = {
        {NULL, "Start us", HL_AS_NUMBER},
        {NULL, "Time us", HL_AS_NUMBER},
        {NULL, "Gap us", HL_AS_NUMBER},
        {"start_us"},
        {"us"},
        {"self_us"},
        {"gap_us"},
        {"depth"},
        {"track", "Track"},
        {NULL, "Span"},
        {"name"},
        {"group"},
    };
    hl_table *table = hl_document_table(document, "timeline", columns, HL_COUNT(columns));
    hl_span_grouping grouping = iterations->groups.grouping;
    grouping.key = HL_SPANS_BY_NAME;
    HL_AUTO(hl_span_groups) names = hl_span_groups_new(iterations->trace, grouping);
    grouping.key = HL_SPANS_BY_TRACK;
    HL_AUTO(hl_span_groups) tracks = hl_span_groups_new(iterations->trace, grouping);
    HL_EACH (const hl_timeline_entry, entry, *timeline) {
        const hl_iteration_member *member = entry->member;
        hl_str name =
            hl_span_group_name(&names, hl_span_group(&names, member->track, member->span));
        int indent = 2 * (int)HL_MIN(entry->depth, DEEPEST_SHOWN);
        const hl_value cells[] = {
            hl_text(hl_str_printf(&document->arena, "%+.1f", entry->start_us)),
            hl_places(document, entry->us, 1),
            entry->gap_us >= LEAST_GAP_US ? hl_places(document, entry->gap_us, 1)
                                          : hl_text(HL_S("")),
            hl_six_places(entry->start_us),
            hl_six_places(entry->us),
            hl_six_places(member->us),
            hl_six_places(entry->gap_us),
            hl_count(entry->depth),
            hl_text(
                hl_span_group_name(&tracks, hl_span_group(&tracks, member->track, member->span))),
            hl_text(hl_str_printf(&document->arena, "%*s%s", indent, "", name.ptr)),
            hl_text(name),
            hl_text(hl_span_group_name(&iterations->groups, member->group)),
        };
        hl_table_add_row(table, cells);
    }
    return table;
}

static void introduce(hl_document *document, const hl_iterations *iterations,
                      const hl_iteration_report_options *options)
{
    const uint32_t *index = &HL_LAST(iterations->selected);
    hl_say_heading(document, "%s: frame %" PRIu64, options->title.ptr,
                   iterations->all.at[*index].number);
    hl_add_iterations(document, iterations, true, index, 1);
    hl_iteration_patterns patterns = hl_iteration_patterns_of(iterations);
    if (patterns.hitches.len && HL_LAST(patterns.hitches).iteration == *index) {
        patterns.hitches.at[0] = HL_LAST(patterns.hitches);
        patterns.hitches.len = 1;
        hl_say_heading(document, "It is a hitch");
        hl_add_hitch_table(document, iterations, &patterns, 1);
    }
    free(patterns.hitches.at);
}

void hl_report_timeline(hl_document *document, const hl_iterations *iterations,
                        const hl_iteration_report_options *options)
{
    const hl_iteration *iteration = &iterations->all.at[HL_LAST(iterations->selected)];
    hl_document_field(document, "frame", hl_count(iteration->number));
    if (options->for_programs)
        hl_report_iterations(document, iterations, options);
    else
        introduce(document, iterations, options);
    HL_AUTOFREE hl_timeline timeline = hl_iteration_timeline(iterations, iteration);
    document->main_table = iterations->kind->marked
                               ? add_marked_work(document, iterations, &timeline)
                               : add_spans(document, iterations, &timeline);
}
