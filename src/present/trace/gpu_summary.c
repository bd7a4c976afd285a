/* What `show` says of a trace's GPU work. */
#include "present/trace/sections.h"

#include "analyze/trace/gpu_activity.h"
#include "analyze/trace/track_activity.h"

/* How many rows people see. Programs get them all. */
enum { DEVICES_SHOWN = 8, WORK_SHOWN = 5, COPIES_SHOWN = 3, HOST_SPANS_SHOWN = 3 };

static const char *share_of(hl_document *document, hl_fixed part, hl_fixed whole)
{
    return hl_document_percent(document, hl_fixed_share(part, whole));
}

static hl_value bytes_of(const hl_gpu_sum *sum)
{
    return sum->sized ? hl_exact(sum->bytes * HL_FIXED_ONE) : HL_NULL;
}

static void add_totals(hl_document *document, const hl_gpu_activity *gpu, int64_t duration)
{
    HL_ADD_OBJECT(
        document, "gpu", {"kernels", hl_count(gpu->kernels.all.count)},
        {"kernel_us", hl_us_of_ns(gpu->kernels.all.time)},
        {"passes", hl_count(gpu->passes.all.count)}, {"pass_us", hl_us_of_ns(gpu->passes.all.time)},
        {"copies", hl_count(gpu->copies.all.count)}, {"copy_us", hl_us_of_ns(gpu->copies.all.time)},
        {"copy_bytes", bytes_of(&gpu->copies.all)}, {"wait_us", hl_us_of_ns(gpu->waits.all.time)},
        {"wait_share", hl_real(hl_fixed_share(gpu->any_waiting, duration))});
}

static const struct {
    const char *key, *words;
} causes[HL_IDLE_CAUSES] = {
    [HL_IDLE_HOST] = {"host", "waiting for the CPU to launch more"},
    [HL_IDLE_LAUNCH] = {"launch", "short gaps between launched work"},
    [HL_IDLE_OTHER] = {"other", "other waits"},
};

static hl_str name_of(const hl_host_span *span)
{
    return span->name.len ? span->name : HL_S("[outside any span]");
}

static hl_value list_causes(hl_document *document, const hl_gpu_idleness *idleness)
{
    hl_table *table = hl_table_new(document);
    for (size_t i = 0; i < HL_IDLE_CAUSES; i++)
        HL_ADD_ROW(table, {"cause", hl_text_of(causes[i].key)},
                   {"us", hl_us_of_ns(idleness->by_cause[i])});
    return hl_nested(HL_VALUE_ROWS, table);
}

static hl_value list_host_spans(hl_document *document, const hl_gpu_idleness *idleness)
{
    hl_table *table = hl_table_new(document);
    for (size_t i = 0; i < idleness->host_spans.len; i++)
        HL_ADD_ROW(table, {"name", hl_text(name_of(&idleness->host_spans.at[i]))},
                   {"us", hl_us_of_ns(idleness->host_spans.at[i].time)});
    return hl_nested(HL_VALUE_ROWS, table);
}

static void say_idleness(hl_document *document, const hl_gpu_device *device, int64_t idle)
{
    const hl_gpu_idleness *idleness = &device->idleness;
    HL_AUTO(hl_buf) text = {0};
    for (size_t i = 0; i < HL_IDLE_CAUSES; i++)
        if (idleness->by_cause[i] > idle / 100)
            hl_buf_printf(&text, "%s%s %s", text.len ? ", " : "",
                          share_of(document, idleness->by_cause[i], idle), causes[i].words);
    size_t shown = idleness->by_cause[HL_IDLE_HOST] > idle / 100 ? HOST_SPANS_SHOWN : 0;
    for (size_t i = 0; i < HL_MIN(idleness->host_spans.len, shown); i++)
        hl_buf_printf(&text, "%s%s (%s)", i ? ", " : ". Meanwhile the CPU is in ",
                      name_of(&idleness->host_spans.at[i]).ptr,
                      hl_document_duration(document, idleness->host_spans.at[i].time));
    if (idleness->by_cause[HL_IDLE_OTHER] < idle)
        hl_say_item(document, "Its idle time is %s.", hl_buf_cstr(&text));
    if (idleness->communication)
        hl_say_item(document, "It communicates for %s, and computes during %s of that.",
                    hl_document_duration(document, idleness->communication),
                    share_of(document, idleness->overlapped, idleness->communication));
}

static void add_devices(hl_document *document, const hl_gpu_activity *gpu)
{
    hl_table *table = hl_add_table(document, "gpu_devices");
    size_t idlest = 0; /* Only this one's idle time is put in words. */
    for (size_t i = 0; i < HL_MIN(gpu->devices.len, DEVICES_SHOWN); i++)
        idlest = gpu->devices.at[i].busy < gpu->devices.at[idlest].busy ? i : idlest;
    for (size_t i = 0; i < gpu->devices.len; i++) {
        const hl_gpu_device *device = &gpu->devices.at[i];
        const hl_gpu_idleness *idleness = &device->idleness;
        int64_t duration = device->period.window.to - device->period.window.from;
        int64_t idle = duration - device->busy;
        HL_ADD_ROW(table, {"name", hl_text(device->name)}, {"busy_us", hl_us_of_ns(device->busy)},
                   {"busy_share", hl_real(hl_fixed_share(device->busy, duration))},
                   {"idle_us", hl_us_of_ns(idle)},
                   {"idle_share", hl_real(hl_fixed_share(idle, duration))},
                   {"idle_causes", list_causes(document, idleness)},
                   {"host_spans", list_host_spans(document, idleness)},
                   {"communication_us", hl_us_of_ns(idleness->communication)},
                   {"overlap_us", hl_us_of_ns(idleness->overlapped)});
        if (i < DEVICES_SHOWN)
            hl_say_item(document, "%s is busy for %s (%s) and idle for %s (%s)%s.",
                        device->name.ptr, hl_document_duration(document, device->busy),
                        share_of(document, device->busy, duration),
                        hl_document_duration(document, idle), share_of(document, idle, duration),
                        device->period.is_of_steps ? " during the steps" : "");
        if (i == idlest)
            say_idleness(document, device, idle);
    }
    if (gpu->devices.len > DEVICES_SHOWN)
        hl_say_item(document, "--json lists all %zu devices.", gpu->devices.len);
}

static void say_waiting(hl_document *document, const hl_gpu_activity *gpu, int64_t duration)
{
    if (gpu->waits.by_name.len == 0)
        return;
    const hl_gpu_sum *longest = &gpu->waits.by_name.at[0];
    bool overlap = gpu->waits.all.time > gpu->any_waiting;
    hl_say_item(document, "The CPU waits for the GPU for %s (%s%s of the trace), %s of it in %s.",
                hl_document_duration(document, gpu->waits.all.time),
                overlap ? "summed over threads; one or more wait during " : "",
                share_of(document, gpu->any_waiting, duration),
                hl_document_duration(document, longest->time), longest->name.ptr);
}

static void list_sums(hl_document *document, const char *key, const hl_gpu_sums *sums,
                      bool with_bytes)
{
    hl_table *table = hl_add_table(document, key);
    HL_EACH (const hl_gpu_sum, sum, sums->by_name)
        HL_ADD_ROW(table, {"name", hl_text(sum->name)}, {"count", hl_count(sum->count)},
                   {"time_us", hl_us_of_ns(sum->time)},
                   {with_bytes ? "bytes" : NULL, bytes_of(sum)});
}

static void show_sums(hl_document *document, const char *title, const hl_gpu_sums *sums,
                      size_t shown)
{
    if (sums->by_name.len == 0)
        return;
    hl_say_heading(document, "%s (%s in all, for %s)", title,
                   hl_document_count(document, sums->all.count),
                   hl_document_duration(document, sums->all.time));
    hl_table *table = hl_add_table(document, NULL);
    HL_EACH_OF (const hl_gpu_sum, sum, sums->by_name.at, HL_MIN(sums->by_name.len, shown))
        HL_ADD_ROW(table, {NULL, hl_us_of_ns(sum->time), "Time", HL_AS_US},
                   {NULL, hl_real(hl_fixed_share(sum->time, sums->all.time)), "%", HL_AS_PERCENT},
                   {NULL, hl_count(sum->count), "Count", HL_AS_NUMBER},
                   {NULL, bytes_of(sum), sums->all.sized ? "Size" : NULL, HL_AS_BYTES},
                   {NULL, hl_text(sum->name), "Name"});
}

bool hl_summarise_gpu(hl_document *document, const hl_trace *trace, const hl_span_scope *scope)
{
    HL_AUTO(hl_gpu_activity) gpu = hl_measure_gpu(trace, scope);
    bool any = gpu.devices.len || gpu.waits.all.count;
    if (any) {
        hl_recorded_time recorded = hl_measure_recording(trace, &scope->window);
        hl_say_heading(document, "GPU");
        add_totals(document, &gpu, recorded.any);
        add_devices(document, &gpu);
        say_waiting(document, &gpu, recorded.any);
        free(recorded.by_input);
        list_sums(document, "gpu_kernels", &gpu.kernels, false);
        list_sums(document, "gpu_passes", &gpu.passes, false);
        list_sums(document, "gpu_copies", &gpu.copies, true);
        list_sums(document, "gpu_waits", &gpu.waits, false);
        show_sums(document, "Top kernels", &gpu.kernels, WORK_SHOWN);
        show_sums(document, "Top passes", &gpu.passes, WORK_SHOWN);
        show_sums(document, "Top copies and fills", &gpu.copies, COPIES_SHOWN);
    }
    return any;
}
