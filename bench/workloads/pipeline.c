/* A batch job of six stages that strain a processor in different ways, for profiles to compare.
 *
 *     pipeline BATCHES CHECKSUM_BYTES
 *
 * The second number sets the work of `checksum`, and of no other stage. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define STAGE __attribute__((noinline)) static

enum { VALUES = 4096, SLOTS = 1 << 15, SIDE = 40, SORTED = 1024 };

static uint32_t values[VALUES], slots[SLOTS];
static char text[VALUES * 11];
static double matrix[SIDE][SIDE];

STAGE size_t print_numbers(uint64_t state)
{
    size_t length = 0;
    for (size_t i = 0; i < VALUES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        for (uint32_t rest = (uint32_t)(state >> 40) | 1; rest; rest /= 10)
            text[length++] = (char)('0' + rest % 10);
        text[length++] = ' ';
    }
    return length;
}

STAGE void parse_numbers(size_t length)
{
    uint32_t value = 0;
    for (size_t i = 0, count = 0; i < length; i++) {
        if (text[i] == ' ') {
            values[count++] = value;
            value = 0;
        } else {
            value = value * 10 + (uint32_t)(text[i] - '0');
        }
    }
}

STAGE void sort_values(void)
{
    for (size_t gap = SORTED / 3; gap; gap = gap == 2 ? 1 : gap / 3) {
        for (size_t i = gap; i < SORTED; i++) {
            uint32_t value = values[i];
            size_t at = i;
            for (; at >= gap && values[at - gap] > value; at -= gap)
                values[at] = values[at - gap];
            values[at] = value;
        }
    }
}

STAGE uint32_t count_values(void)
{
    uint32_t slot = 0;
    for (size_t i = 0; i < VALUES; i++) {
        slot = (values[i] + slots[slot]) * 2654435761U % SLOTS;
        slots[slot]++;
    }
    return slot;
}

STAGE double correlate(void)
{
    double trace = 0;
    for (size_t i = 0; i < SIDE; i++) {
        for (size_t k = 0; k < SIDE; k++) {
            double sum = 0;
            for (size_t n = 0; n < SIDE; n++)
                sum += (double)values[i * SIDE + n] * values[k * SIDE + n];
            trace += matrix[i][k] = sum;
        }
    }
    return trace;
}

STAGE uint32_t checksum(size_t bytes)
{
    uint32_t crc = 0;
    for (size_t i = 0; i < bytes; i++) {
        crc ^= (unsigned char)text[i % VALUES];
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
    double result = 0;
    for (size_t batch = 0; batch < batches; batch++) {
        parse_numbers(print_numbers(batch));
        sort_values();
        result += count_values() + correlate() + checksum(bytes);
    }
    printf("%g\n", result);
    return 0;
}
