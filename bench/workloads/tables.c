/* A program that is bound by the cache, and works in phases: it fills 12 MB of tables, then walks,
 * probes and scans them.
 *
 *     tables BATCHES CHECKSUM_BYTES
 *
 * The second number sets the work of `checksum`, and of no other phase. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PHASE __attribute__((noinline)) static

enum { LINKS = 1 << 21, SLOTS = 1 << 20 };

static uint32_t links[LINKS], slots[SLOTS];

/* One cycle through all the links, by a congruential generator of full period. */
PHASE void link_nodes(void)
{
    for (uint32_t i = 0; i < LINKS; i++)
        links[i] = (i * 1664525U + 1013904223U) % LINKS;
}

PHASE uint32_t walk_list(size_t steps)
{
    uint32_t at = 0;
    while (steps--)
        at = links[at];
    return at;
}

PHASE uint32_t probe_table(size_t probes)
{
    uint32_t slot = 0;
    for (uint32_t i = 0; i < probes; i++) {
        slot = (i + slots[slot]) * 2654435761U % SLOTS;
        slots[slot]++;
    }
    return slot;
}

PHASE uint32_t scan_columns(size_t cells)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < cells; i++)
        sum += links[i * 1040 % LINKS];
    return sum;
}

PHASE uint32_t checksum(size_t bytes)
{
    uint32_t crc = 0;
    for (size_t i = 0; i < bytes; i++) {
        crc ^= slots[i % 1024] & 0xff;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320U & -(crc & 1));
    }
    return crc;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t batches = strtoul(argv[1], NULL, 10);
    size_t bytes = strtoul(argv[2], NULL, 10);
    link_nodes();
    uint32_t result = walk_list(batches * 2000);
    result += probe_table(batches * 4000);
    result += checksum(batches * bytes);
    result += scan_columns(batches * 20000);
    printf("%u\n", result);
    return 0;
}
