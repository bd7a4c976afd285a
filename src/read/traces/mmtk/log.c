#include "read/traces/mmtk/log.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"

uint32_t hl_mmtk_string(const hl_mmtk_log *log, hl_str text)
{
    if (hl_utf8_is_valid(text))
        return hl_trace_string(log->trace, text);
    hl_buf valid = {0};
    while (text.len)
        hl_utf8_add(&valid, hl_utf8_take(&text));
    uint32_t id = hl_trace_string(log->trace, hl_buf_str(&valid));
    hl_buf_free(&valid);
    return id;
}

static hl_str text_of(const hl_mmtk_log *log, const hl_mmtk_record *record)
{
    if (hl_mmtk_rule_of(record)->role == HL_MMTK_PACKET)
        return HL_S("");
    hl_str rest = hl_str_from(hl_buf_str(&log->texts), record->value);
    return hl_str_slice(rest, 0, hl_str_find_byte(rest, '\n'));
}

static size_t before_comma(hl_str text)
{
    size_t len = 0;
    while (len < text.len && text.ptr[len] != ',')
        len++;
    return len;
}

hl_str hl_mmtk_name(const hl_mmtk_log *log, const hl_mmtk_record *record)
{
    if (record->rule != HL_MMTK_UNKNOWN_RULE)
        return hl_mmtk_rule_of(record)->name;
    hl_str text = text_of(log, record);
    return hl_str_slice(text, 0, before_comma(text));
}

hl_str hl_mmtk_fields(const hl_mmtk_log *log, const hl_mmtk_record *record)
{
    hl_str text = text_of(log, record);
    return hl_str_from(text, before_comma(text));
}

bool hl_mmtk_take_field(hl_str *fields, hl_str *field)
{
    if (fields->len == 0)
        return false;
    hl_str rest = hl_str_from(*fields, 1);
    *field = hl_str_slice(rest, 0, before_comma(rest));
    *fields = hl_str_from(rest, field->len);
    return true;
}

/* The suffix keeps a binding's names apart from MMTk's own keys. */
static uint32_t key_of_kept_meta(const hl_mmtk_log *log, hl_str name)
{
    hl_buf key = {0};
    hl_buf_add(&key, name);
    hl_buf_add(&key, HL_S("_fields"));
    uint32_t id = hl_mmtk_string(log, hl_buf_str(&key));
    hl_buf_free(&key);
    return id;
}

static void keep_fields(const hl_mmtk_log *log, const hl_mmtk_record *record, hl_mmtk_draft *draft)
{
    if (record->phase == HL_MMTK_META)
        hl_draft_open_item(draft, key_of_kept_meta(log, hl_mmtk_name(log, record)));
    hl_str fields = hl_mmtk_fields(log, record);
    hl_str field;
    for (size_t i = 0; hl_mmtk_take_field(&fields, &field); i++)
        hl_draft_field(draft, i, field);
    if (record->phase == HL_MMTK_META)
        hl_draft_close_item(draft);
}

void hl_mmtk_describe(const hl_mmtk_log *log, const hl_mmtk_record *record, hl_mmtk_draft *draft)
{
    const hl_mmtk_rule *rule = hl_mmtk_rule_of(record);
    if (rule->role == HL_MMTK_PACKET) {
        hl_mmtk_apply_rule(rule, &record->value, draft);
    } else if (rule->fields) {
        uint64_t numbers[HL_MMTK_MOST_FIELDS] = {0};
        hl_str fields = hl_mmtk_fields(log, record);
        hl_str field;
        for (size_t i = 0; i < rule->fields && hl_mmtk_take_field(&fields, &field); i++)
            hl_parse_u64(field, &numbers[i]); /* The tokenizer has checked it. */
        hl_mmtk_apply_rule(rule, numbers, draft);
    } else if (rule->role == HL_MMTK_OTHER && log->request->keep_fields) {
        keep_fields(log, record, draft);
    }
}

void hl_mmtk_note(hl_mmtk_log *log, hl_mmtk_finding finding, const hl_mmtk_record *record)
{
    hl_damage *all = &log->findings[finding];
    uint64_t count = all->count + 1;
    if (count == 1 || record->line < all->first_line) {
        hl_str name = hl_mmtk_name(log, record);
        hl_str phase = hl_mmtk_phase(record);
        hl_buf line = {0};
        hl_buf_printf(&line, "%.*s,%.*s,%" PRId64 ",%" PRId64, HL_STR_ARG(name), HL_STR_ARG(phase),
                      record->tid, record->time);
        if (hl_mmtk_rule_of(record)->role == HL_MMTK_PACKET)
            hl_buf_printf(&line, ",%" PRIu64, record->value);
        hl_buf_add(&line, hl_mmtk_fields(log, record));
        all->count = 0;
        hl_damage_add(all, record->line, hl_buf_str(&line));
        hl_buf_free(&line);
    }
    all->count = count;
}
