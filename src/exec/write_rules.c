#include "exec/write_rules.h"

#include <unistd.h>

static const hl_write_rule *rule_for(const hl_write_rules *rules, const char *path)
{
    for (size_t i = rules->len; i--;)
        if (hl_path_is_within(path, rules->at[i].path))
            return &rules->at[i];
    return NULL;
}

bool hl_rules_allow(const hl_write_rules *rules, const char *path)
{
    const hl_write_rule *rule = rule_for(rules, path);
    return rule && rule->kind != HL_WRITE_PROTECTED;
}

bool hl_rules_protect_within(const hl_write_rules *rules, const char *path)
{
    return HL_ANY(i, rules->len,
                  rules->at[i].kind == HL_WRITE_PROTECTED &&
                      hl_path_is_within(rules->at[i].path, path));
}

static bool is_granted(const hl_write_rules *rules, const char *path)
{
    const hl_write_rule *rule = rule_for(rules, path);
    return rule && rule->kind == HL_WRITE_GRANTED;
}

/* A second rule for a path replaces the first, unless that is a grant. */
static void add(hl_write_rules *rules, hl_arena *arena, const char *path, hl_write_kind kind)
{
    if (!path || access(path, F_OK) != 0)
        return;
    path = hl_path_absolute(arena, path);
    if (is_granted(rules, path))
        return;
    size_t at = HL_COUNT_WHILE(i, rules->len, strcmp(rules->at[i].path, path) < 0);
    if (at == rules->len || strcmp(rules->at[at].path, path) != 0) {
        HL_RESERVE(*rules, 1);
        memmove(rules->at + at + 1, rules->at + at, (rules->len++ - at) * sizeof *rules->at);
    }
    rules->at[at] = (hl_write_rule){path, kind};
}

void hl_rules_grant(hl_write_rules *rules, hl_arena *arena, const char *path)
{
    add(rules, arena, path, HL_WRITE_GRANTED);
}

void hl_rules_add_temp_folders(hl_write_rules *rules, hl_arena *arena, const char *tmpdir)
{
    const char *const folders[] = {"/tmp", "/var/tmp", "/dev/shm", tmpdir};
    for (size_t i = 0; i < HL_COUNT(folders); i++)
        add(rules, arena, folders[i], HL_WRITE_TEMP);
}

void hl_rules_add_cache(hl_write_rules *rules, hl_arena *arena, const char *path)
{
    add(rules, arena, path, HL_WRITE_CACHE);
}

/* The entry of `folder` that is or holds `path`, which lies below it. */
static const char *entry_holding(hl_arena *arena, const char *folder, const char *path)
{
    size_t start = strlen(folder) + 1;
    return hl_str_copy(arena, (hl_str){path, start + strcspn(path + start, "/")}).ptr;
}

void hl_rules_protect(hl_write_rules *rules, hl_arena *arena, const char *path)
{
    path = hl_path_absolute(arena, path);
    hl_paths wanted = {0};
    for (size_t i = 0; i < rules->len && !is_granted(rules, path); i++) {
        const hl_write_rule *rule = &rules->at[i];
        if (rule->kind == HL_WRITE_TEMP && hl_path_is_within(rule->path, path))
            hl_paths_add(arena, &wanted, rule->path);
        else if (rule->kind == HL_WRITE_TEMP && hl_path_is_within(path, rule->path))
            hl_paths_add(arena, &wanted, entry_holding(arena, rule->path, path));
    }
    for (size_t i = 0; i < wanted.len; i++)
        add(rules, arena, wanted.at[i], HL_WRITE_PROTECTED);
    if (hl_rules_allow(rules, path))
        add(rules, arena, path, HL_WRITE_PROTECTED);
}
