/* go_config.h: the configuration lines of Go's benchmark format. "key: value" holds for the results
 * after it, and results under different values are different benchmarks. */
#ifndef HL_GO_CONFIG_H
#define HL_GO_CONFIG_H

#include "model/runs.h"

/* All zero is empty. */
typedef struct {
    hl_strings keys, values;
    hl_ids current; /* For each key, its value. */
    bool changed;   /* Since the last snapshot. */
    /* Copies of `current`, each after its length, and for each measurement where its own starts. */
    hl_ids snapshots, snapshot_of;
} hl_go_config;

/* Splits a configuration line. A key starts in lower case and has no blank or capital. */
bool hl_go_config_split(hl_str line, hl_str *key, hl_str *value);

/* An empty value removes the key. False if there are too many keys. */
bool hl_go_config_set(hl_go_config *config, hl_str key, hl_str value);

/* Call it once for each measurement that is added. */
void hl_go_config_apply(hl_go_config *config);

/* Adds "key=value" to the scopes, for each key that some benchmark was run under two values of.
 * Keys that tell nothing apart are left out, so that benchmarks match those of other files. */
void hl_go_config_part_scopes(const hl_go_config *config, hl_runs *runs);

void hl_go_config_free(hl_go_config *config);

#endif
