#include "analyze/diff/repeats.h"

#include "model/profile/tags.h"

/* Its index, or HL_NONE for a run that did not finish. */
static uint32_t run_of(const hl_profile *whole, const hl_row *row)
{
    hl_tag tag;
    for (hl_str rest = hl_profile_text(whole, whole->labels.at[row->labels].tags);
         hl_tags_take(&rest, &tag);)
        if (hl_str_eq(tag.key, HL_S(HL_RUN_TAG)) && tag.number > 0 &&
            (uint64_t)tag.number <= whole->runs.len)
            return (uint32_t)tag.number - 1;
    return HL_NONE;
}

/* A profile without samples, which shares the tables of `whole`. */
static hl_profile *start_run(hl_arena *arena, const hl_profile *whole, hl_recorded_run run)
{
    hl_profile *one = HL_ARENA_NEW(arena, hl_profile, 1);
    *one = (hl_profile){whole->strings,
                        {whole->frames.at, whole->frames.len},
                        whole->tree,
                        {whole->labels.at, whole->labels.len},
                        .duration_ns = run.duration_ns,
                        .started_ns = run.started_ns,
                        .period = whole->period,
                        .rooted_at_threads = whole->rooted_at_threads};
    for (size_t i = 0; i < whole->metrics.len; i++) {
        HL_PUSH(one->metrics, whole->metrics.at[i]);
        HL_LAST(one->metrics).total = HL_LAST(one->metrics).samples = 0;
    }
    return one;
}

static void deal_samples(const hl_profile *whole, const hl_repeat *runs)
{
    uint32_t *run_of_row = HL_NEW(uint32_t, whole->rows.len);
    uint32_t *place_of_row = HL_NEW(uint32_t, whole->rows.len);
    for (size_t i = 0; i < whole->rows.len; i++) {
        const hl_row *row = &whole->rows.at[i];
        run_of_row[i] = run_of(whole, row);
        if (run_of_row[i] == HL_NONE)
            continue;
        hl_profile *one = runs[run_of_row[i]].profile;
        place_of_row[i] = (uint32_t)one->rows.len;
        HL_PUSH(one->rows, *row);
        one->metrics.at[row->metric].total += row->weight;
        one->metrics.at[row->metric].samples += row->samples;
    }
    for (size_t i = 0; i < whole->times.len; i++) {
        hl_sample_time time = whole->times.at[i];
        uint32_t run = run_of_row[time.row];
        time.row = place_of_row[time.row];
        if (run != HL_NONE)
            hl_sample_times_add(&runs[run].profile->times, time);
    }
    free(run_of_row);
    free(place_of_row);
}

void hl_repeats_add(hl_repeats *repeats, const hl_diff_input *input)
{
    const hl_profile *whole = input->capture->profile;
    if (!whole || !whole->runs.len) {
        HL_PUSH(repeats->inputs, *input);
        return;
    }
    size_t first = repeats->runs.len;
    for (size_t i = 0; i < whole->runs.len; i++) {
        hl_capture *capture = HL_ARENA_NEW(&repeats->arena, hl_capture, 1);
        *capture = *input->capture;
        capture->profile = start_run(&repeats->arena, whole, whole->runs.at[i]);
        HL_PUSH(repeats->runs, (hl_repeat){capture->profile});
        HL_PUSH(repeats->inputs, *input);
        HL_LAST(repeats->inputs).capture = capture;
    }
    deal_samples(whole, repeats->runs.at + first);
}

void hl_repeats_free(hl_repeats *repeats)
{
    for (size_t i = 0; i < repeats->runs.len; i++) {
        hl_profile *one = repeats->runs.at[i].profile;
        free(one->rows.at);
        free(one->metrics.at);
        hl_sample_times_free(&one->times);
    }
    free(repeats->runs.at);
    free(repeats->inputs.at);
    hl_arena_free(&repeats->arena);
}
