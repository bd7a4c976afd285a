#include "pgo/overlap.h"

#include "base/hash.h"
#include "base/map.h"

static double shared_part(const hl_counts *const sides[2],
                          const hl_counted_function *const functions[2], const hl_fixed totals[2])
{
    double sum = 0;
    for (size_t k = 0; k < functions[0]->count; k++) {
        double first = hl_fixed_share(sides[0]->counters.at[functions[0]->first + k], totals[0]);
        double second = hl_fixed_share(sides[1]->counters.at[functions[1]->first + k], totals[1]);
        sum += HL_MIN(first, second);
    }
    return sum;
}

static void keep_reached(hl_overlap *result)
{
    size_t kept = 0;
    for (size_t i = 0; i < result->rows.len; i++) {
        hl_overlap_row row = result->rows.at[i];
        if (row.shares[0] > 0 && row.shares[1] > 0)
            result->reached_in_both++;
        else if (row.shares[0] > 0 || row.shares[1] > 0)
            result->reached_only[row.shares[1] > 0]++;
        else
            continue;
        result->rows.at[kept++] = row;
    }
    result->rows.len = kept;
}

hl_overlap hl_overlap_of(const hl_counts *first, const hl_counts *second)
{
    const hl_counts *const sides[] = {first, second};
    const hl_fixed totals[] = {hl_counts_summarise(first).total, hl_counts_summarise(second).total};
    hl_overlap result = {0};
    HL_AUTO(hl_map) rows = {0};
    HL_AUTO(hl_map) shapes = {0}; /* Of the first's functions. */
    for (size_t side = 0; side < 2; side++) {
        bool in_context = hl_counts_are_all_in_context(sides[side]);
        size_t earlier_rows = result.rows.len;
        for (size_t i = 0; i < sides[side]->functions.len; i++) {
            const hl_counted_function *function = &sides[side]->functions.at[i];
            if (function->is_context_sensitive != in_context)
                continue;
            hl_digest name = hl_digest_of(function->name);
            uint32_t row = HL_INTERN(&rows, name.low, name.high, result.rows,
                                     (hl_overlap_row){function->name});
            result.rows.at[row].shares[side] += hl_fixed_share(function->total, totals[side]);

            hl_digest shape = hl_counted_function_shape(function);
            uint32_t twin = side ? hl_map_get(&shapes, shape.low, shape.high)
                                 : hl_map_intern(&shapes, shape.low, shape.high, i);
            if (side && twin != HL_NONE)
                result.overlap += shared_part(
                    sides, (const hl_counted_function *[]){&first->functions.at[twin], function},
                    totals);
            else
                result.reshaped += row < earlier_rows;
        }
    }
    keep_reached(&result);
    return result;
}
