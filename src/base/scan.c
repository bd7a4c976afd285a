#include "base/scan.h"

#include "base/word.h"

/* Each instruction set supplies one primitive: compare 64 bytes with 64 others, giving a bit for
 * each equal pair, lowest first. The scans are written once, and inlined around it. */
enum { LANE = 64 };
typedef uint64_t equal_bits_fn(const char *a, const char *b);

#define INLINED static inline __attribute__((always_inline))

INLINED void find_all(equal_bits_fn *equal_bits, hl_str text, char byte, hl_ids *offsets)
{
    char pattern[LANE];
    memset(pattern, byte, sizeof pattern);
    hl_ids found = {offsets->at, 0, offsets->cap};
    size_t at = 0;
    for (; at + LANE <= text.len; at += LANE) {
        uint64_t bits = equal_bits(text.ptr + at, pattern);
        if (found.len < at / (8 * LANE) && !bits)
            continue; /* Where hits are rare, this branch is well predicted. */
        if (!found.at || found.len + LANE > found.cap) {
            offsets->len = found.len;
            HL_RESERVE(*offsets, LANE);
            found = *offsets;
        }
        uint32_t *out = found.at + found.len;
        found.len += (size_t)__builtin_popcountll(bits);
        /* Two hits are stored whether or not they exist: a branch on that would mispredict. */
        do {
            for (int i = 0; i < 2; i++) {
                *out++ = (uint32_t)at + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
                bits &= bits - 1;
            }
        } while (bits);
    }
    offsets->len = found.len;
    for (; at < text.len; at++)
        if (text.ptr[at] == byte)
            HL_PUSH(*offsets, (uint32_t)at);
}

INLINED size_t common_prefix(equal_bits_fn *equal_bits, hl_str a, hl_str b)
{
    size_t limit = HL_MIN(a.len, b.len);
    size_t same = 0;
    for (; same + LANE <= limit; same += LANE) {
        uint64_t differing = ~equal_bits(a.ptr + same, b.ptr + same);
        if (differing)
            return same + (size_t)__builtin_ctzll(differing);
    }
    while (same < limit && a.ptr[same] == b.ptr[same])
        same++;
    return same;
}

/* Defines `set`_scanner from `set`_equal_bits, compiling it with `set`_TARGET. */
#define DEFINE_SCANNER(set)                                                          \
    set##_TARGET static void set##_find_all(hl_str text, char byte, hl_ids *offsets) \
    {                                                                                \
        find_all(set##_equal_bits, text, byte, offsets);                             \
    }                                                                                \
    set##_TARGET static size_t set##_common_prefix(hl_str a, hl_str b)               \
    {                                                                                \
        return common_prefix(set##_equal_bits, a, b);                                \
    }                                                                                \
    static const hl_scanner set##_scanner = {#set, set##_find_all, set##_common_prefix}

#define portable_TARGET

static inline uint64_t portable_equal_bits(const char *a, const char *b)
{
    uint64_t bits = 0;
    for (int at = 0; at < LANE; at += 8)
        bits |= hl_word_top_bits(hl_word_matches(hl_load_le64(a + at) ^ hl_load_le64(b + at), 0))
                << at;
    return bits;
}

DEFINE_SCANNER(portable);

#if defined(__x86_64__)
#include <immintrin.h>

#define avx2_TARGET __attribute__((target("avx2,bmi,popcnt")))

avx2_TARGET static inline uint64_t avx2_equal_bits(const char *a, const char *b)
{
    uint64_t bits = 0;
    for (int at = 0; at < LANE; at += 32) {
        __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(a + at)),
                                          _mm256_loadu_si256((const __m256i *)(b + at)));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(equal) << at;
    }
    return bits;
}

DEFINE_SCANNER(avx2);

#ifndef avx512_TARGET /* A test emulates these instructions, for processors that lack them. */
#define avx512_TARGET __attribute__((target("avx512f,avx512bw,bmi,popcnt")))
#endif

avx512_TARGET static inline uint64_t avx512_equal_bits(const char *a, const char *b)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b));
}

DEFINE_SCANNER(avx512);

/* VBMI2 is not used. It marks the processors, from Ice Lake and Zen 4 on, that do not lower their
 * clock for 512-bit vectors. */
static size_t list_simd_scanners(const hl_scanner **out)
{
    size_t count = 0;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi"))
        return 0;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2"))
        out[count++] = &avx512_scanner;
    out[count++] = &avx2_scanner;
    return count;
}

#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <arm_neon.h>

#define neon_TARGET

static inline uint64_t neon_equal_bits(const char *a, const char *b)
{
    /* NEON has no movemask: each byte keeps its own bit, and pairwise sums fold them together. */
    const uint8x16_t own_bit = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t parts[4];
    for (size_t i = 0; i < 4; i++)
        parts[i] = vandq_u8(own_bit, vceqq_u8(vld1q_u8((const uint8_t *)a + 16 * i),
                                              vld1q_u8((const uint8_t *)b + 16 * i)));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

DEFINE_SCANNER(neon);

static size_t list_simd_scanners(const hl_scanner **out)
{
    *out = &neon_scanner;
    return 1;
}

#else

static size_t list_simd_scanners(const hl_scanner **out)
{
    (void)out;
    return 0;
}

#endif

const hl_scanner *hl_scanner_named(const char *name)
{
    const hl_scanner *fastest_first[3];
    size_t count = list_simd_scanners(fastest_first);
    fastest_first[count++] = &portable_scanner;
    for (size_t i = 0; i < count; i++)
        if (!name || strcmp(name, fastest_first[i]->name) == 0)
            return fastest_first[i];
    return NULL;
}
