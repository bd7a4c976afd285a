#include "model/profile/heap_metrics.h"

#include <math.h>

#include "model/profile/tags.h"

static const struct {
    const char *name;
    const char *other_names; /* JFR's. */
} figures[HL_HEAP_FIGURES] = {
    [HL_HEAP_ALLOCATED] = {"alloc_space", "alloc alloc_sampled malloc"},
    [HL_HEAP_BLOCKS] = {"alloc_objects", ""},
    [HL_HEAP_AT_PEAK] = {"peak_space", ""},
    [HL_HEAP_AT_END] = {"inuse_space", "live"},
    [HL_HEAP_SHORT_LIVED] = {"short_lived_objects", ""},
    [HL_HEAP_BLOCKS_AT_END] = {"inuse_objects", ""},
};

const char *hl_heap_figure_name(hl_heap_figure figure)
{
    return figures[figure].name;
}

hl_heap_figure hl_heap_figure_of(hl_str metric, hl_str unit)
{
    hl_str name = hl_str_before(metric, HL_S("/"));
    for (hl_heap_figure i = 0; name.len && i < HL_HEAP_FIGURES; i++)
        if (hl_str_eq(name, hl_str_of(figures[i].name)) ||
            hl_str_is_in(name, figures[i].other_names))
            return hl_str_eq(unit, HL_S("bytes")) == hl_heap_figure_is_size(i) ? i
                                                                               : HL_HEAP_FIGURES;
    return HL_HEAP_FIGURES;
}

static hl_str name_of(const hl_profile *profile, uint32_t metric)
{
    return hl_profile_text(profile, profile->metrics.at[metric].name);
}

hl_heap_figure hl_heap_figure_of_metric(const hl_profile *profile, uint32_t metric)
{
    return hl_heap_figure_of(name_of(profile, metric),
                             hl_profile_text(profile, profile->metrics.at[metric].unit));
}

uint32_t hl_variance_metric(const hl_profile *profile, uint32_t metric)
{
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        hl_str name = name_of(profile, i);
        if (hl_str_take_end(&name, HL_S(HL_VARIANCE_SUFFIX)) &&
            hl_str_eq(name, name_of(profile, metric)))
            return i;
    }
    return HL_NONE;
}

bool hl_metric_is_variance(const hl_profile *profile, uint32_t metric)
{
    hl_str name = name_of(profile, metric);
    return hl_str_take_end(&name, HL_S(HL_VARIANCE_SUFFIX)) && hl_profile_has_metric(profile, name);
}

/* Go labels each sample with the size of its blocks. 0 if there is no such label. */
static double block_size_of(const hl_profile *profile, const hl_row *row)
{
    hl_tag tag;
    for (hl_str rest = hl_profile_text(profile, profile->labels.at[row->labels].tags);
         hl_tags_take(&rest, &tag);)
        if (hl_str_eq(tag.key, HL_S("bytes")) && tag.number > 0)
            return (double)tag.number;
    return 0;
}

/* For a profile that stores no variances. */
static double infer_variance(const hl_profile *profile, const hl_row *row, hl_heap_figure figure)
{
    double weight = hl_fixed_to_double(row->weight);
    bool has_interval = hl_str_eq(hl_profile_text(profile, profile->period.unit), HL_S("bytes"));
    double interval = has_interval ? (double)profile->period.length : 0;
    if (interval == 1)
        return 0;
    /* A block is sampled with probability p = 1 - exp(-size / interval) and weighs 1 / p, so each
     * block that it stands for adds (1 - p) / p to the variance of the count. */
    double size = interval > 0 ? block_size_of(profile, row) : 0;
    if (size > 0)
        return weight * (hl_heap_figure_is_size(figure) ? size : 1) / expm1(size / interval);
    bool is_counted = profile->metrics.at[row->metric].counted && row->samples;
    return is_counted ? weight * weight / (double)row->samples : NAN;
}

double *hl_heap_variances(const hl_profile *profile)
{
    struct {
        hl_heap_figure figure;
        uint32_t variance;
        bool is_variance;
    } *metrics = hl_alloc(profile->metrics.len, sizeof *metrics);
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        metrics[i].figure = hl_heap_figure_of_metric(profile, i);
        metrics[i].variance = hl_variance_metric(profile, i);
        metrics[i].is_variance = hl_metric_is_variance(profile, i);
    }
    const hl_row *rows = profile->rows.at;
    HL_AUTO(hl_map) stored = {0};
    for (size_t i = 0; i < profile->rows.len; i++)
        if (metrics[rows[i].metric].is_variance)
            hl_map_intern(&stored, hl_pair(rows[i].stack, rows[i].labels), rows[i].metric, i);
    double *variances = HL_NEW(double, profile->rows.len);
    for (size_t i = 0; i < profile->rows.len; i++) {
        uint32_t metric = metrics[rows[i].metric].variance;
        hl_heap_figure figure = metrics[rows[i].metric].figure;
        uint32_t found = hl_map_get(&stored, hl_pair(rows[i].stack, rows[i].labels), metric);
        if (metric != HL_NONE)
            variances[i] = found == HL_NONE ? 0 : hl_fixed_to_double(rows[found].weight);
        else
            variances[i] =
                figure == HL_HEAP_FIGURES ? NAN : infer_variance(profile, &rows[i], figure);
    }
    free(metrics);
    return variances;
}
