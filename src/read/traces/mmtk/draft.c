#include "read/traces/mmtk/draft.h"

#include "base/number.h"

uint32_t hl_draft_key(hl_mmtk_draft *draft, const char *key)
{
    uint32_t id = hl_map_get(&draft->literal_keys, (uintptr_t)key, 0);
    if (id != HL_NONE)
        return id;
    id = hl_trace_string(draft->trace, hl_str_of(key));
    return hl_map_intern(&draft->literal_keys, (uintptr_t)key, 0, id);
}

static hl_key start_value(hl_mmtk_draft *draft, uint32_t key)
{
    if (draft->depth == 0)
        HL_PUSH(draft->entries, (hl_mmtk_entry){key, draft->bytes.len, .more = HL_NONE});
    return HL_KEY_ID(key);
}

static void put_number(hl_mmtk_draft *draft, hl_key key, hl_mmtk_number value)
{
    if (value >= INT64_MIN && value <= INT64_MAX)
        hl_args_put_int(&draft->bytes, key, (int64_t)value);
    else
        hl_args_put_exact(&draft->bytes, key, value * HL_FIXED_ONE);
}

void hl_draft_number(hl_mmtk_draft *draft, const char *key, hl_mmtk_number value)
{
    put_number(draft, start_value(draft, hl_draft_key(draft, key)), value);
}

void hl_draft_bool(hl_mmtk_draft *draft, const char *key, bool value)
{
    hl_args_put_bool(&draft->bytes, start_value(draft, hl_draft_key(draft, key)), value);
}

void hl_draft_text(hl_mmtk_draft *draft, const char *key, const char *text)
{
    hl_key id = start_value(draft, hl_draft_key(draft, key));
    hl_args_put_text(&draft->bytes, HL_ARG_TEXT, id, hl_str_of(text));
}

void hl_draft_field(hl_mmtk_draft *draft, size_t index, hl_str field)
{
    hl_buf *name = &draft->merged;
    name->len = 0;
    hl_buf_add_byte(name, 'a');
    hl_format_u64(name, index);
    hl_key key = start_value(draft, hl_trace_string(draft->trace, hl_buf_str(name)));
    hl_str digits = field;
    bool negative = hl_str_take(&digits, HL_S("-"));
    uint64_t size;
    /* With a zero in front it may be hexadecimal or a code, and would not read back the same. */
    if (hl_parse_u64(digits, &size) && (digits.ptr[0] != '0' || field.len == 1))
        put_number(draft, key, negative ? -(hl_mmtk_number)size : size);
    else
        hl_args_put_text(&draft->bytes, HL_ARG_TEXT, key, field);
}

void hl_draft_open_object(hl_mmtk_draft *draft, const char *key)
{
    hl_args_put(&draft->bytes, HL_ARG_OBJECT, start_value(draft, hl_draft_key(draft, key)));
    draft->depth++;
}

void hl_draft_close_object(hl_mmtk_draft *draft)
{
    hl_args_put_end(&draft->bytes);
    draft->depth--;
}

void hl_draft_open_item(hl_mmtk_draft *draft, uint32_t key)
{
    hl_args_put(&draft->bytes, HL_ARG_ARRAY, start_value(draft, key));
    HL_LAST(draft->entries).items = draft->bytes.len;
    hl_args_put(&draft->bytes, HL_ARG_OBJECT, HL_NO_KEY);
    draft->depth++;
}

void hl_draft_close_item(hl_mmtk_draft *draft)
{
    hl_args_put_end(&draft->bytes);
    hl_draft_close_object(draft);
}

/* Hands each repeated key's value to its first entry. Says whether there was any. */
static bool join_repeats(hl_mmtk_draft *draft)
{
    hl_mmtk_entry *entries = draft->entries.at;
    bool any = false;
    for (uint32_t i = 0; i < draft->entries.len; i++) {
        hl_mmtk_entry *entry = &entries[i];
        entry->end = i + 1 < draft->entries.len ? entry[1].start : draft->bytes.len;
        uint32_t *first = hl_id_at(&draft->entry_of_key, entry->key);
        if (*first == HL_NONE) {
            *first = entry->last = i;
            continue;
        }
        if (entry->items && entries[*first].items) {
            entries[entries[*first].last].more = i;
            entries[*first].last = i;
        } else {
            entry->last = *first;
            entries[*first] = *entry;
        }
        any = entry->repeat = true;
    }
    for (size_t i = 0; i < draft->entries.len; i++)
        draft->entry_of_key.at[entries[i].key] = HL_NONE;
    return any;
}

static void merge(hl_mmtk_draft *draft)
{
    hl_str bytes = hl_buf_str(&draft->bytes);
    draft->merged.len = 0;
    for (size_t i = 0; i < draft->entries.len; i++) {
        const hl_mmtk_entry *entry = &draft->entries.at[i];
        if (entry->repeat)
            continue;
        hl_buf_add(&draft->merged, hl_str_slice(bytes, entry->start, entry->end));
        while (entry->more != HL_NONE) {
            entry = &draft->entries.at[entry->more];
            draft->merged.len--; /* The list's end mark. */
            hl_buf_add(&draft->merged, hl_str_slice(bytes, entry->items, entry->end));
        }
    }
}

hl_str hl_draft_finish(hl_mmtk_draft *draft)
{
    hl_buf *list = &draft->bytes;
    if (draft->entries.len > 1 && join_repeats(draft)) {
        merge(draft);
        list = &draft->merged;
    }
    hl_args_put_end(list);
    hl_str packed = hl_buf_str(list);
    draft->bytes.len = draft->entries.len = 0;
    return packed;
}

void hl_draft_free(hl_mmtk_draft *draft)
{
    hl_buf_free(&draft->bytes);
    hl_buf_free(&draft->merged);
    hl_map_free(&draft->literal_keys);
    free(draft->entries.at);
    free(draft->entry_of_key.at);
}
