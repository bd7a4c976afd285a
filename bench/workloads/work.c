/* A command of known length for the calibration: `work compute STEPS` or `work sleep MICROSECONDS`.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned long amount = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "sleep") == 0)
        return usleep((useconds_t)amount) != 0;
    uint64_t state = 1;
    for (unsigned long step = 0; step < amount; step++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state == 0;
}
