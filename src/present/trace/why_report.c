#include "present/trace/why_report.h"

#include <inttypes.h>
#include <math.h>

#include "present/doubt_list.h"

static const struct {
    const char *key, *words;
} kinds[HL_WORK_KINDS] = {
    [HL_WORK_CPU] = {"cpu", "CPU"},
    [HL_WORK_DATA_LOADING] = {"data_loading", "data loading"},
    [HL_WORK_LAUNCH] = {"launch", "launch"},
    [HL_WORK_COMPUTE] = {"compute", "GPU compute"},
    [HL_WORK_COPY] = {"copy", "copy"},
    [HL_WORK_COMMUNICATION] = {"communication", "communication"},
    [HL_WORK_SERVICE] = {"service", "service"},
    [HL_WORK_WAITING] = {"waiting", "waiting"},
};

static const struct {
    const char *key, *title, *cure;
} troubles[HL_TROUBLES] = {
    [HL_TROUBLE_TINY_LAUNCHES] = {"tiny_launches", "many tiny launches",
                                  "Capture the step in a CUDA graph, fuse kernels (torch.compile), "
                                  "or use a larger batch."},
    [HL_TROUBLE_PAGEABLE_COPY] = {"pageable_copy", "pageable copies",
                                  "Keep the data on the GPU, or copy it asynchronously through "
                                  "pinned memory (pin_memory=True, non_blocking=True)."},
    [HL_TROUBLE_SYNC] = {"synchronisation", "synchronising with the GPU",
                         "Let the CPU run ahead: move synchronize(), item() and blocking copies "
                         "out of the loop."},
    [HL_TROUBLE_INPUT] = {"input_pipeline", "a starved input pipeline",
                          "Load data in more workers, and prefetch it (num_workers, "
                          "prefetch_factor)."},
    [HL_TROUBLE_COMMUNICATION] = {"exposed_communication", "exposed communication",
                                  "Overlap communication with computing, or send less: tune the "
                                  "bucket size, accumulate gradients, or use a smaller type."},
    [HL_TROUBLE_STRAGGLER] = {"straggler", "a straggler",
                              "Even out the ranks' work; `hotlap show` lists the spans that take "
                              "this one longer."},
    [HL_TROUBLE_PREEMPTION] = {"preemption", "waiting for a processor",
                               "Run no more threads than there are free processors. If other "
                               "programs had them, record again on an idle machine."},
};

static hl_value us_of(double ns)
{
    return hl_us_of_ns((hl_fixed)round(ns));
}

static const char *duration_of(hl_document *document, double ns)
{
    return hl_document_figure(document, us_of(ns), HL_AS_US);
}

static void add_headline(hl_document *document, const hl_subject *subject, const hl_graph *graph,
                         double length)
{
    bool has_steps = graph->step_name.len > 0;
    hl_document_field(document, "length_us", us_of(length));
    hl_document_field(document, "step", hl_text_or_null(graph->step_name));
    hl_document_field(document, "steps", hl_count(has_steps ? graph->steps.len : 0));
    if (has_steps)
        hl_say(document, "%s: the mean of %zu '%s' step%s takes %s.", subject->title.ptr,
               graph->steps.len, graph->step_name.ptr, hl_plural(graph->steps.len),
               duration_of(document, length));
    else
        hl_say(document, "%s: %s takes %s.", subject->title.ptr,
               graph->steps.len == 1 ? "the whole trace" : "the mean file",
               duration_of(document, length));
}

static bool add_what_if(hl_document *document, const hl_graph *graph, const hl_why_options *options,
                        double length, hl_error *err)
{
    double predicted;
    if (!hl_predict(graph, options->changes, options->change_count, &predicted, err))
        return false;
    double change = predicted / length - 1;
    HL_ADD_OBJECT(document, "what_if", {"length_us", us_of(predicted)},
                  {"change", hl_real(change)});
    HL_AUTO(hl_buf) list = {0};
    for (size_t i = 0; i < options->change_count; i++)
        hl_buf_printf(&list, "%s'%s' × %g", i ? " and " : "",
                      hl_regex_pattern(options->changes[i].pattern), options->changes[i].factor);
    if (fabs(change) >= 0.0005)
        hl_say(document, "With %s it would take %s, %s %s.", hl_buf_cstr(&list),
               duration_of(document, predicted), hl_document_percent(document, fabs(change)),
               change < 0 ? "less" : "more");
    else
        hl_say(document, "With %s it would take just as long.", hl_buf_cstr(&list));
    return true;
}

static void add_kinds(hl_document *document, const hl_critical_path *path)
{
    hl_say_heading(document, "Critical path by kind");
    hl_table *table = hl_add_table(document, "kinds");
    for (size_t i = 0; i < HL_WORK_KINDS; i++)
        if (path->by_kind[i] > 0)
            HL_ADD_ROW(table, {"kind", hl_text_of(kinds[i].key)},
                       {"us", us_of(path->by_kind[i]), "Time", HL_AS_US},
                       {"share", hl_real(path->by_kind[i] / path->length), "%", HL_AS_PERCENT},
                       {NULL, hl_text_of(kinds[i].words), "Kind"});
}

static void add_rows(hl_document *document, const hl_graph *graph, const hl_critical_path *path,
                     size_t shown)
{
    static const hl_column for_programs[] = {{"name"}, {"us"}, {"share"}, {"kind"}};
    if (path->rows.len > shown)
        hl_say_heading(document, "Critical path by span (the longest %zu of %zu)", shown,
                       path->rows.len);
    else
        hl_say_heading(document, "Critical path by span");
    hl_table *all = hl_document_table(document, "rows", for_programs, HL_COUNT(for_programs));
    hl_table *first = hl_add_table(document, NULL);
    document->main_table = all;
    for (size_t i = 0; i < path->rows.len; i++) {
        const hl_path_row *row = &path->rows.at[i];
        hl_value name = hl_text(hl_span_group_name(&graph->names, row->name));
        hl_value share = hl_real(row->time / path->length);
        hl_table_add_row(
            all, (hl_value[]){name, us_of(row->time), share, hl_text_of(kinds[row->kind].key)});
        if (i < shown)
            HL_ADD_ROW(first, {NULL, us_of(row->time), "Time", HL_AS_US},
                       {NULL, share, "%", HL_AS_PERCENT},
                       {NULL, hl_text_of(kinds[row->kind].words), "Kind"}, {NULL, name, "Name"});
    }
}

static hl_str name_of(hl_document *document, const hl_graph *graph, const hl_advice *advice)
{
    if (advice->name != HL_NONE)
        return hl_span_group_name(&graph->names, advice->name);
    if (advice->trouble != HL_TROUBLE_STRAGGLER)
        return hl_str_of(troubles[advice->trouble].title);
    return hl_str_printf(&document->arena, "rank %" PRIu32 ", a straggler",
                         graph->ranks.all.at[graph->ranks.straggler].number);
}

static void add_advice(hl_document *document, const hl_graph *graph, const hl_critical_path *path)
{
    enum { SHOWN = 6 };
    HL_AUTOFREE hl_advice_list list = hl_advise(graph, path);
    if (list.len)
        hl_say_heading(document, "What each fix would gain, at most");
    hl_table *all = hl_add_table(document, "advice");
    hl_table *first = hl_add_table(document, NULL);
    bool is_told[HL_TROUBLES] = {true};
    for (size_t i = 0; i < list.len; i++) {
        const hl_advice *advice = &list.at[i];
        hl_str name = name_of(document, graph, advice);
        const char *cure = troubles[advice->trouble].cure;
        HL_ADD_ROW(all, {"name", hl_text(name)}, {"gain_us", us_of(advice->gain)},
                   {"pattern", hl_text_of(troubles[advice->trouble].key)},
                   {"cure", hl_text_of(cure)});
        if (i >= SHOWN)
            continue;
        HL_ADD_ROW(first, {NULL, us_of(advice->gain), "Gain", HL_AS_US},
                   {NULL, hl_real(advice->gain / path->length), "%", HL_AS_PERCENT},
                   {NULL, hl_text(name), "If this were removed"});
        if (!is_told[advice->trouble])
            hl_say_item(document, "For %s: %s", troubles[advice->trouble].title, cure);
        is_told[advice->trouble] = true;
    }
}

static void doubt(hl_doubts *found, size_t count, const char *problem, const char *cure)
{
    HL_AUTO(hl_buf) text = {0};
    hl_buf_printf(&text, "%s: %zu", problem, count);
    if (count)
        hl_doubts_add(found,
                      (hl_doubt){HL_S("missing_links"), NAN, hl_buf_str(&text), hl_str_of(cure)});
}

static void doubt_stalls(hl_document *document, const hl_critical_path *path, hl_doubts *found)
{
    const double least_share = 0.1;
    double share = path->by_context[HL_CONTEXT_STALL] / path->length;
    if (share >= least_share)
        hl_doubts_add(
            found,
            (hl_doubt){HL_S("missing_links"), share,
                       hl_str_printf(&document->arena,
                                     "for %s of the path, launched GPU work waits for something "
                                     "that is not in the trace",
                                     hl_document_percent(document, share)),
                       HL_S("Check that no other process uses the GPU, and record fewer steps, so "
                            "that the profiler drops no records.")});
}

static void add_links(hl_document *document, const hl_subject *subject, const hl_graph *graph,
                      const hl_critical_path *path)
{
    const hl_link_counts *links = &graph->links;
    HL_ADD_OBJECT(document, "links", {"launches", hl_count(links->launches)},
                  {"flows", hl_count(links->flows)}, {"collectives", hl_count(links->collectives)},
                  {"inferred", hl_count(links->inferred)});
    HL_AUTO(hl_doubts) found = {0};
    doubt(&found, links->unlaunched, "GPU spans whose launch is not in the trace",
          "Record the CPU's calls along with the GPU's work, and keep the flows or the argument "
          "`correlation`.");
    doubt(&found, links->lone_collectives,
          "collectives that are matched with no other rank's, so that waiting for a late rank "
          "counts as communication",
          "Record every rank over the same steps, and give the folder of their traces.");
    /* Beside a GPU's work, such threads are a runtime's own. Requests need no links. One in each
     * file is the whole program.
     */
    bool are_apart = links->launches == 0 && links->collectives == 0 && !graph->has_requests &&
                     links->lone_threads > (links->flows ? 0 : graph->trace->inputs.len);
    doubt(
        &found, are_apart ? links->lone_threads : 0,
        "threads that no flow links with another, so that their waiting for each other counts as "
        "work or idle time",
        "Write a flow event (\"ph\": \"s\") where a thread hands work over, and one with the same "
        "id (\"ph\": \"f\") where the other takes it.");
    doubt(&found, links->contradictory, "links that were left out, since they form cycles",
          "Check that the threads share a clock, and that no two flows share an id.");
    doubt_stalls(document, path, &found);
    hl_add_doubts(document, subject->capture, &found);
}

bool hl_report_why(hl_document *document, const hl_subject *subject, const hl_graph *graph,
                   const hl_why_options *options, hl_error *err)
{
    HL_AUTO(hl_critical_path) path = hl_find_critical_path(graph, false);
    add_headline(document, subject, graph, path.length);
    bool ok = options->change_count == 0 || add_what_if(document, graph, options, path.length, err);
    if (ok) {
        add_kinds(document, &path);
        add_rows(document, graph, &path, options->rows);
        add_advice(document, graph, &path);
        add_links(document, subject, graph, &path);
    }
    return ok;
}
