/* The block "paths": where the critical path runs on each track of the timeline. */
#include "analyze/why/path.h"
#include "base/sort.h"
#include "present/page/page.h"

HL_DEFINE_SORT(sort_by_start, hl_path_leg, a->start < b->start)

/* When the path enters and leaves a track, by turns, in nanoseconds from the origin. */
typedef hl_numbers track_path;

/* The paths of several steps can overlap. With more legs than the page has room for spans, those
 * that are close together are joined too. */
static void add_legs(track_path *paths, const hl_trace *trace, hl_critical_path *path, size_t most)
{
    double near = path->legs.len > most ? (double)(trace->end - trace->start) / (double)most : 0;
    sort_by_start(path->legs.at, path->legs.len);
    for (size_t i = 0; i < path->legs.len; i++) {
        track_path *own = &paths[path->legs.at[i].track];
        double start = (double)(path->legs.at[i].start - trace->origin);
        double end = (double)(path->legs.at[i].end - trace->origin);
        if (own->len && start <= HL_LAST(*own) + near) {
            HL_LAST(*own) = HL_MAX(HL_LAST(*own), end);
        } else {
            HL_PUSH(*own, start);
            HL_PUSH(*own, end);
        }
    }
}

static track_path *paths_by_track(const hl_trace *trace, const hl_html_timeline_options *options)
{
    track_path *paths = HL_NEW(track_path, trace->tracks.len);
    if (!hl_has_known_links(trace))
        return paths;
    const hl_view_options *view = options->scope.view;
    hl_view_options unfiltered = {.names = view->names, .demangling = view->demangling};
    hl_graph_options wanted = {options->step_name, .scope = {&unfiltered, HL_ALL_TIME}};
    HL_AUTO(hl_graph) graph = {0};
    if (hl_graph_build(trace, &wanted, NULL, &graph, HL_UNREPORTED)) {
        HL_AUTO(hl_critical_path) path = hl_find_critical_path(&graph, true);
        size_t kept = 0;
        for (size_t i = 0; i < path.legs.len; i++)
            if (hl_window_meets(&options->scope.window, path.legs.at[i].start, path.legs.at[i].end))
                path.legs.at[kept++] = path.legs.at[i];
        path.legs.len = kept;
        add_legs(paths, trace, &path, options->most_spans);
    }
    return paths;
}

void hl_html_add_critical_path(hl_sink *sink, const hl_trace *trace,
                               const hl_html_timeline_options *options)
{
    HL_AUTOFREE track_path *paths = paths_by_track(trace, options);
    hl_pack pack = {0};
    hl_pack_open(&pack, "byTrack", '[');
    for (size_t i = 0; i < trace->tracks.len; i++) {
        if (paths[i].len)
            hl_pack_rising_column(&pack, NULL, &paths[i]);
        else
            hl_pack_value(&pack, NULL, HL_NULL);
    }
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "paths", &pack);
}
