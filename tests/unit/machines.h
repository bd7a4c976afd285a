/* machines.h: simulated machines, on which a program takes 20 ms when nothing disturbs it. */
#ifndef HL_MACHINES_H
#define HL_MACHINES_H

#include <math.h>

#include "unit.h"

typedef struct {
    double jitter;      /* The standard deviation of the logarithm of a run's time. */
    double spike_rate;  /* Of runs that are held up, by a heavy-tailed delay. */
    double burst_rate;  /* The chance at each run that a load which doubles times comes or goes. */
    double drift;       /* Added to the logarithm at each run. */
    double second_gain; /* What running second in a round saves, as warm caches do. */
} machine;

static const machine quiet = {0.01, 0.02};
static const machine bursty = {0.02, 0.05, 0.05};
static const machine harsh = {0.03, 0.1, 0.08};
static const machine drifting = {0.03, 0.02, 0, 0.002, 0.05};

static inline double uniform(uint64_t *seed)
{
    return ((double)random_below(seed, 1U << 30) + 0.5) / (1U << 30);
}

static inline double draw_time(const machine *host, uint64_t *seed, bool *loaded, size_t run)
{
    *loaded ^= uniform(seed) < host->burst_rate;
    double radius = sqrt(-2 * log(uniform(seed)));
    double normal = radius * cos(2 * M_PI * uniform(seed));
    double time = 0.02 * exp(host->jitter * normal + host->drift * (double)run);
    if (*loaded)
        time *= 1.5 + uniform(seed);
    if (uniform(seed) < host->spike_rate)
        time *= pow(uniform(seed), -0.7);
    return run % 2 ? time * (1 - host->second_gain) : time;
}

#endif
