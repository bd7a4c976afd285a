/* word.h: eight bytes at a time. In a word, the first byte is the lowest on any processor. */
#ifndef HL_WORD_H
#define HL_WORD_H

#include "base/str.h"

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define HL_LITTLE_ENDIAN(word) __builtin_bswap64(word)
#else
#define HL_LITTLE_ENDIAN(word) (word)
#endif

static inline __attribute__((always_inline)) uint64_t hl_load_le64(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return HL_LITTLE_ENDIAN(word);
}

static inline void hl_store_le64(char *at, uint64_t word)
{
    word = HL_LITTLE_ENDIAN(word);
    memcpy(at, &word, sizeof word);
}

/* How many decimal digits it starts with. */
static inline __attribute__((always_inline)) unsigned hl_word_digits(uint64_t word)
{
    word ^= 0x3030303030303030U;
    uint64_t others = (word | (word + 0x7676767676767676U)) & 0x8080808080808080U;
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* The number that its first 1 to 8 digits spell. They are shifted up, which gives them leading
 * zeros, and then neighbours are joined into pairs, fours and all eight. */
static inline __attribute__((always_inline)) uint32_t hl_word_value(uint64_t word, size_t digits)
{
    word = (word ^ 0x3030303030303030U) << (64 - 8 * digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    return (uint32_t)(word * 10000 + (word >> 32));
}

#endif
