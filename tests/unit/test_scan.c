#include "unit.h"

/* The scanners are compiled again here, with SIMDe's plain C in place of the AVX-512 instructions,
 * so that that scanner is tested on any x86-64 processor. */
#if defined(__x86_64__)
#pragma GCC diagnostic ignored "-Wpsabi" /* No such vector leaves this file. */
#include <immintrin.h>
#include <simde/x86/avx512/cmpeq.h>
#include <simde/x86/avx512/loadu.h>
#undef _mm512_cmpeq_epi8_mask
#define _mm512_cmpeq_epi8_mask simde_mm512_cmpeq_epi8_mask /* NOLINT */
#define _mm512_loadu_si512 simde_mm512_loadu_si512         /* NOLINT */
#define avx512_TARGET
#endif

#include "base/scan.h"

const hl_scanner *recompiled_scanner_named(const char *name);
#define hl_scanner_named recompiled_scanner_named
#include "base/scan.c" /* NOLINT(bugprone-suspicious-include) */
#undef hl_scanner_named

/* Takes turns among those that can run here. Each is checked against plain loops. */
static const hl_scanner *scanner_of(size_t round)
{
    static const char *const names[] = {"portable", "avx2", "avx512", "neon"};
    const hl_scanner *real = hl_scanner_named(names[round % HL_COUNT(names)]);
#if defined(__x86_64__)
    return real ? real : &avx512_scanner;
#else
    return real ? real : hl_scanner_named(NULL);
#endif
}

/* An exact allocation, so that a sanitizer sees any read past the end. */
static char *random_text(uint64_t *seed, size_t len, uint64_t alphabet)
{
    char *text = HL_NEW(char, len);
    for (size_t i = 0; i < len; i++)
        text[i] = (char)('\n' + random_below(seed, alphabet));
    return text;
}

TEST(find_all_finds_every_byte)
{
    uint64_t seed = 1;
    hl_ids offsets = {0};
    for (size_t round = 0; round < 4000; round++) {
        size_t len = random_below(&seed, 400);
        char *text = random_text(&seed, len, 1U << random_below(&seed, 9));
        scanner_of(round)->find_all((hl_str){text, len}, '\n', &offsets);
        size_t found = 0;
        for (size_t i = 0; i < len; i++) {
            if (text[i] == '\n') {
                assert_true(found < offsets.len);
                assert_int_equal(offsets.at[found++], i);
            }
        }
        assert_int_equal(offsets.len, found);
        free(text);
    }
    free(offsets.at);
}

TEST(common_prefix_stops_at_the_first_difference)
{
    uint64_t seed = 2;
    for (size_t round = 0; round < 4000; round++) {
        const hl_scanner *scanner = scanner_of(round);
        size_t len = 1 + random_below(&seed, 300);
        size_t at = random_below(&seed, len);
        char *text = random_text(&seed, len, 256);
        char *copy = memcpy(HL_NEW(char, len), text, len);
        hl_str a = {text, len};
        hl_str b = {copy, len};
        assert_int_equal(scanner->common_prefix(a, hl_str_slice(b, 0, at)), at);
        copy[at] = (char)(copy[at] ^ 1 << random_below(&seed, 8));
        assert_int_equal(scanner->common_prefix(a, b), at);
        free(text);
        free(copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(find_all_finds_every_byte),
        cmocka_unit_test(common_prefix_stops_at_the_first_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
