#include "analyze/frames/jank.h"

#include "base/sort.h"

static void find_largest_group(const hl_iterations *iterations, hl_jank_cause *cause)
{
    HL_AUTOFREE double *sums = HL_NEW(double, hl_strings_count(&iterations->groups.names));
    HL_EACH_OF (const hl_iteration_member, member, cause->longest->members,
                cause->longest->member_count) {
        if (member->group == HL_NONE)
            continue;
        sums[member->group] += member->us;
        if (sums[member->group] > cause->group_us) {
            cause->group = member->group;
            cause->group_us = sums[member->group];
        }
    }
}

HL_DEFINE_SORT(sort_by_count, hl_jank_cause, a->count > b->count)

hl_jank hl_jank_of(const hl_iterations *iterations)
{
    hl_jank jank = {0};
    HL_AUTO(hl_strings) names = {0};
    for (size_t i = 0; i < iterations->selected.len; i++) {
        const hl_iteration *iteration = hl_iterations_selected(iterations, i);
        hl_str list = hl_iteration_text(iterations, iteration, hl_str_of(iterations->kind->jank));
        jank.count += list.len > 0;
        for (hl_str name; hl_str_split(&list, ',', &name);) {
            name = hl_str_trim(name);
            uint32_t id = hl_strings_intern(&names, name);
            if (id == 0)
                continue;
            if (id > jank.causes.len)
                HL_PUSH(jank.causes, (hl_jank_cause){name, 0, iteration, HL_NONE});
            hl_jank_cause *cause = &jank.causes.at[id - 1];
            cause->count++;
            if (iteration->span_us > cause->longest->span_us)
                cause->longest = iteration;
        }
    }
    for (size_t i = 0; i < jank.causes.len; i++)
        find_largest_group(iterations, &jank.causes.at[i]);
    sort_by_count(jank.causes.at, jank.causes.len);
    return jank;
}
