/* The document of `hotlap frames --timeline`. */
#include <inttypes.h>

#include "analyze/frames/encoder_args.h"
#include "analyze/frames/timeline.h"
#include "present/frames/report.h"
#include "present/frames/tables.h"

#define LEAST_GAP_US 1

static hl_str format_of(const hl_encoder_args *args, hl_encoder_key key)
{
    return hl_encoder_has(args, key) ? args->texts[key] : HL_S("-");
}

static hl_str describe_encoder(hl_arena *arena, const hl_encoder_args *args)
{
    const uint64_t *n = args->numbers;
    if (!hl_encoder_has(args, HL_ENCODER_DRAWS))
        return hl_str_printf(arena,
                             "compute / copy after pass %" PRIu64 ": copies %" PRIu64
                             " (uniform updates %" PRIu64 ") dispatches %" PRIu64,
                             n[HL_ENCODER_PASS], n[HL_ENCODER_COPIES], n[HL_ENCODER_UPDATES],
                             n[HL_ENCODER_DISPATCHES]);
    hl_str color = format_of(args, HL_ENCODER_COLOR_FORMAT);
    hl_str depth = format_of(args, HL_ENCODER_DEPTH_FORMAT);
    return hl_str_printf(arena,
                         "pass %" PRIu64 " %" PRIu64 "x%" PRIu64 " %" PRIu64 "c%s draws %" PRIu64
                         " loads %" PRIu64 " load %" PRIu64 " KB store %" PRIu64 " KB %.*s/%.*s",
                         n[HL_ENCODER_PASS], n[HL_ENCODER_WIDTH], n[HL_ENCODER_HEIGHT],
                         n[HL_ENCODER_COLORS], n[HL_ENCODER_DEPTH] ? "+d" : "", n[HL_ENCODER_DRAWS],
                         n[HL_ENCODER_LOADS], n[HL_ENCODER_LOAD_KB], n[HL_ENCODER_STORE_KB],
                         HL_STR_ARG(color), HL_STR_ARG(depth));
}

static hl_value field_of(const hl_encoder_args *args, hl_encoder_key key)
{
    if (!hl_encoder_has(args, key))
        return HL_NULL;
    bool is_text = key == HL_ENCODER_COLOR_FORMAT || key == HL_ENCODER_DEPTH_FORMAT;
    return is_text ? hl_text(args->texts[key]) : hl_count(args->numbers[key]);
}

static hl_table *add_encoders(hl_document *document, const hl_iterations *iterations,
                              const hl_timeline *timeline)
{
    static const hl_encoder_key fields[] = {
        HL_ENCODER_SEGMENT, HL_ENCODER_PASS,     HL_ENCODER_WIDTH,        HL_ENCODER_HEIGHT,
        HL_ENCODER_COLORS,  HL_ENCODER_DEPTH,    HL_ENCODER_DRAWS,        HL_ENCODER_LOADS,
        HL_ENCODER_LOAD_KB, HL_ENCODER_STORE_KB, HL_ENCODER_COLOR_FORMAT, HL_ENCODER_DEPTH_FORMAT,
        HL_ENCODER_COPIES,  HL_ENCODER_UPDATES,  HL_ENCODER_DISPATCHES,
    };
    enum { FIRST_FIELD = 9, COLUMNS = FIRST_FIELD + HL_COUNT(fields) };
    hl_column columns[COLUMNS] = {
        {"index", "Index", HL_AS_NUMBER},
        {NULL, "Start us", HL_AS_NUMBER},
        {NULL, "us", HL_AS_NUMBER},
        {NULL, "Gap us", HL_AS_NUMBER},
        {NULL, "Work"},
        {"start_us"},
        {"us"},
        {"gap_us"},
        {"group"},
    };
    for (size_t k = 0; k < HL_COUNT(fields); k++)
        columns[FIRST_FIELD + k].key = hl_encoder_key_name(fields[k]).ptr;
    hl_table *table = hl_document_table(document, "timeline", columns, COLUMNS);
    hl_encoder_decoder decoder = {iterations->trace};
    for (size_t i = 0; i < timeline->len; i++) {
        const hl_timeline_entry *entry = &timeline->at[i];
        hl_encoder_args args;
        hl_encoder_decode(&decoder, entry->member->span->args, HL_ENCODER_KEYS, &args);
        hl_value cells[COLUMNS] = {
            field_of(&args, HL_ENCODER_INDEX),
            hl_text(hl_str_printf(&document->arena, "%+.1f", entry->start_us)),
            hl_places(document, entry->us, 1),
            entry->gap_us >= LEAST_GAP_US ? hl_places(document, entry->gap_us, 1)
                                          : hl_text(HL_S("")),
            hl_text(describe_encoder(&document->arena, &args)),
            hl_six_places(entry->start_us),
            hl_six_places(entry->us),
            hl_six_places(entry->gap_us),
            hl_text(hl_span_group_name(&iterations->groups, entry->member->group)),
        };
        for (size_t k = 0; k < HL_COUNT(fields); k++)
            cells[FIRST_FIELD + k] = field_of(&args, fields[k]);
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
        {NULL, "us", HL_AS_NUMBER},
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
    hl_span_groups names;
    hl_span_groups tracks;
    hl_span_grouping grouping = iterations->groups.grouping;
    grouping.key = HL_SPANS_BY_NAME;
    hl_span_groups_init(&names, iterations->trace, &grouping);
    grouping.key = HL_SPANS_BY_TRACK;
    hl_span_groups_init(&tracks, iterations->trace, &grouping);
    for (size_t i = 0; i < timeline->len; i++) {
        const hl_timeline_entry *entry = &timeline->at[i];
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
    hl_span_groups_free(&names);
    hl_span_groups_free(&tracks);
    return table;
}

static void introduce(hl_document *document, const hl_iterations *iterations,
                      const hl_iteration_report_options *options)
{
    const uint32_t *index = &HL_LAST(iterations->selected);
    hl_document_say(document, HL_PART_HEADING, "%s: frame %" PRIu64, options->title.ptr,
                    iterations->all.at[*index].number);
    hl_add_iteration_table(document, iterations, index, 1);
    hl_iteration_patterns patterns = hl_iteration_patterns_of(iterations);
    if (patterns.hitches.len && HL_LAST(patterns.hitches).iteration == *index) {
        patterns.hitches.at[0] = HL_LAST(patterns.hitches);
        patterns.hitches.len = 1;
        hl_document_say(document, HL_PART_HEADING, "It is a hitch");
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
    hl_timeline timeline = hl_iteration_timeline(iterations, iteration);
    document->main_table = iterations->kind == HL_FRAMES_OF_ENCODERS
                               ? add_encoders(document, iterations, &timeline)
                               : add_spans(document, iterations, &timeline);
    free(timeline.at);
}
