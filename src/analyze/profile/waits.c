#include "analyze/profile/waits.h"

#include "analyze/select.h"

typedef struct {
    const hl_profile *profile;
    hl_wait_reader reader;
    hl_wait_report *report;
    hl_map site_ids, waker_ids;
    hl_ids path;
    hl_buf text;
} gatherer;

static const hl_frame *frame_at(const gatherer *work, uint32_t stack)
{
    return &work->profile->frames.at[work->profile->tree.nodes.at[stack].frame];
}

static hl_str name_at(gatherer *work, uint32_t stack)
{
    return hl_view_frames_name(&work->reader.frames, frame_at(work, stack));
}

static uint32_t text_of(gatherer *work, hl_str text)
{
    return hl_strings_intern(&work->report->texts, text);
}

/* The node to name a stack by: the innermost of the user's own, or else the caller of the C
 * library, in which every wait looks alike, or else the leaf. HL_ROOT if there is none above
 * `base`. */
static uint32_t telling_node(gatherer *work, uint32_t stack, uint32_t base)
{
    uint32_t own = hl_innermost_own(&work->reader, stack, base);
    if (own != HL_ROOT || stack == base)
        return own;
    uint32_t in_library = HL_ROOT;
    for (uint32_t at = stack; at != base; at = work->profile->tree.nodes.at[at].parent) {
        hl_str module = hl_profile_text(work->profile, frame_at(work, at)->module);
        if (!module.len || (frame_at(work, at)->flags & HL_FRAME_KERNEL))
            continue;
        if (!hl_is_c_library(module))
            return at;
        in_library = at;
    }
    return in_library == HL_ROOT ? stack : in_library;
}

static uint32_t site_of(gatherer *work, uint32_t stack)
{
    hl_wait_site site = {hl_kind_of_wait(&work->reader, stack)};
    uint32_t node = telling_node(work, stack, HL_ROOT);
    if (node != HL_ROOT) {
        site.is_own = hl_is_own_frame(&work->reader, work->profile->tree.nodes.at[node].frame);
        site.function = text_of(work, name_at(work, node));
        site.file = text_of(work, hl_profile_text(work->profile, frame_at(work, node)->file));
        site.line = frame_at(work, node)->line;
    }
    return HL_INTERN(&work->site_ids, hl_pair(site.kind, site.function),
                     hl_pair(site.file, site.line), work->report->sites, site);
}

static hl_waker describe_waker(gatherer *work, uint32_t stack, uint32_t mark)
{
    uint32_t leaf = telling_node(work, stack, mark);
    if (leaf == HL_ROOT)
        return (hl_waker){text_of(work, HL_S("[unknown]"))};
    work->path.len = work->text.len = 0;
    for (uint32_t at = leaf; at != HL_ROOT;
         at = hl_innermost_own(&work->reader, work->profile->tree.nodes.at[at].parent, mark))
        HL_PUSH(work->path, at);
    while (work->path.len) {
        hl_buf_add(&work->text, name_at(work, work->path.at[--work->path.len]));
        hl_buf_add_text(&work->text, work->path.len ? ";" : "");
    }
    hl_waker waker = {text_of(work, hl_buf_str(&work->text)), .line = frame_at(work, leaf)->line};
    waker.file = text_of(work, hl_profile_text(work->profile, frame_at(work, leaf)->file));
    return waker;
}

static void add_waker(gatherer *work, const hl_row *row, uint32_t mark)
{
    uint32_t site_id = site_of(work, work->profile->tree.nodes.at[mark].parent);
    hl_waker waker = describe_waker(work, row->stack, mark);
    hl_wait_site *site = &work->report->sites.at[site_id];
    uint32_t id = HL_INTERN(&work->waker_ids, hl_pair(site_id, waker.stack),
                            hl_pair(waker.file, waker.line), site->wakers, waker);
    site->wakers.at[id].time += row->weight;
}

static void add_wait(gatherer *work, const hl_row *row)
{
    uint32_t id = site_of(work, row->stack);
    hl_wait_site *site = &work->report->sites.at[id];
    site->time += row->weight;
    site->count += row->samples;
    work->report->kinds[site->kind].time += row->weight;
    work->report->kinds[site->kind].count += row->samples;
}

static void gather(gatherer *work)
{
    const hl_profile *profile = work->profile;
    const hl_view_options *options = &work->reader.options;
    HL_AUTOFREE uint8_t *verdicts = hl_view_frames_judge_stacks(&work->reader.frames);
    HL_EACH (const hl_row, row, profile->rows) {
        hl_str metric = hl_profile_text(profile, profile->metrics.at[row->metric].name);
        uint32_t mark = hl_str_eq(metric, HL_S(HL_WAKE_METRIC))
                            ? hl_find_woken_by(profile, row->stack)
                            : HL_ROOT;
        uint32_t waiter = mark == HL_ROOT ? row->stack : profile->tree.nodes.at[mark].parent;
        const hl_labels *labels = &profile->labels.at[row->labels];
        hl_str thread = hl_profile_text(profile, labels->thread);
        if (!hl_verdict_keeps(verdicts[waiter], options) ||
            (options->thread &&
             !hl_select_thread(options->thread, thread, labels->pid, labels->tid)))
            continue;
        if (mark != HL_ROOT)
            add_waker(work, row, mark);
        else if (hl_str_eq(metric, HL_S(HL_WAIT_METRIC)))
            add_wait(work, row);
    }
}

static int most_telling_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_wait_site *sites = context;
    int order = HL_COMPARE(hl_pair(!sites[a].is_own, sites[a].kind >= HL_WAIT_JOIN),
                           hl_pair(!sites[b].is_own, sites[b].kind >= HL_WAIT_JOIN));
    return order ? order : HL_COMPARE(sites[b].time, sites[a].time);
}

HL_DEFINE_SORT(sort_longest_first, hl_waker, a->time > b->time)

bool hl_find_waits(const hl_profile *profile, const hl_view_options *options, hl_wait_report *out,
                   hl_error *err)
{
    *out = (hl_wait_report){0};
    gatherer work = {profile, .report = out};
    bool ok = hl_wait_reader_init(&work.reader, profile, options, err);
    if (ok)
        gather(&work);
    HL_SORT(out->sites, most_telling_first, out->sites.at);
    for (size_t i = 0; i < out->sites.len; i++)
        sort_longest_first(out->sites.at[i].wakers.at, out->sites.at[i].wakers.len);
    hl_wait_reader_free(&work.reader);
    hl_map_free(&work.site_ids);
    hl_map_free(&work.waker_ids);
    hl_buf_free(&work.text);
    free(work.path.at);
    return ok;
}

void hl_wait_report_free(hl_wait_report *report)
{
    for (size_t i = 0; i < report->sites.len; i++)
        free(report->sites.at[i].wakers.at);
    free(report->sites.at);
    hl_strings_free(&report->texts);
}
