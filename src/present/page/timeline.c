/* The block "timeline": tracks, spans, flows and counters, as web/report/trace.js reads them. */
#include "present/page/timeline.h"

#include "analyze/trace/gpu_activity.h"
#include "analyze/trace/slice.h"
#include "analyze/trace/span_outline.h"
#include "base/sort.h"
#include "present/page/args.h"
#include "present/page/page.h"
#include "present/page/self_times.h"
#include "present/page/tree.h"

/* The flags of a kind of span. web/report/trace.js has the same. */
enum {
    LEAF = 1,
    WEIGHTLESS = 2,
    UNTIMED = 4,
    INSTANT = 8,
    MERGED = 16,
    NO_CALL = 32,
    UNFINISHED = 64,
    CONTEXT = 128, /* --focus drops it, but keeps a span that it holds. */
};

HL_DEFINE_SORT(sort_by_start, hl_span, a->start < b->start)

typedef struct {
    const hl_trace *trace;
    const hl_html_timeline_options *options;
    /* For each track: its self times, and for each span its index there. */
    const hl_filtered_self_times *times;
    int64_t *const *origins;
    hl_span_groups names;
    hl_namer in_full;
    hl_buf spelt;
    hl_strings categories;
    hl_map kind_ids;
    struct {
        /* `row` is the name that sums go by, and `full` a kernel's whole signature. `merged` is how
         * many spans of the kind are inside merged ones. */
        hl_numbers name, row, full, category, flags, merged;
    } kinds;
    /* `gap` is from the end of the span before at that depth, or else from the parent's start.
     * `trim` is the self time that the page works out less the true one: 0 unless spans merge. */
    hl_numbers kind, depth, gap, duration, trim, count;
    struct {
        hl_numbers start, duration, span, track; /* A negative duration is taken away. */
    } corrections;
    HL_VEC(int64_t) cursors; /* By depth, where the next gap is measured from. */
    hl_arg_packer *args;     /* May be null. */
} span_columns;

static uint32_t flags_of(const span_columns *columns, size_t track, const hl_outline_span *item,
                         bool is_instant)
{
    uint32_t own = item->span->flags;
    if (is_instant)
        return LEAF | WEIGHTLESS | UNTIMED | INSTANT | (item->count > 1 ? MERGED : 0U);
    if (item->count > 1)
        return LEAF | MERGED;
    int64_t origin =
        columns->origins[track][item->span - columns->trace->tracks.at[track].spans.at];
    return (hl_span_is_leaf(item->span) || (own & HL_SPAN_OVERLAPPING) ? LEAF : 0U) |
           (own & (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY) ? WEIGHTLESS : 0U) |
           (own & HL_SPAN_NO_CALL ? NO_CALL : 0U) | (own & HL_SPAN_UNTIMED ? UNTIMED : 0U) |
           (own & HL_SPAN_UNFINISHED ? UNFINISHED : 0U) |
           (columns->times[track].verdicts[origin] & HL_SPAN_DROPPED ? WEIGHTLESS | CONTEXT : 0U);
}

static uint32_t add_name(span_columns *columns, hl_namer *namer, const hl_span *span)
{
    columns->spelt.len = 0;
    hl_spell_span(namer, columns->trace, span, false, &columns->names.name, &columns->spelt);
    return hl_strings_intern(&columns->names.names, hl_buf_str(&columns->spelt));
}

static uint32_t kind_of(span_columns *columns, size_t track, const hl_span *span, uint32_t flags)
{
    uint32_t id = hl_map_intern(&columns->kind_ids, hl_span_name_slot(span),
                                hl_pair(span->category, flags), columns->kinds.name.len);
    if (id == columns->kinds.name.len) {
        uint32_t name = hl_span_group(&columns->names, track, span);
        hl_str category = hl_trace_text(columns->trace, span->category);
        HL_PUSH(columns->kinds.name, name);
        HL_PUSH(columns->kinds.row, add_name(columns, &columns->names.namer, span));
        HL_PUSH(columns->kinds.full,
                span->flags & HL_SPAN_KERNEL ? add_name(columns, &columns->in_full, span) : name);
        HL_PUSH(columns->kinds.category, hl_strings_intern(&columns->categories, category));
        HL_PUSH(columns->kinds.flags, flags);
        HL_PUSH(columns->kinds.merged, 0);
    }
    return id;
}

static void add_spans(span_columns *columns, size_t track, const hl_outline *outline,
                      bool are_instants)
{
    size_t first = columns->kind.len;
    const hl_window *window = &columns->options->scope.window;
    columns->cursors.len = 0;
    HL_PUSH(columns->cursors, columns->trace->origin);
    HL_EACH (const hl_outline_span, item, outline->spans) {
        uint32_t flags = flags_of(columns, track, item, are_instants);
        int64_t end = item->start + item->duration;
        int64_t weight = flags & WEIGHTLESS ? 0 : hl_window_overlap(window, item->start, end);
        HL_PUSH(columns->kind, kind_of(columns, track, item->span, flags));
        HL_PUSH(columns->depth, item->depth);
        HL_PUSH(columns->gap, (double)(item->start - columns->cursors.at[item->depth]));
        HL_PUSH(columns->duration, (double)item->duration);
        HL_PUSH(columns->trim, (double)(weight - item->self));
        if (item->parent != HL_NONE &&
            !(flags_of(columns, track, &outline->spans.at[item->parent], false) & WEIGHTLESS))
            columns->trim.at[first + item->parent] -= (double)weight;
        HL_PUSH(columns->count, item->count - 1);
        columns->cursors.at[item->depth] = end;
        if (columns->cursors.len == item->depth + 1)
            HL_PUSH(columns->cursors, 0);
        if (!(flags & LEAF))
            columns->cursors.at[item->depth + 1] = item->start;
        if (columns->args)
            hl_arg_packer_add(columns->args, flags & MERGED ? NULL : item->span);
    }
}

/* Adds the outline's spans, and turns its `places` into indexes in the page, or HL_NONE for the
 * spans that are merged. */
static void add_outline(span_columns *columns, size_t index, const hl_track *track,
                        hl_outline *outline, bool are_instants)
{
    uint32_t first = (uint32_t)columns->kind.len;
    add_spans(columns, index, outline, are_instants);
    for (size_t i = 0; i < track->spans.len; i++) {
        bool is_merged = outline->spans.at[outline->places[i]].count > 1;
        outline->places[i] = is_merged ? HL_NONE : first + outline->places[i];
        if (is_merged) {
            uint32_t kind = kind_of(columns, index, &track->spans.at[i], LEAF | MERGED);
            columns->kinds.merged.at[kind]++;
        }
    }
    free(outline->spans.at);
}

/* `shown_as` is the track's index in the page, or -1. A correction that the page cannot take, since
 * its span is merged or there are too many, stays in that span's `trim`. */
static void add_corrections(span_columns *columns, size_t track, const uint32_t *places,
                            double shown_as)
{
    const hl_filtered_self_times *times = &columns->times[track];
    size_t count = columns->trace->tracks.at[track].spans.len;
    HL_EACH (const hl_self_correction, one, times->corrections) {
        double signed_duration = (double)(one->sign * (one->end - one->start));
        size_t span = HL_COUNT_LEADING(k, count, columns->origins[track][k] < one->span);
        if (span < count) {
            if (places[span] == HL_NONE ||
                columns->corrections.span.len >= columns->options->most_spans)
                continue;
            columns->trim.at[places[span]] += signed_duration;
        }
        HL_PUSH(columns->corrections.start, (double)(one->start - columns->trace->origin));
        HL_PUSH(columns->corrections.duration, signed_duration);
        HL_PUSH(columns->corrections.span, span < count ? places[span] : -1.0);
        HL_PUSH(columns->corrections.track, shown_as);
    }
}

static void pack_spans(hl_pack *pack, span_columns *columns)
{
    hl_pack_strings(pack, "names", &columns->names.names);
    hl_pack_strings(pack, "categories", &columns->categories);
    hl_pack_open(pack, "kinds", '{');
    hl_pack_column(pack, "name", &columns->kinds.name);
    hl_pack_column(pack, "row", &columns->kinds.row);
    hl_pack_column(pack, "full", &columns->kinds.full);
    hl_pack_column(pack, "merged", &columns->kinds.merged);
    hl_pack_column(pack, "category", &columns->kinds.category);
    hl_pack_column(pack, "flags", &columns->kinds.flags);
    hl_pack_close(pack, '}');
    hl_pack_open(pack, "spans", '{');
    hl_pack_column(pack, "kind", &columns->kind);
    hl_pack_column(pack, "depth", &columns->depth);
    hl_pack_column(pack, "gap", &columns->gap);
    hl_pack_column(pack, "duration", &columns->duration);
    hl_pack_column(pack, "trim", &columns->trim);
    hl_pack_column(pack, "others", &columns->count);
    hl_pack_close(pack, '}');
    hl_pack_open(pack, "corrections", '{');
    hl_pack_rising_column(pack, "start", &columns->corrections.start);
    hl_pack_column(pack, "duration", &columns->corrections.duration);
    hl_pack_rising_column(pack, "span", &columns->corrections.span);
    hl_pack_column(pack, "track", &columns->corrections.track);
    hl_pack_close(pack, '}');
    hl_span_groups_free(&columns->names);
    hl_namer_free(&columns->in_full);
    hl_buf_free(&columns->spelt);
    hl_strings_free(&columns->categories);
    hl_map_free(&columns->kind_ids);
    free(columns->cursors.at);
}

/* The trace's tracks, then for each another that holds its instants as spans of no length. */
static hl_track *tracks_with_instants(const hl_trace *trace)
{
    size_t count = trace->tracks.len;
    hl_track *tracks = HL_NEW(hl_track, 2 * count);
    HL_EACH (const hl_mark, mark, trace->marks)
        if (hl_mark_is_instant(mark))
            HL_PUSH(tracks[count + mark->track].spans,
                    (hl_span){mark->time, 0, mark->name, mark->category, mark->args, 0, HL_NONE});
    for (size_t i = 0; i < count; i++) {
        tracks[i] = trace->tracks.at[i];
        sort_by_start(tracks[count + i].spans.at, tracks[count + i].spans.len);
    }
    return tracks;
}

/* For each process, the flags of its GPU tracks' spans, or 0 if it also has a thread with spans. */
static uint32_t *find_devices(const hl_trace *trace)
{
    uint32_t *flags = HL_NEW(uint32_t, trace->processes.len);
    const hl_track *tracks = trace->tracks.at;
    for (size_t t = 0; t < trace->tracks.len; t++)
        for (size_t i = 0; tracks[t].kind == HL_TRACK_GPU && i < tracks[t].spans.len; i++)
            flags[tracks[t].process] |= tracks[t].spans.at[i].flags;
    for (size_t t = 0; t < trace->tracks.len; t++)
        if (tracks[t].kind == HL_TRACK_THREAD && tracks[t].spans.len)
            flags[tracks[t].process] = 0;
    return flags;
}

static void add_processes(hl_pack *pack, const hl_trace *trace)
{
    HL_AUTOFREE uint32_t *devices = find_devices(trace);
    HL_AUTO(hl_buf) label = {0};
    hl_pack_open(pack, "processes", '[');
    for (size_t i = 0; i < trace->processes.len; i++) {
        const hl_process *process = &trace->processes.at[i];
        label.len = 0;
        if (trace->inputs.len > 1) {
            hl_buf_add(&label,
                       hl_str_basename(hl_trace_text(trace, trace->inputs.at[process->input])));
            hl_buf_add_text(&label, ": ");
        }
        if (devices[i])
            hl_device_label(trace, process, devices[i] & HL_SPAN_PASS, &label);
        else
            hl_process_label(trace, process, &label);
        if (!devices[i] && process->name && process->pid.number != HL_NO_ID) {
            hl_buf_add_text(&label, " (pid ");
            hl_format_i64(&label, process->pid.number);
            hl_buf_add_byte(&label, ')');
        }
        hl_pack_text(pack, NULL, hl_buf_str(&label));
    }
    hl_pack_close(pack, ']');
}

static void add_track(hl_pack *pack, const span_columns *columns, size_t index, size_t spans,
                      size_t instants)
{
    const hl_trace *trace = columns->trace;
    const hl_track *track = &trace->tracks.at[index];
    bool with_async = columns->options->scope.with_async;
    HL_AUTO(hl_buf) label = {0};
    hl_track_label(trace, track, &label);
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "name", hl_buf_str(&label));
    hl_pack_value(pack, "process", hl_count(track->process));
    hl_pack_value(pack, "spans", hl_count(spans));
    hl_pack_value(pack, "instants", hl_count(instants));
    hl_pack_value(pack, "counted", hl_bool(with_async || track->kind != HL_TRACK_ASYNC));
    hl_pack_value(pack, "id", hl_count(index));
    hl_pack_close(pack, '}');
}

/* `places` has, for each span of each track, its index in the page or HL_NONE. */
static void add_flows(hl_pack *pack, const hl_trace *trace, uint32_t *const *places)
{
    hl_numbers ends[2] = {{0}};
    for (size_t i = 0; i < trace->flows.len; i++) {
        const hl_flow_point *from = &trace->flow_points.at[trace->flows.at[i].from];
        const hl_flow_point *to = &trace->flow_points.at[trace->flows.at[i].to];
        uint32_t first = places[from->track][from->span];
        uint32_t second = places[to->track][to->span];
        if (first != HL_NONE && second != HL_NONE) {
            HL_PUSH(ends[0], first);
            HL_PUSH(ends[1], second);
        }
    }
    hl_pack_open(pack, "flows", '{');
    hl_pack_rising_column(pack, "from", &ends[0]);
    hl_pack_rising_column(pack, "to", &ends[1]);
    hl_pack_close(pack, '}');
}

/* Growing a column step by step would copy it, and touch twice the memory. */
static void reserve_spans(span_columns *columns)
{
    size_t count = columns->trace->marks.len;
    for (size_t i = 0; i < columns->trace->tracks.len; i++)
        count += columns->trace->tracks.at[i].spans.len;
    hl_numbers *all[] = {&columns->kind,     &columns->depth, &columns->gap,
                         &columns->duration, &columns->trim,  &columns->count};
    for (size_t i = 0; i < HL_COUNT(all); i++)
        HL_RESERVE(*all[i], HL_MIN(count, columns->options->most_spans));
}

/* Returns the duration under which spans were merged, or 0. */
static int64_t add_tracks(hl_pack *pack, span_columns *columns)
{
    const hl_trace *trace = columns->trace;
    size_t count = trace->tracks.len;
    HL_AUTOFREE hl_track *tracks = tracks_with_instants(trace);
    int64_t shortest = hl_outline_threshold(tracks, 2 * count, columns->options->most_spans);
    HL_AUTOFREE uint32_t **places = HL_NEW(uint32_t *, count);
    double shown = 0;
    hl_pack_open(pack, "tracks", '[');
    for (size_t i = 0; i < count; i++) {
        int64_t *self = columns->times[i].self;
        for (size_t k = 0; k < tracks[i].spans.len; k++)
            self[k] = self[columns->origins[i][k]];
        hl_outline spans = hl_outline_of(&tracks[i], self, shortest);
        hl_outline instants = hl_outline_of(&tracks[count + i], NULL, shortest);
        bool is_shown = spans.spans.len + instants.spans.len > 0;
        if (is_shown)
            add_track(pack, columns, i, spans.spans.len, instants.spans.len);
        add_outline(columns, i, &tracks[i], &spans, false);
        add_outline(columns, i, &tracks[count + i], &instants, true);
        places[i] = spans.places;
        add_corrections(columns, i, places[i], is_shown ? shown++ : -1);
        free(instants.places);
        free(tracks[count + i].spans.at);
    }
    hl_pack_close(pack, ']');
    add_flows(pack, trace, places);
    for (size_t i = 0; i < count; i++)
        free(places[i]);
    return shortest;
}

static void add_timeline(hl_sink *sink, span_columns columns, const hl_observer *observer)
{
    const hl_trace *trace = columns.trace;
    const hl_html_timeline_options *options = columns.options;
    const hl_span_scope *scope = &options->scope;
    hl_arg_packer args = {sink, trace};
    columns.args = options->without_args ? NULL : &args;
    columns.in_full = (hl_namer){HL_NAMES_FULL, scope->view->demangling};
    columns.names = hl_span_groups_by_name(trace, scope->view, true);
    hl_pack pack = {0};
    int64_t from = HL_MIN(HL_MAX(trace->start, scope->window.from), trace->end);
    int64_t to = HL_MAX(HL_MIN(trace->end, scope->window.to), from);
    hl_pack_value(&pack, "start", hl_exact((from - trace->origin) * HL_FIXED_ONE));
    hl_pack_value(&pack, "end", hl_exact((to - trace->origin) * HL_FIXED_ONE));
    hl_pack_value(&pack, "spansAnArgsBlock", hl_count(HL_SPANS_AN_ARGS_BLOCK));
    hl_pack_text(&pack, "mergedName", HL_S(HL_MERGED_NAME));
    hl_pack_value(&pack, "collapsesRecursion", hl_bool(scope->view->collapse_recursion));
    add_processes(&pack, trace);
    reserve_spans(&columns);
    int64_t shortest = add_tracks(&pack, &columns);
    hl_pack_value(&pack, "mergedUnder", hl_count((uint64_t)shortest));
    hl_arg_packer_end(&args);
    pack_spans(&pack, &columns);
    if (hl_pack_counters(&pack, trace, options->most_spans))
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "the counters have over %zu values (--max-spans), so the timeline keeps the "
                  "least and greatest of each few",
                  options->most_spans);
    hl_html_add(sink, "timeline", &pack);
    if (!shortest)
        return;
    HL_AUTO(hl_buf) duration = {0};
    hl_format_duration(&duration, (double)shortest);
    hl_notify(observer, HL_NOTICE_CHOICE,
              "the trace has over %zu spans (--max-spans), so the timeline merges those under %s; "
              "lower bounds are marked, and --time keeps one part in full",
              options->most_spans, hl_buf_cstr(&duration));
}

bool hl_html_add_timeline(hl_sink *sink, const hl_trace *whole,
                          const hl_html_timeline_options *options, const hl_observer *observer,
                          hl_error *err)
{
    hl_trace *trace = hl_trace_copy(whole);
    /* Self times are taken before the cut, while every span still has all its children. */
    size_t count = trace->tracks.len;
    HL_AUTOFREE hl_filtered_self_times *times = HL_NEW(hl_filtered_self_times, count);
    HL_AUTOFREE int64_t **origins = HL_NEW(int64_t *, count);
    hl_span_filter filter = hl_span_filter_new(trace, &options->scope, NULL);
    for (size_t i = 0; i < count; i++) {
        times[i] = hl_filtered_self_times_of(&filter, i);
        if (!hl_span_filter_track(&filter, i))
            times[i].corrections.len = 0;
        origins[i] = HL_NEW(int64_t, trace->tracks.at[i].spans.len);
        for (size_t k = 0; k < trace->tracks.at[i].spans.len; k++)
            origins[i][k] = (int64_t)k;
    }
    hl_extend_unfinished_spans(trace);
    hl_link_launches(trace);
    hl_slice_options slice = {options->scope, .companions = origins};
    bool ok = hl_span_filter_end(&filter, err) && hl_trace_slice(trace, &slice, NULL, err);
    if (ok)
        add_timeline(sink, (span_columns){trace, options, times, origins}, observer);
    for (size_t i = 0; i < count; i++) {
        hl_filtered_self_times_free(&times[i]);
        free(origins[i]);
    }
    hl_trace_free(trace);
    return ok;
}
