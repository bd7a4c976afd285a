/* The promises of bisect's search, on simulated histories and machines. */
#include <stdio.h>

#include "analyze/bisect/search.h"
#include "machines.h"

/* The main line is commits 0 to TIP. A branch of four leaves it at FORK, and commit MERGE joins
 * them if the history `has_merge`. */
enum { TIP = 64, FORK = 10, MERGE = 40, BRANCH = TIP + 1, COMMITS = BRANCH + 4 };

typedef struct {
    const machine *host;
    double adds[COMMITS]; /* What each commit adds to the time, as a fraction of the first's. */
    bool is_broken[COMMITS];
    bool has_merge;
    size_t most_rounds; /* The search is stopped after so many; 0 for never. */

    uint64_t seed;
    bool is_loaded, is_built[COMMITS];
    size_t builds, runs, rounds;
    double values[HL_MOST_IN_TRIAL];
} history;

static double level_of(const history *past, uint32_t commit)
{
    double level = 1;
    for (uint32_t i = 0; i < COMMITS; i++) {
        bool is_ancestor = commit < BRANCH ? i <= commit || (i >= BRANCH && commit >= MERGE)
                                           : i <= FORK || (i >= BRANCH && i <= commit);
        level += is_ancestor ? past->adds[i] : 0;
    }
    return level;
}

static bool run_round(void *context, const hl_trial *trial, hl_trial_round *out)
{
    history *past = context;
    *out = (hl_trial_round){past->values, 1};
    size_t first = random_below(&past->seed, trial->count);
    size_t stride = random_below(&past->seed, 2) ? 1 : trial->count - 1;
    for (size_t turn = 0; turn < trial->count; turn++) {
        size_t i = (first + turn * stride) % trial->count;
        uint32_t commit = trial->commits[i];
        past->builds += !past->is_built[commit];
        past->is_built[commit] = true;
        out->is_void |= past->is_broken[commit];
        size_t run = trial->rounds * trial->count + turn; /* A machine cools during the builds. */
        past->values[i] =
            level_of(past, commit) * draw_time(past->host, &past->seed, &past->is_loaded, run);
        past->runs++;
        out->seconds += past->values[i];
    }
    return ++past->rounds != past->most_rounds;
}

static bool list_branch(void *context, uint32_t parent, uint32_t merge, size_t which, hl_ids *out)
{
    const history *past = context;
    if (!past->has_merge || parent != MERGE - 1 || merge != MERGE || which > 0)
        return false;
    HL_PUSH(*out, FORK);
    for (uint32_t i = BRANCH; i < COMMITS; i++)
        HL_PUSH(*out, i);
    return true;
}

/* With the command's defaults. */
static hl_bisection search(history *past, uint64_t seed)
{
    uint32_t line[TIP + 1];
    for (uint32_t i = 0; i <= TIP; i++)
        line[i] = i;
    past->seed = seed << 32;
    return hl_bisect((hl_ids){line, TIP + 1}, &(hl_bisect_lab){past, run_round, list_branch},
                     &(hl_bisect_options){0.01, 30, 30});
}

typedef struct {
    int right, innocent, same, changes_covered, shares_covered, culprits;
    size_t most_builds, runs;
} tally;

static bool holds(hl_change interval, double truth)
{
    return interval.low <= truth && truth <= interval.high;
}

/* A commit is guilty if it adds 2% or more by itself. */
static void count_search(history past, uint64_t seed, tally *sum)
{
    hl_bisection found = search(&past, seed);
    int missed = 0;
    bool blames_innocent = false;
    for (size_t i = 0; i < COMMITS; i++)
        missed += fabs(past.adds[i]) >= 0.02;
    for (const hl_bisect_range *one = found.ranges.at; one < found.ranges.at + found.ranges.len;
         one++) {
        if (one->kind != HL_RANGE_CULPRIT)
            continue;
        double added = past.adds[one->to];
        missed -= fabs(added) >= 0.02;
        blames_innocent |= fabs(added) < 0.02;
        sum->culprits++;
        sum->changes_covered += holds(one->change, added / level_of(&past, one->from));
        sum->shares_covered += holds(one->share, added / (level_of(&past, TIP) - 1));
    }
    sum->right += !missed && !blames_innocent;
    sum->innocent += blames_innocent;
    sum->same += found.verdict == HL_BISECT_SAME;
    sum->most_builds = HL_MAX(sum->most_builds, past.builds);
    sum->runs += past.runs;
    free(found.ranges.at);
}

static void expect_rates(const char *name, tally sum, int trials)
{
    printf("%s: %d right and %d innocent of %d; at most %zu builds, %zu runs on average\n", name,
           sum.right, sum.innocent, trials, sum.most_builds, sum.runs / (size_t)trials);
    assert_true(sum.right >= 0.9 * trials);
    assert_true(sum.innocent <= 0.05 * trials);
    /* 95%, less three standard errors of that rate. */
    double fewest_covered = 0.95 * sum.culprits - 3 * sqrt(0.95 * 0.05 * sum.culprits);
    assert_true(sum.changes_covered >= fewest_covered && sum.shares_covered >= fewest_covered);
}

static void expect_one_culprit(const char *name, const machine *host, double change, int trials)
{
    tally sum = {0};
    for (int i = 0; i < trials; i++) {
        history past = {host};
        past.adds[1 + i % TIP] = change;
        count_search(past, (uint64_t)i, &sum);
    }
    expect_rates(name, sum, trials);
    assert_true(sum.most_builds <= 10);
}

static tally expect_right(const char *name, history past, int trials)
{
    tally sum = {0};
    for (int i = 0; i < trials; i++)
        count_search(past, (uint64_t)i, &sum);
    expect_rates(name, sum, trials);
    return sum;
}

TEST(finds_five_percent_among_64_commits)
{
    expect_one_culprit("quiet", &quiet, 0.05, 1024);
    expect_one_culprit("bursty", &bursty, 0.05, 128);
    expect_one_culprit("drifting machine", &drifting, 0.05, 64);
}

TEST(a_harsh_machine_costs_answers_and_not_truth)
{
    tally sum = {0};
    for (uint64_t seed = 0; seed < 32; seed++)
        count_search((history){&harsh, {[45] = 0.05}}, seed, &sum);
    assert_true(sum.innocent <= 1 && sum.right >= 16);
}

TEST(finds_an_improvement)
{
    expect_one_culprit("improvement", &quiet, -0.05, 128);
}

TEST(finds_two_culprits)
{
    expect_right("equal", (history){&quiet, {[9] = 0.05, [50] = 0.05}}, 100);
    expect_right("neighbours", (history){&quiet, {[20] = 0.5, [21] = 0.5}}, 100);
    expect_right("unequal", (history){&quiet, {[9] = 0.05, [50] = 0.3}}, 100);
}

TEST(blames_nobody_when_the_ends_are_the_same)
{
    assert_true(expect_right("no change", (history){&quiet}, 200).same >= 190);
}

TEST(follows_a_merge_into_its_branch)
{
    expect_right("branch", (history){&quiet, {[BRANCH + 2] = 0.05}, .has_merge = true}, 50);
    expect_right("merge", (history){&quiet, {[MERGE] = 0.05}, .has_merge = true}, 50);
}

static void expect_range(history past, hl_range_kind kind, uint32_t from, uint32_t to)
{
    int matches = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        history copy = past;
        hl_bisection found = search(&copy, seed);
        const hl_bisect_range *range = found.ranges.at;
        assert_int_equal(found.verdict, HL_BISECT_INCONCLUSIVE);
        assert_true(copy.builds <= 20);
        matches +=
            found.ranges.len == 1 && range->kind == kind && range->from == from && range->to == to;
        free(found.ranges.at);
    }
    assert_true(matches >= 36);
}

TEST(calls_a_drift_gradual_and_finds_a_step_within_one)
{
    history past = {&quiet};
    for (size_t i = 1; i <= TIP; i++)
        past.adds[i] = 0.005;
    expect_range(past, HL_RANGE_GRADUAL, 0, TIP);
    past.adds[23] = 0.15;
    expect_right("step in a drift", past, 40);
}

TEST(goes_around_commits_that_do_not_build)
{
    history past = {&quiet, {[45] = 0.05}};
    for (size_t i = 25; i < 40; i++)
        past.is_broken[i] = true;
    expect_right("broken", past, 40);
    past.is_broken[44] = past.is_broken[45] = true;
    expect_range(past, HL_RANGE_UNTESTABLE, 43, 46);
}

TEST(a_search_that_is_stopped_still_holds_the_culprit)
{
    for (size_t rounds = 1; rounds < 40; rounds++) {
        history past = {&quiet, {[45] = 0.2}, .most_rounds = rounds};
        hl_bisection found = search(&past, rounds);
        bool is_held = false;
        for (size_t i = 0; i < found.ranges.len; i++) {
            assert_int_equal(found.ranges.at[i].kind, HL_RANGE_UNFINISHED);
            is_held |= found.ranges.at[i].from < 45 && 45 <= found.ranges.at[i].to;
        }
        assert_true(is_held);
        free(found.ranges.at);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_five_percent_among_64_commits),
        cmocka_unit_test(a_harsh_machine_costs_answers_and_not_truth),
        cmocka_unit_test(finds_an_improvement),
        cmocka_unit_test(finds_two_culprits),
        cmocka_unit_test(blames_nobody_when_the_ends_are_the_same),
        cmocka_unit_test(follows_a_merge_into_its_branch),
        cmocka_unit_test(calls_a_drift_gradual_and_finds_a_step_within_one),
        cmocka_unit_test(goes_around_commits_that_do_not_build),
        cmocka_unit_test(a_search_that_is_stopped_still_holds_the_culprit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
