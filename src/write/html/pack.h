/* pack.h: one block of a page's data, as web/report/data.js reads it: a JSON object on one line,
 * then the bytes of its columns of numbers. All zero is empty.
 *
 * Each function adds a member called `key`, or with a null key an item of the open array. */
#ifndef HL_PACK_H
#define HL_PACK_H

#include "base/intern.h"
#include "io/json_writer.h"
#include "write/document/document.h"

typedef struct {
    hl_buf text, planes;
    hl_json_writer json; /* Of `text`. Use hl_pack_json. */
} hl_pack;

typedef HL_VEC(double) hl_numbers;

static inline hl_json_writer *hl_pack_json(hl_pack *pack)
{
    pack->json.out = &pack->text;
    return &pack->json;
}

/* `bracket` is '{' or '[', and '}' or ']'. The outermost object needs neither. */
static inline void hl_pack_open(hl_pack *pack, const char *key, char bracket)
{
    hl_json_open(hl_pack_json(pack), key, bracket);
}

static inline void hl_pack_close(hl_pack *pack, char bracket)
{
    hl_json_close(hl_pack_json(pack), bracket);
}

static inline void hl_pack_value(hl_pack *pack, const char *key, hl_value value)
{
    hl_json_put_value(hl_pack_json(pack), key, value);
}

static inline void hl_pack_text(hl_pack *pack, const char *key, hl_str text)
{
    hl_pack_value(pack, key, hl_text(text));
}

/* The texts by id, as an array. */
void hl_pack_strings(hl_pack *pack, const char *key, const hl_strings *strings);

/* A column, which the page gets back exactly. Both release `numbers`. The second is smaller where
 * each number is near the one before. */
void hl_pack_column(hl_pack *pack, const char *key, hl_numbers *numbers);
void hl_pack_rising_column(hl_pack *pack, const char *key, hl_numbers *numbers);

/* All that people and programs see of it, with values unformatted and tables by column. */
void hl_pack_document(hl_pack *pack, const char *key, const hl_document *document);

#endif
