#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"

TEST(integers_stop_at_64_bits)
{
    uint64_t value;
    assert_true(hl_parse_u64(HL_S("18446744073709551615"), &value));
    assert_true(value == UINT64_MAX);
    assert_false(hl_parse_u64(HL_S("18446744073709551616"), &value));
    assert_true(hl_parse_u64(HL_S("1234567890987654"), &value));
    assert_true(value == 1234567890987654);
    for (int byte = 0; byte < 256; byte++) { /* At each place of those taken eight at a time. */
        for (size_t at = 0; at < 16; at++) {
            char digits[] = "9999999999999999";
            digits[at] = (char)byte;
            assert_true(hl_parse_u64((hl_str){digits, 16}, &value) == hl_is_digit((char)byte));
        }
    }
    uint64_t expected = 0;
    for (size_t len = 1; len < 20; len++) {
        char text[] = "9081726354453627180";
        expected = expected * 10 + (uint64_t)(text[len - 1] - '0');
        assert_true(hl_parse_u64((hl_str){text, len}, &value));
        assert_true(value == expected);
        text[len - 1] = ':';
        assert_false(hl_parse_u64((hl_str){text, len}, &value));
    }
    assert_false(hl_parse_u64(HL_S(""), &value));
    assert_false(hl_parse_u64(HL_S("-1"), &value));
    assert_true(hl_parse_hex(HL_S("ffffffffFFFFFFFe"), &value));
    assert_true(value == UINT64_MAX - 1);
    assert_false(hl_parse_hex(HL_S("10000000000000000"), &value));
}

TEST(fixed_point_keeps_nine_places)
{
    static const char *const cases[][2] = {
        {"6.", "6"},
        {".5", "0.5"},
        {"274.321", "274.321"},
        {"0.30000000000000004", "0.3"},
        {"0.0000000005", "0.000000001"},
        {"0.00000000049", "0"},
        {"1.25e-3", "0.00125"},
        {"12E+3", "12000"},
        {"0e400", "0"},
        {"18446744073709551615.999999999", "18446744073709551615.999999999"},
        {"0000000000000000000000000000000000000001.50000000000000000000000000000000000", "1.5"},
    };
    hl_buf text = {0};
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_fixed value;
        assert_true(hl_parse_fixed(hl_str_of(cases[i][0]), &value));
        hl_format_fixed(&text, value);
        assert_buf(&text, cases[i][1]);
    }
}

TEST(fixed_point_refuses_what_is_no_number)
{
    static const char *const cases[] = {"",    ".",   "1.2.3", "12V.43",
                                        "1e",  "e5",  "-1",    "1e20",
                                        "1,5", "nan", "0x1",   "18446744073709551616"};
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        hl_fixed value;
        assert_false(hl_parse_fixed(hl_str_of(cases[i]), &value));
    }
}

TEST(sums_beyond_64_bits_print_exactly)
{
    hl_buf text = {0};
    hl_format_fixed(&text, ((hl_fixed)1 << 70) * HL_FIXED_ONE);
    assert_buf(&text, "1180591620717411303424");
    hl_format_grouped(&text, -1234567 * HL_FIXED_ONE - HL_FIXED_ONE / 16);
    assert_buf(&text, "-1,234,567.0625");
    hl_format_grouped(&text, 999 * HL_FIXED_ONE);
    assert_buf(&text, "999");
}

TEST(durations_need_a_unit)
{
    int64_t ns;
    assert_true(hl_parse_duration(HL_S("1.5s"), &ns));
    assert_int_equal(ns, 1500000000);
    assert_true(hl_parse_duration(HL_S("16.7ms"), &ns));
    assert_int_equal(ns, 16700000);
    assert_true(hl_parse_duration(HL_S("2min"), &ns));
    assert_int_equal(ns, 120000000000);
    assert_true(hl_parse_duration(HL_S("0"), &ns));
    assert_int_equal(ns, 0);
    assert_false(hl_parse_duration(HL_S("15"), &ns));
    assert_false(hl_parse_duration(HL_S("1e19h"), &ns));
}

TEST(durations_round_into_the_next_unit)
{
    hl_buf text = {0};
    hl_format_duration(&text, 999960000);
    assert_buf(&text, "1.00 s");
    hl_format_duration(&text, 669338672);
    assert_buf(&text, "669.3 ms");
    hl_format_duration(&text, 12);
    assert_buf(&text, "12 ns");
}

/* Short decimals, their neighbours and halves, powers of two, and any bits at all. */
static double random_real(uint64_t *seed)
{
    double decimal = (double)random_below(seed, 1000000) / pow(10, (double)random_below(seed, 9));
    switch (random_below(seed, 5)) {
    case 0:
        return decimal;
    case 1:
        return -nextafter(decimal, (double)random_below(seed, 2) * 1e9);
    case 2:
        return decimal / 2 + 0.0005;
    case 3:
        return ldexp(1, (int)random_below(seed, 80) - 25);
    default:
        return ldexp((double)random_below(seed, (uint64_t)1 << 53),
                     (int)random_below(seed, 90) - 80);
    }
}

TEST(reals_agree_with_the_c_library)
{
    uint64_t seed = 1;
    for (int i = 0; i < 60000; i++) {
        double value = random_real(&seed);
        char wanted[64];
        for (int digits = 15; digits <= 17; digits++) {
            snprintf(wanted, sizeof wanted, "%.*g", digits, value);
            if (strtod(wanted, NULL) == value)
                break;
        }
        hl_buf text = {0};
        hl_format_real(&text, value);
        assert_buf(&text, wanted);

        unsigned places = (unsigned)random_below(&seed, 7);
        snprintf(wanted, sizeof wanted, "%.*f", (int)places, value);
        hl_format_places(&text, value, places);
        assert_buf(&text, wanted);
        assert_true(hl_round_places(value, places) == strtod(wanted, NULL));

        double parsed;
        snprintf(wanted, sizeof wanted, "%.*g", 14 + (int)places, value);
        assert_true(hl_parse_real(hl_str_of(wanted), &parsed));
        assert_true(parsed == strtod(wanted, NULL));
    }
}

/* Every length with the point in every place, up to and beyond what 64 bits hold. */
TEST(decimals_of_any_shape_agree_with_the_c_library)
{
    uint64_t seed = 2;
    for (int i = 0; i < 60000; i++) {
        char text[40] = {0};
        size_t len = 1 + random_below(&seed, 22);
        for (size_t k = 0; k < len; k++)
            text[k] = (char)(i % 3 == 0 && k < 2 ? '9' : '0' + random_below(&seed, 10));
        size_t point = random_below(&seed, len + 3);
        if (len > 1 && point < len)
            text[point] = '.';
        double parsed;
        assert_true(hl_parse_real(hl_str_of(text), &parsed));
        assert_true(parsed == strtod(text, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_stop_at_64_bits),
        cmocka_unit_test(fixed_point_keeps_nine_places),
        cmocka_unit_test(fixed_point_refuses_what_is_no_number),
        cmocka_unit_test(sums_beyond_64_bits_print_exactly),
        cmocka_unit_test(reals_agree_with_the_c_library),
        cmocka_unit_test(decimals_of_any_shape_agree_with_the_c_library),
        cmocka_unit_test(durations_need_a_unit),
        cmocka_unit_test(durations_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
