/* unit.h: cmocka, and what the unit tests share. */
#ifndef HL_UNIT_H
#define HL_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/base.h"

/* Opens a test that needs no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* A number below `bound` from a seeded sequence (SplitMix64). */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return (z ^ z >> 31) % bound;
}

/* Checks a buffer's text, then releases it for the next use. */
#define assert_buf(buf, expected)                        \
    do {                                                 \
        assert_string_equal(hl_buf_cstr(buf), expected); \
        hl_buf_free(buf);                                \
    } while (0)

#endif
