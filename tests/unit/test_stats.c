#include "unit.h"

#include <math.h>

#include "stats/compare.h"
#include "stats/series.h"
#include "stats/student.h"

#define assert_near(value, expected) assert_true(fabs((value) / (expected)-1) < 1e-8)

/* The expected values of the next two are SciPy 1.17's. */
TEST(student_matches_scipy)
{
    static const struct {
        double dof, critical, tails_at_03, tails_at_6;
    } cases[] = {
        {1, 12.706204736174694, 0.8144528418445154, 0.10513691342250688},
        {2, 4.302652729749462, 0.7924856608401776, 0.02667147321542477},
        {2.7, 3.3921483831737507, 0.7857665326944482, 0.012437368298139182},
        {10, 2.228138851986274, 0.7703206075657986, 0.00013210886035478557},
        {57.3, 2.002238268231336, 0.7652628166007448, 1.4151217531359288e-07},
        {1e5, 1.9599877075346095, 0.7641777791903376, 1.9799294556017718e-09},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        assert_near(hl_student_critical(0.05, cases[i].dof), cases[i].critical);
        assert_near(hl_student_two_tails(-0.3, cases[i].dof), cases[i].tails_at_03);
        assert_near(hl_student_two_tails(6, cases[i].dof), cases[i].tails_at_6);
        assert_near(hl_student_two_tails(0, cases[i].dof), 1);
    }
}

TEST(welch_matches_scipy_when_one_side_is_constant)
{
    hl_samples samples = {{(double[]){5, 5}, 2}, {(double[]){5.1, 5.3, 4.9}, 3}, HL_AS_PHASES};
    hl_outcome outcome;
    hl_change change =
        hl_compare(&samples, 1, &(hl_compare_rules){.noise = NAN}, &outcome).mean.change;
    assert_near(change.change, 0.019476855915414096);
    assert_near(change.low, -0.07520555588080137);
    assert_near(change.high, 0.12385305335292027);
    samples.base.values = (double[]){0, 0};
    hl_compare(&samples, 1, &(hl_compare_rules){.noise = NAN}, &outcome);
    assert_true(isinf(outcome.change.change) && isnan(outcome.change.low));
}

TEST(verdicts_follow_the_interval_and_the_margin)
{
    assert_int_equal(hl_verdict_of((hl_change){0.02, 0.001, 0.04}, 0.01, false), HL_SLOWER);
    assert_int_equal(hl_verdict_of((hl_change){0.02, 0.001, 0.04}, 0.01, true), HL_FASTER);
    assert_int_equal(hl_verdict_of((hl_change){0.005, 0.002, 0.008}, 0.01, false), HL_SAME);
    assert_int_equal(hl_verdict_of((hl_change){0.008, 0.002, 0.014}, 0.01, false), HL_INCONCLUSIVE);
    assert_int_equal(hl_verdict_of((hl_change){0.5, NAN, NAN}, 0.01, false), HL_INCONCLUSIVE);
}

TEST(the_running_median_is_each_neighbourhoods_median)
{
    uint64_t seed = 1;
    for (size_t count = 1; count <= 60; count++) {
        double values[60];
        double typical[60];
        for (size_t i = 0; i < count; i++)
            values[i] = (double)random_below(&seed, 12);
        hl_running_median(values, count, typical);
        for (size_t i = 0; i < count; i++) {
            double window[HL_NEIGHBOURHOOD];
            size_t width = HL_MIN(count, HL_COUNT(window));
            memcpy(window, values + hl_neighbourhood_of(i, count), width * sizeof *window);
            assert_true(typical[i] == hl_median(window, width));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_matches_scipy),
        cmocka_unit_test(welch_matches_scipy_when_one_side_is_constant),
        cmocka_unit_test(verdicts_follow_the_interval_and_the_margin),
        cmocka_unit_test(the_running_median_is_each_neighbourhoods_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
