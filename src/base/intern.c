#include "base/intern.h"

#include "base/buf.h"
#include "base/hash.h"

typedef struct {
    const hl_strings *strings;
    hl_str text;
} wanted_text;

static inline bool has_text(const void *context, uint32_t id)
{
    const wanted_text *wanted = context;
    return hl_str_eq(wanted->strings->texts.at[id - 1], wanted->text);
}

void hl_strings_reserve(hl_strings *strings, size_t count)
{
    hl_index_reserve(&strings->index, HL_MAX(count, strings->texts.len));
    for (size_t i = strings->index.len; i < strings->texts.len; i++) {
        wanted_text wanted = {strings, strings->texts.at[i]};
        hl_index_intern(&strings->index, hl_hash_of(wanted.text), has_text, &wanted, i + 1);
    }
}

static inline uint32_t intern(hl_strings *strings, hl_str text, uint32_t hash)
{
    if (text.len == 0)
        return 0;
    if (!strings->index.cap)
        hl_strings_reserve(strings, 0);
    size_t fresh = hl_strings_count(strings);
    uint32_t id =
        hl_index_intern(&strings->index, hash, has_text, &(wanted_text){strings, text}, fresh);
    if (id == fresh)
        HL_PUSH(strings->texts, hl_str_copy(&strings->arena, text));
    return id;
}

uint32_t hl_strings_intern(hl_strings *strings, hl_str text)
{
    return text.len ? intern(strings, text, hl_hash_of(text)) : 0;
}

/* A look-up waits for memory three times: for the slot, the text's place and its bytes. Each wait
 * is begun for many texts together. */
void hl_strings_intern_all(hl_strings *strings, const hl_str *texts, size_t count, uint32_t *ids)
{
    enum { AT_ONCE = 32 };
    if (!strings->index.cap)
        hl_strings_reserve(strings, 0);
    const hl_index *index = &strings->index;
    for (size_t first = 0; first < count; first += AT_ONCE) {
        size_t some = HL_MIN(count - first, AT_ONCE);
        uint32_t hashes[AT_ONCE];
        const hl_str *likely[AT_ONCE];
        size_t likely_count = 0;
        for (size_t i = 0; i < some; i++) {
            hashes[i] = texts[first + i].len ? hl_hash_of(texts[first + i]) : 0;
            hl_index_prefetch(index, hashes[i]);
        }
        for (size_t i = 0; i < some; i++) {
            hl_index_slot home = index->slots[hl_index_home(index, hashes[i])];
            if (home.id != HL_NONE && home.hash == hashes[i])
                hl_prefetch(likely[likely_count++] = &strings->texts.at[home.id - 1]);
        }
        for (size_t i = 0; i < likely_count; i++)
            hl_prefetch(likely[i]->ptr);
        for (size_t i = 0; i < some; i++)
            ids[first + i] = intern(strings, texts[first + i], hashes[i]);
    }
}

void hl_strings_free(hl_strings *strings)
{
    hl_arena_free(&strings->arena);
    free(strings->texts.at);
    hl_index_free(&strings->index);
    *strings = (hl_strings){0};
}

hl_str hl_strings_list(const hl_strings *strings, size_t end, hl_arena *arena)
{
    hl_buf list = {0};
    for (uint32_t id = 1; id < end; id++)
        hl_buf_printf(&list, "%s%s", id > 1 ? ", " : "", hl_strings_get(strings, id).ptr);
    return hl_str_from_buf(arena, &list);
}
