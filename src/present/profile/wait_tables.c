#include "present/profile/wait_tables.h"

#include <inttypes.h>

#include "analyze/profile/waits.h"

enum { SITES_SHOWN = 8, OTHERS_SHOWN = 3, LOCKS_SHOWN = 3, WAKERS_SHOWN = 2, FRAMES_SHOWN = 4 };

static const struct {
    const char *key, *meaning;
} kinds[HL_WAIT_KINDS] = {
    [HL_WAIT_LOCK] = {"lock", "a lock that another thread held"},
    [HL_WAIT_IO] = {"io", "a disk, socket or pipe"},
    [HL_WAIT_SLEEP] = {"sleep", "a timer"},
    [HL_WAIT_OTHER] = {"other", "something that the stack does not tell"},
    [HL_WAIT_JOIN] = {"join", "a thread or process to end"},
    [HL_WAIT_IDLE] = {"idle", "work or a result (condition variable, semaphore, epoll)"},
};

static hl_value us_of(hl_fixed ns)
{
    return hl_exact(ns / 1000);
}

static hl_str text_of(const hl_wait_report *report, uint32_t id)
{
    return id ? hl_strings_get(&report->texts, id) : HL_S("");
}

/* As in "queue.c:12"; empty without a line. */
static hl_str place_of(hl_document *document, hl_str file, uint32_t line)
{
    return line ? hl_str_printf(&document->arena, "%.*s:%" PRIu32,
                                HL_STR_ARG(hl_str_basename(file)), line)
                : HL_S("");
}

static void add_kinds(hl_document *document, const hl_wait_report *report, hl_fixed total)
{
    if (total)
        hl_say_heading(document, "Waits by kind (summed over all threads)");
    hl_table *table = hl_add_table(document, "wait_kinds");
    for (hl_wait_kind kind = 0; kind < HL_WAIT_KINDS; kind++)
        if (report->kinds[kind].time)
            HL_ADD_ROW(table, {"kind", hl_text_of(kinds[kind].key)},
                       {"us", us_of(report->kinds[kind].time), "Time", HL_AS_US},
                       {"share", hl_real(hl_fixed_share(report->kinds[kind].time, total)), "%",
                        HL_AS_PERCENT},
                       {"count", hl_count(report->kinds[kind].count), "Waits", HL_AS_NUMBER},
                       {NULL, hl_text_of(hl_wait_kind_name(kind)), "Kind"},
                       {NULL, hl_text_of(kinds[kind].meaning), "Waiting for"});
}

static hl_value list_wakers(hl_document *document, const hl_wait_report *report,
                            const hl_wait_site *site)
{
    hl_table *table = hl_table_new(document);
    HL_EACH (const hl_waker, waker, site->wakers)
        HL_ADD_ROW(table, {"stack", hl_text(text_of(report, waker->stack))},
                   {"file", hl_text_or_null(text_of(report, waker->file))},
                   {"line", waker->line ? hl_count(waker->line) : HL_NULL},
                   {"us", us_of(waker->time)});
    return hl_nested(HL_VALUE_ROWS, table);
}

static void list_sites(hl_document *document, const hl_wait_report *report)
{
    hl_table *table = hl_add_table(document, "waits");
    HL_EACH (const hl_wait_site, site, report->sites)
        HL_ADD_ROW(table, {"kind", hl_text_of(kinds[site->kind].key)},
                   {"name", hl_text_or_null(text_of(report, site->function))},
                   {"file", hl_text_or_null(text_of(report, site->file))},
                   {"line", site->line ? hl_count(site->line) : HL_NULL}, {"us", us_of(site->time)},
                   {"count", hl_count(site->count)}, {"own", hl_bool(site->is_own)},
                   {"woken_by", list_wakers(document, report, site)});
}

/* People see the sites with at least this much time: a hundredth of the longest that is neither a
 * join nor idle. */
static hl_fixed least_shown(const hl_wait_report *report)
{
    hl_fixed longest = 0;
    for (size_t i = 0; i < report->sites.len; i++)
        if (report->sites.at[i].kind < HL_WAIT_JOIN)
            longest = HL_MAX(longest, report->sites.at[i].time);
    return longest / 100;
}

/* Beside the user's code, a runtime's idle threads are left out. */
static void show_sites(hl_document *document, const hl_wait_report *report, bool own)
{
    bool is_aside = !own && report->sites.len && report->sites.at[0].is_own;
    size_t most = is_aside ? OTHERS_SHOWN : SITES_SHOWN;
    hl_fixed least = least_shown(report);
    hl_table *table = NULL;
    for (size_t i = 0, shown = 0; i < report->sites.len && shown < most; i++) {
        const hl_wait_site *site = &report->sites.at[i];
        if (site->is_own != own || site->time < least || (is_aside && site->kind >= HL_WAIT_JOIN))
            continue;
        if (shown++ == 0) {
            hl_say_heading(document, "Where %s code waited (%s)", own ? "your" : "other",
                           is_aside ? "without join and idle" : "join and idle last");
            table = hl_add_table(document, NULL);
        }
        hl_str place = place_of(document, text_of(report, site->file), site->line);
        HL_ADD_ROW(table, {NULL, us_of(site->time), "Time", HL_AS_US},
                   {NULL, hl_count(site->count), "Waits", HL_AS_NUMBER},
                   {NULL, hl_text_of(hl_wait_kind_name(site->kind)), "Kind"},
                   {NULL, hl_text_or_null(text_of(report, site->function)), "Function"},
                   {NULL, hl_text_or_null(place), "Line"});
    }
}

/* As in "commit (db.c:40) ← save ← main". */
static hl_str describe_waker(hl_document *document, const hl_wait_report *report,
                             const hl_waker *waker)
{
    HL_AUTO(hl_buf) text = {0};
    hl_str place = place_of(document, text_of(report, waker->file), waker->line);
    hl_str stack = text_of(report, waker->stack);
    for (size_t shown = 0; stack.len && shown < FRAMES_SHOWN; shown++) {
        size_t split = hl_str_find_last_byte(stack, ';');
        hl_str name = hl_str_from(stack, split == HL_NOWHERE ? 0 : split + 1);
        hl_buf_printf(&text, "%s%.*s", shown ? " ← " : "", HL_STR_ARG(name));
        if (shown == 0 && place.len)
            hl_buf_printf(&text, " (%s)", place.ptr);
        stack.len = split == HL_NOWHERE ? 0 : split;
    }
    hl_buf_add_text(&text, stack.len ? " ← …" : "");
    return hl_str_copy(&document->arena, hl_buf_str(&text));
}

static void add_releases(hl_document *document, const hl_wait_report *report)
{
    hl_fixed least = least_shown(report);
    hl_table *table = NULL;
    for (size_t i = 0, locks = 0; i < report->sites.len && locks < LOCKS_SHOWN; i++) {
        const hl_wait_site *site = &report->sites.at[i];
        if (site->kind != HL_WAIT_LOCK || site->wakers.len == 0 || site->time < least)
            continue;
        if (locks++ == 0) {
            hl_say_heading(document, "Who held the locks");
            table = hl_add_table(document, NULL);
        }
        for (size_t k = 0; k < HL_MIN(site->wakers.len, WAKERS_SHOWN); k++)
            HL_ADD_ROW(table, {NULL, us_of(site->wakers.at[k].time), "Time", HL_AS_US},
                       {NULL, hl_text(text_of(report, site->function)), "Waited in"},
                       {NULL, hl_text(describe_waker(document, report, &site->wakers.at[k])),
                        "Released by"});
    }
}

bool hl_add_waits(hl_document *document, const hl_view *view, const hl_view_options *options,
                  hl_str *leader, hl_error *err)
{
    HL_AUTO(hl_wait_report) report = {0};
    bool ok = hl_find_waits(view->profile, options, &report, err);
    if (ok) {
        add_kinds(document, &report, view->total);
        list_sites(document, &report);
        show_sites(document, &report, true);
        show_sites(document, &report, false);
        add_releases(document, &report);
    }
    if (report.sites.len)
        *leader = hl_str_copy(&document->arena, text_of(&report, report.sites.at[0].function));
    return ok;
}
