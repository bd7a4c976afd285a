/* launches.h: launch records, the input of a scoreboard. Unlike runs, their
 * fields are fixed, which keeps a few hundred thousand of them small. */
#ifndef HL_LAUNCHES_H
#define HL_LAUNCHES_H

#include "base/packed_reals.h"
#include "model/runs/runs.h"

/* Only the records of `bench --suite` state a version. */
#define HL_LAUNCH_VERSION 1
#define HL_LAUNCH_VERSION_KEY "hotlap_launch"

typedef enum {
    HL_LAUNCH_CPU,
    HL_LAUNCH_FIRST,
    HL_LAUNCH_TTFP,
    HL_LAUNCH_TTI,
    HL_LAUNCH_CPU_TO_IDLE,
    HL_LAUNCH_RSS,
    HL_LAUNCH_RSS_PEAK,
    HL_LAUNCH_OTHER_CORES,
    HL_LAUNCH_TICK_INS,
    HL_LAUNCH_DRAW_INS,
    /* Only `bench --suite` writes the rest. */
    HL_LAUNCH_WALL,
    HL_LAUNCH_CPU_TOTAL,
    HL_LAUNCH_FIGURES
} hl_launch_figure;

typedef enum {
    HL_LAUNCH_LABEL,
    HL_LAUNCH_RUN,
    HL_LAUNCH_COMMIT,
    HL_LAUNCH_COMMERCIAL,
    HL_LAUNCH_HOST,
    HL_LAUNCH_UNIT,
    HL_LAUNCH_CHECK,
    HL_LAUNCH_FAILURE, /* Why it failed; 0 if it worked. */
    HL_LAUNCH_TEXTS
} hl_launch_text;

/* Their keys in a record, and the figures' units. */
extern const char *const hl_launch_figure_keys[HL_LAUNCH_FIGURES];
extern const char *const hl_launch_figure_units[HL_LAUNCH_FIGURES];
extern const char *const hl_launch_text_keys[HL_LAUNCH_TEXTS];

typedef enum { HL_MODE_NONE, HL_MODE_COLD, HL_MODE_WARM } hl_launch_mode;

typedef struct {
    uint32_t texts[HL_LAUNCH_TEXTS]; /* Ids in `strings`; 0 if not stated. */
    uint32_t group;                  /* HL_NONE once it has taken the place of an earlier one. */
    uint32_t next;                   /* In its group, or HL_NONE. */
    uint32_t first_value;
    uint16_t figures; /* A bit for each that it has. Their values follow one another. */
    uint8_t mode;     /* An hl_launch_mode. */
    bool in_round;    /* It ran beside the other variants' launches of the same `run`. */
} hl_launch_record;

/* The launches of one workload under one variant. */
typedef struct {
    uint32_t workload; /* An index. */
    uint32_t variant;  /* An id in `strings`. */
    uint32_t first, last;
    uint32_t next; /* In its workload, or HL_NONE. */
} hl_launch_group;

typedef struct {
    uint32_t name;
    uint32_t first, last, count; /* Of its groups. */
} hl_launch_workload;

typedef struct {
    uint32_t name;
    uint32_t place; /* In the suite that made it, from 1; 0 if not stated. */
} hl_launch_variant;

/* All zero is empty. Every list is in order of first appearance. */
typedef struct {
    hl_strings strings;
    HL_VEC(hl_launch_record) all;
    hl_packed_reals values;
    HL_VEC(hl_launch_group) groups;
    HL_VEC(hl_launch_workload) workloads;
    HL_VEC(hl_launch_variant) variants;
    uint32_t host, settle; /* Ids: of the last launch. */
    bool from_suite;
    bool hosts_overlap; /* Several hosts made the same launch. `host` then lists them all. */

    hl_ids workload_of, variant_of; /* By the id of a name: its index, or HL_NONE. */
    hl_map group_ids;
} hl_launches;

void hl_launches_free(hl_launches *launches);

static inline hl_str hl_launches_text(const hl_launches *launches, uint32_t id)
{
    return hl_strings_get(&launches->strings, id);
}

/* Finds or makes. Both names are ids in `strings`. */
uint32_t hl_launches_group(hl_launches *launches, uint32_t workload, hl_launch_variant variant);

/* Appends a launch to its `group`. Its values are in `values` already. */
void hl_launches_add(hl_launches *launches, const hl_launch_record *launch);

/* Of the launches of a group that share a label and a host, keeps the last, in the place of the
 * first. */
void hl_launches_drop_repeats(hl_launches *launches);

/* Sets all HL_LAUNCH_FIGURES of `figures`, to NaN where the launch has none. */
void hl_launch_figures(const hl_launches *launches, const hl_launch_record *launch,
                       double *figures);

/* NaN if it has none. */
static inline double hl_launch_value(const hl_launches *launches, const hl_launch_record *launch,
                                     hl_launch_figure figure)
{
    if (!(launch->figures >> figure & 1))
        return __builtin_nan("");
    size_t at = launch->first_value;
    for (unsigned before = launch->figures & ((1U << figure) - 1); before; before &= before - 1)
        at++;
    return hl_packed_real(&launches->values, at);
}

static inline bool hl_launch_is_good(const hl_launch_record *launch, hl_launch_figure cost)
{
    return !launch->texts[HL_LAUNCH_FAILURE] && (launch->figures >> cost & 1);
}

/* Times are in seconds. A launch that failed, or that has no figure, becomes a failure. */
hl_runs *hl_launches_to_runs(const hl_launches *launches);

/* Whether a row of summary.json has a key of this name, beside those of its variants. */
bool hl_is_board_row_key(hl_str name);

#endif
