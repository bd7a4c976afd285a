/* The block "timeline": tracks, spans, flows and counters, as web/report/trace.js reads them. */
#include "analyze/trace/slice.h"
#include "analyze/trace/span_outline.h"
#include "present/page/args.h"
#include "present/page/counters.h"
#include "present/page/tree.h"
#include "write/html/html.h"

/* The flags of a kind of span. web/report/trace.js has the same. */
enum { LEAF = 1, WEIGHTLESS = 2, UNTIMED = 4, INSTANT = 8, MERGED = 16, NO_CALL = 32 };

#define HL_SORT_NAME sort_by_start
#define HL_SORT_TYPE hl_span
#define HL_SORT_BEFORE(a, b) ((a)->start < (b)->start)
#include "base/sort_template.h"

typedef struct {
    const hl_trace *trace;
    const hl_window *window; /* Only time inside it counts. */
    hl_span_groups names;
    hl_buf row_name;
    hl_strings categories;
    hl_map kind_ids;
    struct {
        hl_numbers name, row, category, flags; /* `row` is the name that sums go by. */
    } kinds;
    /* `gap` is from the end of the span before at that depth, or else from the parent's start.
     * `trim` is what self time is less than the duration less the children's, so mostly 0. */
    hl_numbers kind, depth, gap, duration, trim, count;
    HL_VEC(int64_t) cursors; /* By depth, where the next gap is measured from. */
    hl_arg_packer *args;     /* May be null. */
} span_columns;

static uint32_t flags_of(const hl_outline_span *item, bool is_instant)
{
    uint32_t own = item->span->flags;
    if (is_instant)
        return LEAF | WEIGHTLESS | UNTIMED | INSTANT | (item->count > 1 ? MERGED : 0U);
    if (item->count > 1)
        return LEAF | MERGED;
    return (hl_span_is_leaf(item->span) || (own & HL_SPAN_OVERLAPPING) ? LEAF : 0U) |
           (own & (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY) ? WEIGHTLESS : 0U) |
           (own & HL_SPAN_NO_CALL ? NO_CALL : 0U) | (own & HL_SPAN_UNTIMED ? UNTIMED : 0U);
}

static uint32_t kind_of(span_columns *columns, size_t track, const hl_span *span, uint32_t flags)
{
    uint32_t name = hl_span_group(&columns->names, track, span);
    uint32_t id = hl_map_intern(&columns->kind_ids, hl_pair(name, span->category), flags,
                                columns->kinds.name.len);
    if (id == columns->kinds.name.len) {
        hl_str category = hl_trace_text(columns->trace, span->category);
        hl_span_groups *names = &columns->names;
        columns->row_name.len = 0;
        hl_spell_span(&names->namer, columns->trace, span, false, &names->name, &columns->row_name);
        HL_PUSH(columns->kinds.name, name);
        HL_PUSH(columns->kinds.row,
                hl_strings_intern(&names->names, hl_buf_str(&columns->row_name)));
        HL_PUSH(columns->kinds.category, hl_strings_intern(&columns->categories, category));
        HL_PUSH(columns->kinds.flags, flags);
    }
    return id;
}

static void add_spans(span_columns *columns, size_t track, const hl_outline *outline,
                      bool are_instants)
{
    size_t first = columns->kind.len;
    columns->cursors.len = 0;
    HL_PUSH(columns->cursors, columns->trace->origin);
    for (size_t i = 0; i < outline->spans.len; i++) {
        const hl_outline_span *item = &outline->spans.at[i];
        uint32_t flags = flags_of(item, are_instants);
        int64_t end = item->start + item->duration;
        int64_t weight =
            flags & WEIGHTLESS ? 0 : hl_window_overlap(columns->window, item->start, end);
        HL_PUSH(columns->kind, kind_of(columns, track, item->span, flags));
        HL_PUSH(columns->depth, item->depth);
        HL_PUSH(columns->gap, (double)(item->start - columns->cursors.at[item->depth]));
        HL_PUSH(columns->duration, (double)item->duration);
        HL_PUSH(columns->trim, (double)(weight - item->self));
        if (item->parent != HL_NONE &&
            !(flags_of(&outline->spans.at[item->parent], false) & WEIGHTLESS))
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

static void pack_spans(hl_pack *pack, span_columns *columns)
{
    hl_pack_strings(pack, "names", &columns->names.names);
    hl_pack_strings(pack, "categories", &columns->categories);
    hl_pack_open(pack, "kinds", '{');
    hl_pack_column(pack, "name", &columns->kinds.name);
    hl_pack_column(pack, "row", &columns->kinds.row);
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
    hl_span_groups_free(&columns->names);
    hl_buf_free(&columns->row_name);
    hl_strings_free(&columns->categories);
    hl_map_free(&columns->kind_ids);
    free(columns->cursors.at);
}

/* The trace's tracks, then for each another that holds its instants as spans of no length. */
static hl_track *tracks_with_instants(const hl_trace *trace)
{
    size_t count = trace->tracks.len;
    hl_track *tracks = HL_NEW(hl_track, 2 * count);
    for (size_t i = 0; i < trace->marks.len; i++) {
        const hl_mark *mark = &trace->marks.at[i];
        if (hl_mark_is_instant(mark))
            HL_PUSH(tracks[count + mark->track].spans,
                    (hl_span){mark->time, 0, mark->name, mark->category, mark->args, 0, HL_NONE});
    }
    for (size_t i = 0; i < count; i++) {
        tracks[i] = trace->tracks.at[i];
        sort_by_start(tracks[count + i].spans.at, tracks[count + i].spans.len);
    }
    return tracks;
}

static void add_processes(hl_pack *pack, const hl_trace *trace)
{
    hl_buf label = {0};
    hl_pack_open(pack, "processes", '[');
    for (size_t i = 0; i < trace->processes.len; i++) {
        const hl_process *process = &trace->processes.at[i];
        label.len = 0;
        if (trace->inputs.len > 1) {
            hl_buf_add(&label,
                       hl_str_basename(hl_trace_text(trace, trace->inputs.at[process->input])));
            hl_buf_add_text(&label, ": ");
        }
        hl_process_label(trace, process, &label);
        if (process->name && process->pid.number != HL_NO_ID) {
            hl_buf_add_text(&label, " (pid ");
            hl_format_i64(&label, process->pid.number);
            hl_buf_add_byte(&label, ')');
        }
        hl_pack_text(pack, NULL, hl_buf_str(&label));
    }
    hl_pack_close(pack, ']');
    hl_buf_free(&label);
}

static void add_track(hl_pack *pack, const hl_trace *trace, const hl_track *track, size_t spans,
                      size_t instants, bool with_async)
{
    hl_buf label = {0};
    hl_track_label(trace, track, &label);
    hl_pack_open(pack, NULL, '{');
    hl_pack_text(pack, "name", hl_buf_str(&label));
    hl_pack_value(pack, "process", hl_count(track->process));
    hl_pack_value(pack, "spans", hl_count(spans));
    hl_pack_value(pack, "instants", hl_count(instants));
    hl_pack_value(pack, "counted", hl_bool(with_async || track->kind != HL_TRACK_ASYNC));
    hl_pack_close(pack, '}');
    hl_buf_free(&label);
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

/* Returns the duration under which spans were merged, or 0. */
static int64_t add_tracks(hl_pack *pack, span_columns *columns, int64_t *const *self_times,
                          const hl_html_timeline_options *options)
{
    const hl_trace *trace = columns->trace;
    size_t count = trace->tracks.len;
    hl_track *tracks = tracks_with_instants(trace);
    int64_t shortest = hl_outline_threshold(tracks, 2 * count, options->most_spans);
    uint32_t **places = HL_NEW(uint32_t *, count);
    hl_pack_open(pack, "tracks", '[');
    for (size_t i = 0; i < count; i++) {
        hl_outline spans = hl_outline_of(&tracks[i], self_times[i], shortest);
        hl_outline instants = hl_outline_of(&tracks[count + i], NULL, shortest);
        places[i] = spans.places;
        for (size_t k = 0; k < tracks[i].spans.len; k++)
            places[i][k] = spans.spans.at[places[i][k]].count > 1
                               ? HL_NONE
                               : places[i][k] + (uint32_t)columns->kind.len;
        if (spans.spans.len + instants.spans.len)
            add_track(pack, trace, &tracks[i], spans.spans.len, instants.spans.len,
                      options->scope.with_async);
        add_spans(columns, i, &spans, false);
        add_spans(columns, i, &instants, true);
        free(spans.spans.at);
        free(instants.spans.at);
        free(instants.places);
        free(tracks[count + i].spans.at);
    }
    hl_pack_close(pack, ']');
    add_flows(pack, trace, places);
    for (size_t i = 0; i < count; i++)
        free(places[i]);
    free(places);
    free(tracks);
    return shortest;
}

static void add_timeline(hl_sink *sink, const hl_trace *trace, int64_t *const *self_times,
                         const hl_html_timeline_options *options, const hl_observer *observer)
{
    const hl_span_scope *scope = &options->scope;
    hl_arg_packer args = {sink, trace};
    span_columns columns = {trace, &scope->window, .args = options->without_args ? NULL : &args};
    hl_span_groups_init(&columns.names, trace,
                        &(hl_span_grouping){.names = scope->view->names,
                                            .demangling = scope->view->demangling,
                                            .keeps_numbers = true});
    hl_pack pack = {0};
    int64_t from = HL_MIN(HL_MAX(trace->start, scope->window.from), trace->end);
    int64_t to = HL_MAX(HL_MIN(trace->end, scope->window.to), from);
    hl_pack_value(&pack, "start", hl_exact((from - trace->origin) * HL_FIXED_ONE));
    hl_pack_value(&pack, "end", hl_exact((to - trace->origin) * HL_FIXED_ONE));
    hl_pack_value(&pack, "spansAnArgsBlock", hl_count(HL_SPANS_AN_ARGS_BLOCK));
    hl_pack_text(&pack, "mergedName", HL_S(HL_MERGED_NAME));
    add_processes(&pack, trace);
    int64_t shortest = add_tracks(&pack, &columns, self_times, options);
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
    hl_buf duration = {0};
    hl_format_duration(&duration, (double)shortest);
    hl_notify(observer, HL_NOTICE_CHOICE,
              "the trace has over %zu spans (--max-spans), so the timeline merges those under %s; "
              "totals stay exact, and --time keeps one part in full",
              options->most_spans, hl_buf_cstr(&duration));
    hl_buf_free(&duration);
}

bool hl_html_add_timeline(hl_sink *sink, hl_trace *trace, const hl_html_timeline_options *options,
                          const hl_observer *observer, hl_error *err)
{
    /* Taken before the cut, so that a span does not gain the time of the children that it loses. */
    size_t count = trace->tracks.len;
    int64_t **self_times = HL_NEW(int64_t *, count);
    for (size_t i = 0; i < count; i++) {
        self_times[i] = HL_NEW(int64_t, trace->tracks.at[i].spans.len);
        hl_track_self_times(&trace->tracks.at[i], &options->scope.window, self_times[i]);
    }
    hl_slice_options slice = {options->scope, .companions = self_times};
    slice.scope.with_async = true;
    bool ok = !hl_slice_cuts_anything(&slice) || hl_trace_slice(trace, &slice, NULL, err);
    if (ok)
        add_timeline(sink, trace, self_times, options, observer);
    for (size_t i = 0; i < count; i++)
        free(self_times[i]);
    free(self_times);
    return ok;
}
