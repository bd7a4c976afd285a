#include "base/intern.h"

#include "base/buf.h"
#include "base/hash.h"

uint32_t hl_strings_intern(hl_strings *strings, hl_str text)
{
    if (text.len == 0)
        return 0;
    hl_digest digest = hl_digest_of(text);
    size_t fresh = hl_strings_count(strings);
    uint32_t id = hl_map_intern(&strings->ids, digest.low, digest.high, fresh);
    if (id == fresh)
        HL_PUSH(strings->texts, hl_str_copy(&strings->arena, text));
    return id;
}

void hl_strings_free(hl_strings *strings)
{
    hl_arena_free(&strings->arena);
    free(strings->texts.at);
    hl_map_free(&strings->ids);
    *strings = (hl_strings){0};
}

uint32_t *hl_strings_match(const hl_strings *from, const hl_strings *into)
{
    enum { AHEAD = 24 };
    uint32_t *ids = HL_NEW(uint32_t, hl_strings_count(from));
    const hl_map_slot *slots = from->ids.slots;
    for (size_t i = 0; i < from->ids.cap; i++) {
        if (i + AHEAD < from->ids.cap)
            hl_map_prefetch(&into->ids, slots[i + AHEAD].low, slots[i + AHEAD].high);
        if (slots[i].id != HL_NONE)
            ids[slots[i].id] = hl_map_get(&into->ids, slots[i].low, slots[i].high);
    }
    return ids;
}

hl_str hl_strings_list(const hl_strings *strings, size_t end, hl_arena *arena)
{
    hl_buf list = {0};
    for (uint32_t id = 1; id < end; id++)
        hl_buf_printf(&list, "%s%s", id > 1 ? ", " : "", hl_strings_get(strings, id).ptr);
    hl_str text = hl_str_copy(arena, hl_buf_str(&list));
    hl_buf_free(&list);
    return text;
}
