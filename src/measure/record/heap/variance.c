#include "measure/record/heap/variance.h"

#include <math.h>

/* A block that fills much of its stratum is drawn so often that a run would say little more. */
#define FEWEST_COPIES_IN_RUN 3.0

double hl_heap_copies(const hl_heap_block *block, uint32_t weight)
{
    return weight == HL_HEAP_CERTAIN ? 1 : weight / ((double)block->size + 1);
}

/* c (c - 1) is unbiased for a block by itself. A stack with the share q of its strata has the
 * variance c^2 q (1 - q) in each, and q (1 - q) is just the chance that a run of it starts there.
 */
double hl_heap_variance(double copies)
{
    return copies >= FEWEST_COPIES_IN_RUN ? copies * copies : fmax(copies * (copies - 1), 0);
}

/* After a certain block, or a steep fall of the interval, the agent may have given up a stratum. */
static bool continues_run(const hl_heap_block *latest, const hl_heap_block *block)
{
    return latest->site == block->site && latest->sample_weight / 2 <= block->sample_weight &&
           hl_heap_copies(latest, latest->sample_weight) >= FEWEST_COPIES_IN_RUN &&
           hl_heap_copies(block, block->sample_weight) >= FEWEST_COPIES_IN_RUN &&
           block->sample_weight / 2 <= latest->sample_weight;
}

hl_heap_variances_added hl_heap_series_add(hl_heap_series *series, uint32_t thread,
                                           uint32_t interval, hl_heap_blocks *live,
                                           hl_heap_block *block)
{
    uint32_t id =
        hl_map_intern(&series->ids, thread, hl_heap_class_of(block->size), series->latest.len);
    if (id == series->latest.len)
        HL_PUSH(series->latest, (hl_heap_block){.site = HL_NONE});
    hl_heap_block latest = series->latest.at[id];
    series->latest.at[id] = *block;
    double copies = hl_heap_copies(block, block->sample_weight);
    double size = (double)block->size;
    double weight = block->sample_weight == HL_HEAP_CERTAIN ? 0 : block->sample_weight;
    series->weights += weight;
    series->intervals += weight * interval;
    if (!continues_run(&latest, block))
        return (hl_heap_variances_added){size * size * hl_heap_variance(copies),
                                         hl_heap_variance(copies)};
    /* A run's end is as uncertain as its last stratum is long. */
    double longer = fmax(pow(weight, 2) - pow(latest.sample_weight, 2), 0) / pow(size + 1, 2);
    block->rise = size * size * longer;
    hl_heap_block *before = hl_heap_blocks_find(live, latest.address);
    if (before && before->born_ns == latest.born_ns && before->site == latest.site) {
        before->after = block->address;
        block->before = before->address;
    }
    /* Blocks of different sizes stand for different numbers, and for slightly different bytes. */
    double step = copies - hl_heap_copies(&latest, block->sample_weight);
    return (hl_heap_variances_added){step * step / 2 + block->rise, step * step / 2 + longer};
}

const hl_heap_block *hl_heap_cut_run(hl_heap_blocks *live, const hl_heap_block *freed)
{
    hl_heap_block *after = hl_heap_blocks_find(live, freed->after);
    if (!after || after->before != freed->address)
        return NULL;
    after->before = 0;
    return after;
}

void hl_heap_series_free(hl_heap_series *series)
{
    free(series->latest.at);
    hl_map_free(&series->ids);
}
