#include "model/profile/signs.h"

static hl_str name_of(const hl_profile *profile, uint32_t metric)
{
    return hl_profile_text(profile, profile->metrics.at[metric].name);
}

static hl_str without_sign(hl_str name)
{
    hl_str_take(&name, HL_S(HL_POSITIVE_METRIC));
    return name;
}

uint32_t hl_negative_part(const hl_profile *profile, uint32_t metric)
{
    if (metric >= profile->metrics.len ||
        hl_str_starts(name_of(profile, metric), HL_S(HL_NEGATIVE_METRIC)))
        return HL_NONE;
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        hl_str name = name_of(profile, i);
        if (hl_str_take(&name, HL_S(HL_NEGATIVE_METRIC)) &&
            hl_str_eq(name, without_sign(name_of(profile, metric))) &&
            profile->metrics.at[i].unit == profile->metrics.at[metric].unit)
            return i;
    }
    return HL_NONE;
}

hl_str hl_net_metric_name(const hl_profile *profile, uint32_t metric)
{
    hl_str name = name_of(profile, metric);
    return hl_negative_part(profile, metric) == HL_NONE ? name : without_sign(name);
}

uint32_t hl_subtracted_metric(const hl_profile *profile, uint32_t chosen, const char *wanted)
{
    return hl_str_starts(hl_str_of(wanted), HL_S(HL_POSITIVE_METRIC))
               ? HL_NONE
               : hl_negative_part(profile, chosen);
}

void hl_name_positive_parts(hl_profile *profile)
{
    HL_AUTO(hl_buf) name = {0};
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        if (hl_negative_part(profile, i) == HL_NONE)
            continue;
        hl_sample_times_free(&profile->times); /* A difference has no moments. */
        name.len = 0;
        hl_buf_printf(&name, HL_POSITIVE_METRIC "%s", without_sign(name_of(profile, i)).ptr);
        profile->metrics.at[i].name = hl_profile_string(profile, hl_buf_str(&name));
    }
}
