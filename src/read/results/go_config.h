/* go_config.h: the configuration lines of Go's benchmark format. "key: value" holds for the results
 * after it, and results under different values are different benchmarks. */
#ifndef HL_GO_CONFIG_H
#define HL_GO_CONFIG_H

#include "base/buf.h"
#include "model/runs/runs.h"

/* All zero is empty. */
typedef struct {
    hl_strings keys, values;
    hl_ids current; /* For each key, its value. */
    bool changed;   /* Since the last snapshot. */
    /* Copies of `current`, each after its length, and for each measurement where its own starts. */
    hl_ids snapshots, snapshot_of;
    hl_buf machine; /* As of the last snapshot. */
} hl_go_config;

/* Splits a configuration line. A key starts in lower case and has no blank or capital. */
bool hl_go_config_split(hl_str line, hl_str *key, hl_str *value);

/* Whether it is one of the keys by which Go itself describes the machine. */
bool hl_go_config_is_of_machine(hl_str key);

/* An empty value removes the key. False if there are too many keys. */
bool hl_go_config_set(hl_go_config *config, hl_str key, hl_str value);

/* Gives it to the latest measurement. Call it once for each. */
void hl_go_config_apply(hl_go_config *config, hl_runs *runs);

/* Adds "key=value" to the scopes, for each key that some benchmark was run under two values of.
 * Keys that tell nothing apart are left out, so that benchmarks match those of other files. */
void hl_go_config_part_scopes(const hl_go_config *config, hl_runs *runs);

void hl_go_config_free(hl_go_config *config);

#endif
