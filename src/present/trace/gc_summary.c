/* What `show` says of a garbage collector's trace. */
#include "present/trace/sections.h"

#include <inttypes.h>

#include "analyze/trace/gc.h"

enum { PACKETS_SHOWN = 8 };

static hl_value share_or_null(hl_fixed part, hl_fixed whole)
{
    return whole ? hl_real(hl_fixed_share(part, whole)) : HL_NULL;
}

static hl_value us_if(bool known, int64_t ns)
{
    return known ? hl_us_of_ns(ns) : HL_NULL;
}

static void add_figures(hl_document *document, const hl_trace *trace, const hl_gc_report *gc)
{
    const hl_spread *pauses = &gc->pauses;
    HL_ADD_OBJECT(
        document, "gc", {"pauses", hl_count(pauses->count)}, {"pause_us", hl_us_of_ns(pauses->sum)},
        {"pause_share", share_or_null(pauses->sum, gc->run)},
        {"p50_us", us_if(pauses->count, pauses->p50)},
        {"p99_us", us_if(pauses->count, pauses->p99)},
        {"max_us", us_if(pauses->count, pauses->max)},
        {"longest_start_us", us_if(pauses->count, gc->longest_start - trace->origin)},
        {"sampled_pauses", hl_count(gc->sampled_pauses)}, {"workers", hl_count(gc->workers)},
        {"busy_share", share_or_null(gc->busy, gc->capacity)},
        {"least_busy_share", gc->capacity ? hl_real(gc->least_busy) : HL_NULL},
        {"most_busy_share", gc->capacity ? hl_real(gc->most_busy) : HL_NULL},
        {"packet_us", hl_us_of_ns(gc->packet_time)}, {"concurrent_us", hl_us_of_ns(gc->concurrent)},
        {"untimed_pauses", hl_count(gc->untimed_pauses)},
        {"untimed_packets", hl_count(gc->untimed_packets)});
}

static void add_pause_row(hl_table *table, const char *kind, const hl_spread *pauses, hl_fixed run)
{
    if (pauses->count == 0)
        return;
    hl_value name = hl_text(hl_str_of(kind));
    HL_ADD_ROW(table, {"kind", name}, {"count", hl_count(pauses->count), "Count", HL_AS_NUMBER},
               {"sum_us", hl_us_of_ns(pauses->sum), "Total", HL_AS_US},
               {"share", share_or_null(pauses->sum, run), "% of run", HL_AS_PERCENT},
               {"p50_us", hl_us_of_ns(pauses->p50), "p50", HL_AS_US},
               {"p99_us", hl_us_of_ns(pauses->p99), "p99", HL_AS_US},
               {"max_us", hl_us_of_ns(pauses->max), "Max", HL_AS_US}, {NULL, name, "Kind"});
}

static void add_pauses(hl_document *document, const hl_trace *trace, const hl_gc_report *gc)
{
    static const char *const kinds[HL_PAUSE_KINDS] = {"nursery", "full heap", "initial mark",
                                                      "final mark", "not stated"};
    if (gc->pauses.count)
        hl_say_heading(document, "GC pauses (the longest starts at %s)",
                       hl_document_duration(document, gc->longest_start - trace->origin));
    hl_table *table = hl_add_table(document, "gc_pauses");
    add_pause_row(table, "all", &gc->pauses, gc->run);
    bool any_stated = gc->by_kind[HL_PAUSE_UNSTATED].count < gc->pauses.count;
    for (size_t i = 0; any_stated && i < HL_PAUSE_KINDS; i++)
        add_pause_row(table, kinds[i], &gc->by_kind[i], gc->run);
}

static void add_packets(hl_document *document, const hl_trace *trace, const hl_gc_report *gc)
{
    if (gc->packets.len > PACKETS_SHOWN)
        hl_say_heading(document, "Work packets (the costliest %d of %zu)", PACKETS_SHOWN,
                       gc->packets.len);
    else if (gc->packets.len)
        hl_say_heading(document, "Work packets");
    hl_table *table = hl_add_table(document, "gc_packets");
    HL_EACH_OF (const hl_packet_cost, cost, gc->packets.at,
                HL_MIN(gc->packets.len, PACKETS_SHOWN)) {
        hl_value name = hl_text(hl_trace_text(trace, cost->name));
        HL_ADD_ROW(table, {"name", name}, {"sum_us", hl_us_of_ns(cost->sum), "Total", HL_AS_US},
                   {"share", share_or_null(cost->sum, gc->packet_time), "%", HL_AS_PERCENT},
                   {"count", hl_count(cost->count), "Count", HL_AS_NUMBER},
                   {"max_us", hl_us_of_ns(cost->max), "Max", HL_AS_US}, {NULL, name, "Packet"});
    }
}

static void add_remarks(hl_document *document, const hl_gc_report *gc)
{
    hl_say_heading(document, "Workers");
    if (gc->capacity)
        hl_say_item(document,
                    "%zu worker%s ran packets for %s of the pauses' time (least %s, most %s).",
                    gc->workers, hl_plural(gc->workers),
                    hl_document_percent(document, hl_fixed_share(gc->busy, gc->capacity)),
                    hl_document_percent(document, gc->least_busy),
                    hl_document_percent(document, gc->most_busy));
    else
        hl_say_item(document, "No packets were recorded in a whole pause.");
    if (gc->concurrent)
        hl_say_item(document, "%s of the %s in packets fell outside any pause.",
                    hl_document_duration(document, gc->concurrent),
                    hl_document_duration(document, gc->packet_time));
    if (gc->sampled_pauses && gc->sampled_pauses < gc->pauses.count)
        hl_say_item(document,
                    "Only %" PRIu64 " of the %zu pauses have packets, as with capture.py -e; "
                    "the workers' and packets' figures cover just those.",
                    gc->sampled_pauses, gc->pauses.count);
    if (gc->untimed_pauses || gc->untimed_packets)
        hl_say_item(document,
                    "Left out for want of a true end: %" PRIu64 " pause%s and %" PRIu64
                    " packet%s.",
                    gc->untimed_pauses, hl_plural(gc->untimed_pauses), gc->untimed_packets,
                    hl_plural(gc->untimed_packets));
}

bool hl_add_gc_sections(hl_document *document, const hl_trace *trace, const hl_span_scope *scope)
{
    hl_gc_report gc;
    if (!hl_measure_gc(trace, scope, &gc))
        return false;
    add_figures(document, trace, &gc);
    add_pauses(document, trace, &gc);
    if (gc.workers || gc.untimed_pauses)
        add_remarks(document, &gc);
    add_packets(document, trace, &gc);
    free(gc.packets.at);
    return gc.packets.len > 0;
}
