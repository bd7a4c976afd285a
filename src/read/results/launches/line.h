/* line.h: one launch record, from its line of JSON. */
#ifndef HL_LAUNCHES_LINE_H
#define HL_LAUNCHES_LINE_H

#include "base/base.h"
#include "model/runs/launches.h"

/* What a key can be: one of a launch's figures, one of its texts, or one of these. */
enum {
    HL_KEY_FIRST_TEXT = HL_LAUNCH_FIGURES,
    HL_KEY_WORKLOAD = HL_KEY_FIRST_TEXT + HL_LAUNCH_TEXTS,
    HL_KEY_VARIANT,
    HL_KEY_KIND,
    HL_KEY_MODE,
    HL_KEY_EXIT,
    HL_KEY_SETTLE,
    HL_KEY_PLACE,
    HL_KEY_VERSION,
    HL_KEY_OK,
    HL_KEY_OTHER,
    HL_KEY_START,
    HL_KEYS
};

enum { HL_MEMO_SIZE = 32 };

/* Bytes that were seen before, and what they meant. A length of 0 is unknown. */
typedef struct {
    char bytes[HL_MEMO_SIZE];
    uint8_t key, key_len; /* To the last byte before the value. */
    uint8_t len;          /* To the end of the value. */
    uint32_t id;
} hl_launch_memo;

/* All zero is ready. Lines repeat their keys and most of their texts, so it remembers both. */
typedef struct {
    hl_strings strings;
    hl_packed_reals values;
    hl_launch_memo member_after[HL_KEYS], older_member_after[HL_KEYS];
    hl_launch_memo recent_texts[256]; /* Values alone, by a hash of their first bytes. */
    uint32_t sound_variant;
    hl_buf scratch;
} hl_launch_parser;

typedef struct {
    hl_launch_record launch; /* Its texts are ids in the parser's strings, as are these. */
    uint32_t workload, variant, settle;
    uint32_t place, version;
} hl_launch_line;

/* False if the line is no launch. It may read up to `readable_end`, which is not before the line's
 * end. The launch's figures go to the parser's `values`. */
bool hl_launch_parse(hl_launch_parser *parser, hl_str line, const char *readable_end,
                     hl_launch_line *out);
void hl_launch_parser_free(hl_launch_parser *parser);

#endif
