/* word.h: eight bytes at a time. In a word, the first byte is the lowest on any processor. */
#ifndef HL_WORD_H
#define HL_WORD_H

#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

/* A text of one to eight bytes, with zeros after it. The loads overlap, and so need no loop. */
static inline uint64_t hl_load_short(hl_str text)
{
    const unsigned char *at = (const unsigned char *)text.ptr;
    if (text.len < 4)
        return at[0] | (uint64_t)at[text.len / 2] << 8 * (text.len / 2) |
               (uint64_t)at[text.len - 1] << 8 * (text.len - 1);
    uint64_t first = 0;
    uint64_t last = 0;
    memcpy(&first, at, 4);
    memcpy(&last, at + text.len - 4, 4);
    return HL_LITTLE_ENDIAN(first) | HL_LITTLE_ENDIAN(last) << 8 * (text.len - 4);
}

/* The word at `at`, which is within `text`, with zeros for what lies past the end. */
static inline uint64_t hl_load_padded(hl_str text, size_t at)
{
    if (at + 8 <= text.len)
        return hl_load_le64(text.ptr + at);
    if (text.len >= 8)
        return hl_load_le64(text.ptr + text.len - 8) >> 8 * (at + 8 - text.len);
    char padded[8] = {0};
    memcpy(padded, text.ptr + at, text.len - at);
    return hl_load_le64(padded);
}

static inline void hl_store_le64(char *at, uint64_t word)
{
    word = HL_LITTLE_ENDIAN(word);
    memcpy(at, &word, sizeof word);
}

/* A number can be stored in as few bytes as it needs, from none to eight, with their count kept
 * elsewhere. Both directions touch a whole word, which must be there, and have no branch. */
static inline unsigned hl_bytes_needed(uint64_t value)
{
    /* Baseline x86-64 counts trailing zeros several times as fast as leading ones, on AMD. */
    return 8 - (unsigned)__builtin_ctzll(__builtin_bswap64(value | 1)) / 8 - (value == 0);
}

/* Returns the count. */
static inline unsigned hl_put_sized(char **at, uint64_t value)
{
    unsigned size = hl_bytes_needed(value);
    hl_store_le64(*at, value);
    *at += size;
    return size;
}

static inline uint64_t hl_take_sized(const char **at, unsigned size)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    uint64_t value = hl_load_le64(*at) & masks[size];
    *at += size;
    return value;
}

/* Makes a difference that is small, whatever its sign, a small number, and back. */
static inline uint64_t hl_zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t hl_unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* The top bit of each byte that is `wanted`. */
static inline uint64_t hl_word_matches(uint64_t word, char wanted)
{
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7fU;
    word ^= 0x0101010101010101U * (uint8_t)wanted;
    return ~(((word & low_bits) + low_bits) | word | low_bits);
}

/* The top bit of each byte, gathered into eight bits. */
static inline uint64_t hl_word_top_bits(uint64_t word)
{
    return (word & 0x8080808080808080U) * 0x0002040810204081U >> 56;
}

/* A bit for each of the 64 bytes from `at` that is `wanted`, lowest first. */
static inline uint64_t hl_bits_of_byte(const char *at, char wanted)
{
    uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += 16)
        bits |= (uint64_t)(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(
                    _mm_loadu_si128((const __m128i *)(at + i)), _mm_set1_epi8(wanted)))
                << i;
#else
    for (int i = 0; i < 64; i += 8)
        bits |= hl_word_top_bits(hl_word_matches(hl_load_le64(at + i), wanted)) << i;
#endif
    return bits;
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
