#include "analyze/select.h"

#include "model/profile/heap_metrics.h"
#include "model/profile/signs.h"
#include "model/units.h"

/* "alloc_space" for pprof's "alloc_space/bytes", where the unit follows anyway. */
static hl_str short_name(const hl_profile *profile, uint32_t metric)
{
    return hl_metric_without_unit(hl_net_metric_name(profile, metric),
                                  hl_profile_text(profile, profile->metrics.at[metric].unit));
}

/* Whether it is the negative metric of a pair, which is listed as one, under its net name. */
static bool is_negative_part(const hl_profile *profile, uint32_t metric)
{
    hl_str name = hl_profile_text(profile, profile->metrics.at[metric].name);
    return hl_str_starts(name, HL_S(HL_NEGATIVE_METRIC)) &&
           HL_ANY(i, profile->metrics.len, hl_negative_part(profile, (uint32_t)i) == metric);
}

/* Lists every metric but `except`. */
static const char *list_metrics(const hl_profile *profile, uint32_t except, hl_buf *list)
{
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (i != except && !hl_metric_is_variance(profile, i) && !is_negative_part(profile, i))
            hl_buf_printf(list, "%s%.*s (%s)", list->len ? ", " : "",
                          HL_STR_ARG(short_name(profile, i)),
                          hl_profile_text(profile, profile->metrics.at[i].unit).ptr);
    return hl_buf_cstr(list);
}

/* Whether `wanted` is "NAME (UNIT)" as the list has it, which tells apart metrics of one name. */
static bool names_with_unit(const hl_profile *profile, uint32_t metric, hl_str wanted)
{
    return (hl_str_take(&wanted, hl_net_metric_name(profile, metric)) ||
            hl_str_take(&wanted, short_name(profile, metric))) &&
           hl_str_take(&wanted, HL_S(" (")) && hl_str_take_end(&wanted, HL_S(")")) &&
           hl_str_eq(wanted, hl_profile_text(profile, profile->metrics.at[metric].unit));
}

/* Counts the metrics whose name is `wanted`, or `with_modifiers` starts with it. */
static size_t count_named(const hl_profile *profile, hl_str wanted, bool with_modifiers,
                          uint32_t *first)
{
    size_t matches = 0;
    for (uint32_t i = (uint32_t)profile->metrics.len; i-- > 0;) {
        hl_str asked = wanted;
        if (hl_negative_part(profile, i) != HL_NONE)
            hl_str_take(&asked, HL_S(HL_POSITIVE_METRIC));
        hl_str rest = hl_net_metric_name(profile, i);
        bool named = hl_str_take(&rest, asked) &&
                     (with_modifiers ? rest.len && strchr(":/", rest.ptr[0]) : rest.len == 0);
        if (named || names_with_unit(profile, i, asked)) {
            *first = i;
            matches++;
        }
    }
    return matches;
}

/* Whether the only other metric is the number of samples or calls, which results show anyway. */
static bool leaves_only_counts(const hl_profile *profile, uint32_t chosen)
{
    if (profile->metrics.len != 2)
        return false;
    hl_str other = hl_profile_text(profile, profile->metrics.at[!chosen].name);
    if (profile->calls.len)
        return hl_str_eq(other, HL_S(HL_CALLS_METRIC));
    return profile->metrics.at[chosen].counted &&
           profile->metrics.at[0].samples == profile->metrics.at[1].samples &&
           (hl_str_eq(other, HL_S("samples")) || hl_str_eq(other, HL_S("samples/count")));
}

bool hl_select_metric(const hl_profile *profile, const char *wanted, const hl_observer *observer,
                      uint32_t *metric, hl_error *err)
{
    *metric = 0;
    size_t candidates = profile->metrics.len;
    HL_AUTO(hl_buf) list = {0};
    bool ok = true;
    if (wanted) {
        candidates = count_named(profile, hl_str_of(wanted), false, metric);
        if (candidates == 0 && count_named(profile, hl_str_of(wanted), true, metric) != 1)
            ok = hl_fail(err, HL_ERR_INPUT, "the capture has no metric '%s'; it has: %s", wanted,
                         list_metrics(profile, HL_NONE, &list));
    }
    if (candidates > 1 && !leaves_only_counts(profile, *metric) &&
        *list_metrics(profile, *metric, &list)) {
        const hl_metric *chosen = &profile->metrics.at[*metric];
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "showing %.*s (%s) and leaving out %s; choose with --metric",
                  HL_STR_ARG(short_name(profile, *metric)),
                  hl_profile_text(profile, chosen->unit).ptr, hl_buf_cstr(&list));
    }
    const hl_metric *shown = ok && profile->files ? &profile->metrics.at[*metric] : NULL;
    if (shown && shown->files && shown->files < profile->files)
        hl_notify(
            observer, HL_NOTICE_DAMAGE,
            "the results cover %zu of the %zu files, since the others have no metric %.*s (%s)",
            shown->files, profile->files, HL_STR_ARG(short_name(profile, *metric)),
            hl_profile_text(profile, shown->unit).ptr);
    return ok;
}

bool hl_select_thread(hl_regex *pattern, hl_str name, int64_t pid, int64_t tid)
{
    uint64_t id;
    return !pattern || hl_regex_matches(pattern, name) ||
           (hl_parse_u64(hl_str_of(hl_regex_pattern(pattern)), &id) && id <= INT64_MAX &&
            ((int64_t)id == pid || (int64_t)id == tid));
}
