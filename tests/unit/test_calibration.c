/* The promises of bench's verdicts, on simulated machines. */
#include <math.h>

#include "analyze/gate/checks.h"
#include "machines.h"

enum { TRIALS = 400, ROUNDS = 140 }; /* Of two 20 ms commands, in six seconds. */

typedef struct {
    int alarms, slower, same, covered, tripped;
    double rounds;
} tally;

/* All are compared with the first. */
static const hl_subject_spec subjects[] = {{.label = "a"}, {.label = "b"}, {.label = "c"},
                                           {.label = "d"}, {.label = "e"}, {.label = "f"}};

static void add_time(hl_bench_result *result, size_t subject, double seconds)
{
    hl_timing timing = {{seconds}};
    for (hl_gauge gauge = HL_WALL + 1; gauge < HL_GAUGES; gauge++)
        timing.of[gauge] = NAN;
    hl_bench_add(result, subject, &timing);
}

/* Every subject but the first takes `change` longer. */
static void run_trial(const machine *host, double change, size_t most_rounds,
                      hl_bench_result *result, uint64_t *seed)
{
    hl_looks looks = {0};
    bool loaded = false;
    size_t count = result->count;
    for (size_t round = 0; round < most_rounds; round++) {
        size_t first = random_below(seed, count);
        for (size_t i = 0; i < count; i++) {
            size_t subject = (first + i) % count;
            double time = draw_time(host, seed, &loaded, round * count + i);
            add_time(result, subject, subject ? time * (1 + change) : time);
        }
        if (round + 1 < most_rounds && hl_bench_look(result, &looks, 0, count))
            return;
    }
}

static tally simulate(const machine *host, double change, size_t count, size_t most_rounds,
                      double gate)
{
    tally total = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        hl_bench_result result =
            hl_bench_result_new(subjects, count, (hl_question){HL_WALL, 0.01, gate}, true);
        run_trial(host, change, most_rounds, &result, &seed);
        bool alarm = false;
        for (size_t i = 1; i < count; i++)
            alarm |= hl_bench_compare(&result, i, HL_WALL, NULL).verdict >= HL_SLOWER;
        hl_match second = hl_bench_compare(&result, 1, HL_WALL, NULL);
        hl_gate judged = {{gate}};
        hl_bench_add_checks(&result, &judged);
        hl_gate_judge(&judged);
        total.alarms += alarm;
        total.slower += second.verdict == HL_SLOWER;
        total.same += second.verdict == HL_SAME;
        total.covered +=
            second.outcome.change.low <= change && change <= second.outcome.change.high;
        total.tripped += hl_gate_is_set(&judged) && judged.result == HL_GATE_TRIPPED;
        hl_gate_free(&judged);
        total.rounds += (double)result.runs_of[0].len / TRIALS;
        hl_bench_result_free(&result);
    }
    return total;
}

/* A true rate of 5% gives more than this many of the trials less than once in a hundred. */
enum { WITHIN_CHANCE = 31 };

TEST(a_command_against_itself_raises_few_alarms)
{
    const machine *hosts[] = {&quiet, &bursty, &harsh, &drifting};
    const size_t budgets[] = {3, 10, ROUNDS};
    for (size_t i = 0; i < HL_COUNT(hosts); i++) {
        for (size_t k = 0; k < HL_COUNT(budgets); k++) {
            tally total = simulate(hosts[i], 0, 2, budgets[k], NAN);
            assert_in_range(total.alarms, 0, WITHIN_CHANCE);
            assert_in_range(TRIALS - total.covered, 0, WITHIN_CHANCE);
        }
    }
}

TEST(many_commands_share_the_error_rate)
{
    assert_in_range(simulate(&bursty, 0, 6, 40, NAN).alarms, 0, WITHIN_CHANCE);
}

TEST(a_quiet_machine_reaches_same_early)
{
    tally total = simulate(&quiet, 0, 2, ROUNDS, NAN);
    assert_in_range(total.same, TRIALS * 95 / 100, TRIALS);
    assert_true(total.rounds < ROUNDS / 2.0);
}

TEST(five_percent_is_found)
{
    const machine *hosts[] = {&quiet, &bursty, &drifting};
    for (size_t i = 0; i < HL_COUNT(hosts); i++) {
        tally total = simulate(hosts[i], 0.05, 2, ROUNDS, NAN);
        print_message("found %d, covered %d, rounds %.0f\n", total.slower, total.covered,
                      total.rounds);
        assert_in_range(total.slower, TRIALS * 90 / 100, TRIALS);
        assert_in_range(TRIALS - total.covered, 0, WITHIN_CHANCE);
    }
}

TEST(a_harsh_machine_costs_power_and_not_truth)
{
    tally total = simulate(&harsh, 0.05, 2, ROUNDS, NAN);
    assert_in_range(total.slower, TRIALS * 2 / 3, TRIALS);
    assert_int_equal(total.same, 0);
    assert_in_range(TRIALS - total.covered, 0, WITHIN_CHANCE);
}

TEST(the_gate_trips_above_its_limit_and_not_at_it)
{
    assert_in_range(simulate(&quiet, 0.05, 2, ROUNDS, 0.05).tripped, 0, TRIALS * 5 / 100);
    assert_in_range(simulate(&quiet, 0.06, 2, ROUNDS, 0.05).tripped, TRIALS * 95 / 100, TRIALS);
}

TEST(the_looks_never_spend_more_than_half)
{
    hl_looks looks = {0};
    double spent = 0;
    for (size_t count = 1; count < 10000000; count++)
        spent += hl_looks_take(&looks, count);
    assert_true(spent > 0.02 && spent < HL_ERROR_RATE / 2);
    assert_true(fabs(spent + hl_looks_left(&looks) - HL_ERROR_RATE) < 1e-15);
}

TEST(ties_and_zeros_give_no_false_figure)
{
    double base[12];
    double new[12];
    for (size_t i = 0; i < HL_COUNT(base); i++) {
        base[i] = 4;
        new[i] = 5;
    }
    hl_change change = hl_change_paired(base, new, HL_COUNT(base), HL_ERROR_RATE);
    assert_true(fabs(change.low - 0.25) < 1e-12 && fabs(change.high - 0.25) < 1e-12);
    base[3] = 0;
    assert_true(isnan(hl_change_paired(base, new, HL_COUNT(base), HL_ERROR_RATE).change));
    assert_true(isnan(hl_change_paired(base, new, 0, HL_ERROR_RATE).change));
}

static void keep_notice(void *context, hl_notice_kind kind, const char *message)
{
    (void)kind;
    hl_buf_add_text(context, message);
}

/* Whether bench warns with `words` of a second command whose times `shape` gives. */
static bool warns(const char *words, double (*shape)(size_t round), double other_load)
{
    hl_bench_result result =
        hl_bench_result_new(subjects, 2, (hl_question){HL_WALL, 0.01, NAN}, true);
    result.other_load = other_load;
    uint64_t seed = 1;
    for (size_t i = 0; i < 2; i++)
        for (size_t round = 0; round < 300; round++)
            add_time(&result, i, (i && shape ? shape(round) : 1) * (1 + uniform(&seed) / 100));
    hl_buf said = {0};
    hl_bench_warn(&result, &(hl_observer){keep_notice, NULL, &said});
    bool found = strstr(hl_buf_cstr(&said), words) != NULL;
    hl_buf_free(&said);
    hl_bench_result_free(&result);
    return found;
}

static double creeping(size_t round)
{
    return 1 + (double)round / 1000;
}

static double cold_start(size_t round)
{
    return round ? 1 : 5;
}

static double sometimes_slow(size_t round)
{
    return round % 10 == 5 ? 8 : 1;
}

TEST(what_spoils_a_run_is_warned_of)
{
    assert_false(warns(" ", NULL, 0.1));
    assert_true(warns("other work took 60%", NULL, 0.6));
    assert_true(warns("drifted", creeping, 0));
    assert_true(warns("--warmup", cold_start, 0));
    assert_true(warns("typical run", sometimes_slow, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_against_itself_raises_few_alarms),
        cmocka_unit_test(many_commands_share_the_error_rate),
        cmocka_unit_test(a_quiet_machine_reaches_same_early),
        cmocka_unit_test(five_percent_is_found),
        cmocka_unit_test(a_harsh_machine_costs_power_and_not_truth),
        cmocka_unit_test(the_gate_trips_above_its_limit_and_not_at_it),
        cmocka_unit_test(the_looks_never_spend_more_than_half),
        cmocka_unit_test(ties_and_zeros_give_no_false_figure),
        cmocka_unit_test(what_spoils_a_run_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
