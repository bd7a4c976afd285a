#include "read/results/go_config.h"

enum { MOST_KEYS = 256 };

bool hl_go_config_split(hl_str line, hl_str *key, hl_str *value)
{
    size_t colon = hl_str_find_byte(line, ':');
    if (colon == HL_NOWHERE || line.ptr[0] < 'a' || line.ptr[0] > 'z' ||
        (colon + 1 < line.len && !hl_is_blank(line.ptr[colon + 1])))
        return false;
    for (size_t i = 0; i < colon; i++)
        if (hl_is_blank(line.ptr[i]) || (line.ptr[i] >= 'A' && line.ptr[i] <= 'Z'))
            return false;
    *key = hl_str_slice(line, 0, colon);
    *value = hl_str_trim(hl_str_from(line, colon + 1));
    return true;
}

bool hl_go_config_is_of_machine(hl_str key)
{
    return hl_str_is_in(key, "goos goarch cpu");
}

bool hl_go_config_set(hl_go_config *config, hl_str key, hl_str value)
{
    uint32_t id = hl_strings_intern(&config->keys, key);
    if (id > MOST_KEYS)
        return false;
    while (config->current.len <= id)
        HL_PUSH(config->current, 0);
    uint32_t text = hl_strings_intern(&config->values, value);
    config->changed |= config->current.at[id] != text;
    config->current.at[id] = text;
    return true;
}

static void take_snapshot(hl_go_config *config)
{
    HL_PUSH(config->snapshots, (uint32_t)config->current.len);
    config->machine.len = 0;
    for (uint32_t key = 0; key < config->current.len; key++) {
        uint32_t value = config->current.at[key];
        HL_PUSH(config->snapshots, value);
        if (value && hl_go_config_is_of_machine(hl_strings_get(&config->keys, key)))
            hl_buf_printf(&config->machine, "%s%s", config->machine.len ? " " : "",
                          hl_strings_get(&config->values, value).ptr);
    }
    config->changed = false;
}

void hl_go_config_apply(hl_go_config *config, hl_runs *runs)
{
    bool is_new = config->changed || config->snapshot_of.len == 0;
    uint32_t snapshot = is_new ? (uint32_t)config->snapshots.len : HL_LAST(config->snapshot_of);
    HL_PUSH(config->snapshot_of, snapshot);
    if (is_new)
        take_snapshot(config);
    if (config->machine.len)
        hl_runs_add_label(runs, HL_S(HL_MACHINE_LABEL), hl_buf_str(&config->machine));
}

static uint32_t value_of(const hl_go_config *config, size_t measurement, uint32_t key)
{
    const uint32_t *snapshot = &config->snapshots.at[config->snapshot_of.at[measurement]];
    return key < snapshot[0] ? snapshot[1 + key] : 0;
}

void hl_go_config_part_scopes(const hl_go_config *config, hl_runs *runs)
{
    bool parts[MOST_KEYS + 1] = {0};
    hl_map firsts = {0};
    for (size_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *one = &runs->measurements.at[i];
        uint32_t first = hl_map_intern(&firsts, one->benchmark, one->scope, i);
        for (uint32_t key = 0; key < config->current.len; key++)
            parts[key] |= value_of(config, i, key) != value_of(config, first, key);
    }
    hl_map_free(&firsts);
    HL_AUTO(hl_buf) scope = {0};
    for (size_t i = 0; i < runs->measurements.len; i++) {
        hl_measurement *one = &runs->measurements.at[i];
        hl_buf_set(&scope, hl_runs_text(runs, one->scope));
        for (uint32_t key = 0; key < config->current.len; key++)
            if (parts[key] && value_of(config, i, key))
                hl_buf_printf(&scope, "%s%s=%s", scope.len ? " " : "",
                              hl_strings_get(&config->keys, key).ptr,
                              hl_strings_get(&config->values, value_of(config, i, key)).ptr);
        one->scope = hl_strings_intern(&runs->strings, hl_buf_str(&scope));
    }
}

void hl_go_config_free(hl_go_config *config)
{
    hl_strings_free(&config->keys);
    hl_strings_free(&config->values);
    hl_buf_free(&config->machine);
    free(config->current.at);
    free(config->snapshots.at);
    free(config->snapshot_of.at);
}
