/* The pprof writer's sample types: whole numbers for each metric, and for its sample counts. */
#include "base/sort.h"
#include "model/profile/signs.h"
#include "model/units.h"
#include "write/formats/pprof/writer.h"

enum { MOST_PLACES = 9 };

/* How a metric is written. */
typedef struct {
    uint32_t base; /* The metric itself, or the one whose values below zero it holds. */
    int places;    /* Its weights are multiplied by 10^places. */
    hl_fixed step; /* What a value of 1 then weighs. */
    bool rounded;
    hl_pprof_type weights;
    int64_t *counts; /* Null if it has none. */
    hl_str counts_type;
} column;

static hl_str metric_name(const hl_profile *profile, size_t metric)
{
    return hl_net_metric_name(profile, (uint32_t)metric);
}

static hl_str metric_unit(const hl_profile *profile, size_t metric)
{
    return hl_profile_text(profile, profile->metrics.at[metric].unit);
}

/* Moves to a unit a thousand times finer, unless there is none or the total would not fit. */
static bool refine(const hl_profile *profile, column *own)
{
    int64_t unit_ns = hl_unit_nanoseconds(metric_unit(profile, own->base));
    if (own->places == MOST_PLACES || (unit_ns && own->step * unit_ns == HL_FIXED_ONE) ||
        profile->metrics.at[own->base].total / (own->step / 1000) > INT64_MAX)
        return false;
    own->places += 3;
    own->step /= 1000;
    return true;
}

static void choose_steps(const hl_profile *profile, column *columns)
{
    HL_EACH (const hl_row, row, profile->rows) {
        column *own = &columns[columns[row->metric].base];
        while (!own->rounded && row->weight % own->step)
            own->rounded = !refine(profile, own);
    }
}

static bool add_to(int64_t *sum, hl_fixed value, bool negative)
{
    return !__builtin_add_overflow(*sum, negative ? -value : value, sum);
}

static bool fill(const hl_pprof_writer *writer, const column *columns, hl_error *err)
{
    const hl_profile *profile = writer->profile;
    for (size_t i = 0; i < profile->rows.len; i++) {
        const hl_row *row = &profile->rows.at[i];
        const column *own = &columns[columns[row->metric].base];
        bool negative = own->base != row->metric;
        uint32_t sample = writer->sample_of_row[i];
        hl_fixed value = row->weight / own->step + (row->weight % own->step * 2 >= own->step);
        if (!add_to(&own->weights.values[sample], value, negative) ||
            (own->counts && !add_to(&own->counts[sample], row->samples, negative)))
            return hl_fail(err, HL_ERR_INPUT,
                           "a stack's weight of %s is too large for pprof, whose limit is 9.2e18",
                           metric_name(profile, row->metric).ptr);
    }
    return true;
}

/* pprof chooses a type by its name alone, so no two may share one. */
static hl_str unused_name(hl_pprof_writer *writer, hl_strings *used, hl_str wanted)
{
    hl_str name = wanted;
    for (int number = 2;; number++) {
        if (hl_strings_add(used, name))
            return name;
        name = hl_str_printf(&writer->arena, "%.*s_%d", HL_STR_ARG(wanted), number);
    }
}

static void name_weights(hl_pprof_writer *writer, hl_strings *used, column *own)
{
    static const char *const prefixes[] = {"", "milli", "micro", "nano"};
    hl_str unit = metric_unit(writer->profile, own->base);
    hl_str name = hl_metric_without_unit(metric_name(writer->profile, own->base), unit);
    own->weights.type = unused_name(writer, used, name);
    int steps = own->places / 3;
    for (; steps && hl_unit_nanoseconds(unit); steps--)
        unit = hl_unit_finer(unit);
    own->weights.unit = hl_str_printf(&writer->arena, "%s%.*s", prefixes[steps],
                                      HL_STR_ARG(hl_unit_spelt_out(unit)));
}

static bool is_sample_count(const hl_pprof_writer *writer, const hl_pprof_type *type,
                            const int64_t *counts)
{
    return hl_str_eq(type->type, HL_S("samples")) && hl_str_eq(type->unit, HL_S("count")) &&
           memcmp(type->values, counts, writer->samples.len * sizeof *counts) == 0;
}

/* The first metric's counts are "samples/count", which Go's compiler and most viewers look for. */
static void name_counts(hl_pprof_writer *writer, hl_strings *used, const column *columns,
                        column *own)
{
    own->counts_type = HL_S("samples");
    for (size_t i = 0; i < writer->profile->metrics.len; i++)
        if (is_sample_count(writer, &columns[i].weights, own->counts))
            return;
    if (writer->types.len && is_sample_count(writer, &writer->types.at[0], own->counts))
        return;
    if (writer->types.len)
        own->counts_type =
            hl_str_printf(&writer->arena, "%.*s_samples", HL_STR_ARG(own->weights.type));
    own->counts_type = unused_name(writer, used, own->counts_type);
    HL_PUSH(writer->types, (hl_pprof_type){own->counts_type, HL_S("count"), own->counts});
}

static int by_place(const void *context, uint32_t a, uint32_t b)
{
    const hl_metric *metrics = context;
    return HL_COMPARE(metrics[a].place, metrics[b].place);
}

static void write_columns(hl_pprof_writer *writer, column *columns)
{
    const hl_profile *profile = writer->profile;
    size_t count = profile->metrics.len;
    HL_AUTO(hl_strings) used = {0};
    for (size_t i = 0; i < count; i++)
        if (columns[i].base == i)
            name_weights(writer, &used, &columns[i]);
    for (size_t i = 0; i < count; i++)
        if (columns[i].counts)
            name_counts(writer, &used, columns, &columns[i]);
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(count, by_place, profile->metrics.at);
    writer->type_of_metric = HL_ARENA_NEW(&writer->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        writer->type_of_metric[order[i]] = (uint32_t)writer->types.len;
        if (columns[order[i]].base == order[i])
            HL_PUSH(writer->types, columns[order[i]].weights);
    }
    for (size_t i = 0; i < writer->types.len; i++)
        hl_pprof_write_type(writer, HL_PP_SAMPLE_TYPE, writer->types.at[i].type,
                            writer->types.at[i].unit);
    hl_pprof_put_string(writer, hl_sink_buf(writer->sink), HL_PP_DEFAULT_TYPE,
                        columns[columns[0].base].weights.type);
}

static void describe_column(hl_pprof_writer *writer, const column *own)
{
    hl_str name = metric_name(writer->profile, own->base);
    hl_pprof_write_comment(writer, "metric\t%.*s\t%s\t%s\t%.*s\t%d", HL_STR_ARG(own->weights.type),
                           name.ptr, metric_unit(writer->profile, own->base).ptr,
                           HL_STR_ARG(own->counts_type), own->places);
    if (own->rounded)
        hl_notify(writer->observer, HL_NOTICE_CHOICE,
                  "pprof holds whole numbers, so the weights of %s are rounded to %s", name.ptr,
                  own->weights.unit.ptr);
    else if (own->places && !hl_unit_nanoseconds(own->weights.unit))
        hl_notify(writer->observer, HL_NOTICE_CHOICE,
                  "pprof holds whole numbers, so other tools will show %s times 1e%d, in %s",
                  name.ptr, own->places, own->weights.unit.ptr);
}

bool hl_pprof_write_types(hl_pprof_writer *writer, hl_error *err)
{
    const hl_profile *profile = writer->profile;
    if (profile->metrics.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "there are no samples to write");
    column *columns = HL_ARENA_NEW(&writer->arena, column, profile->metrics.len);
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        columns[i] = (column){i, .step = HL_FIXED_ONE};
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (hl_negative_part(profile, i) != HL_NONE)
            columns[hl_negative_part(profile, i)].base = i;
    for (uint32_t i = 0; i < profile->metrics.len; i++) {
        if (columns[i].base != i)
            continue;
        columns[i].weights.values = HL_ARENA_NEW(&writer->arena, int64_t, writer->samples.len + 1);
        if (profile->metrics.at[i].counted)
            columns[i].counts = HL_ARENA_NEW(&writer->arena, int64_t, writer->samples.len + 1);
    }
    choose_steps(profile, columns);
    if (!fill(writer, columns, err))
        return false;
    write_columns(writer, columns);
    for (size_t i = 0; i < profile->metrics.len; i++)
        if (columns[i].base == i)
            describe_column(writer, &columns[i]);
    return true;
}
