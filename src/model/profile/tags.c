#include "model/profile/tags.h"

#include "base/base.h"
#include "base/number.h"
#include "base/sort.h"

/* The three texts follow it. */
typedef struct {
    int64_t number;
    uint64_t key_len, text_len, unit_len;
} tag_header;

static int by_key(const void *context, uint32_t a, uint32_t b)
{
    const hl_tag *tags = context;
    return hl_str_compare(tags[a].key, tags[b].key);
}

void hl_tags_pack(const hl_tag *tags, size_t count, hl_buf *out)
{
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(count, by_key, tags);
    for (size_t i = 0; i < count; i++) {
        const hl_tag *tag = &tags[order[i]];
        tag_header header = {tag->number, tag->key.len, tag->text.len, tag->unit.len};
        hl_buf_add(out, (hl_str){(const char *)&header, sizeof header});
        hl_buf_add(out, tag->key);
        hl_buf_add(out, tag->text);
        hl_buf_add(out, tag->unit);
    }
}

static hl_str take_bytes(hl_str *packed, size_t count)
{
    hl_str bytes = hl_str_slice(*packed, 0, count);
    *packed = hl_str_from(*packed, count);
    return bytes;
}

bool hl_tags_take(hl_str *packed, hl_tag *out)
{
    tag_header header;
    if (packed->len < sizeof header)
        return false;
    memcpy(&header, take_bytes(packed, sizeof header).ptr, sizeof header);
    out->number = header.number;
    out->key = take_bytes(packed, header.key_len);
    out->text = take_bytes(packed, header.text_len);
    out->unit = take_bytes(packed, header.unit_len);
    return true;
}

void hl_tag_format(const hl_tag *tag, hl_buf *out)
{
    hl_buf_add(out, tag->text);
    if (tag->text.len)
        return;
    hl_format_i64(out, tag->number);
    if (tag->unit.len)
        hl_buf_printf(out, " %.*s", HL_STR_ARG(tag->unit));
}
