/* flags.h: tables of flags, which yield both the parsing and the help. */
#ifndef HL_FLAGS_H
#define HL_FLAGS_H

#include "base/base.h"

typedef struct hl_flag hl_flag;

/* Stores `text`, which is null for a flag without a value, into the field at `target`. */
typedef bool hl_flag_parser(const hl_flag *flag, const char *text, void *target, hl_error *err);

struct hl_flag {
    const char *names; /* With ", " between, as in "-o, --output". Null ends a table. */
    const char *value; /* What the help calls the value; null if the flag takes none. */
    hl_flag_parser *parse;
    size_t offset;    /* Of the field, in the group's struct. */
    const char *help; /* Null hides the flag. */
    int constant;
    bool more_numbers;   /* Each whole number after the value is parsed as another. */
    int more_values;     /* So are this many words, which must be there. */
    bool more_words;     /* So is each word up to the next flag. */
    bool may_have_value; /* It has no `value`, but takes one after "=". */
    /* Adds the values that a shell offers, with blanks between, where `value` does not list them.
     */
    void (*add_values)(hl_buf *out);
};

/* A table whose struct lies at `offset` in a command's arguments. Null `flags` end a list. */
typedef struct {
    const char *title;
    const hl_flag *flags;
    size_t offset;
} hl_flag_group;

/* The words of a flag that may be repeated. */
typedef struct {
    const char *at[64];
    size_t len;
} hl_words;

hl_flag_parser hl_flag_switch;   /* bool */
hl_flag_parser hl_flag_constant; /* An enum or int, which gets the flag's `constant`. */
hl_flag_parser hl_flag_text;     /* const char * */
hl_flag_parser hl_flag_divider;  /* size_t, from SIZE_MAX to the operands before the flag. */
hl_flag_parser hl_flag_words;    /* hl_words */
hl_flag_parser hl_flag_count;    /* size_t, at least the flag's `constant`. */
hl_flag_parser hl_flag_duration; /* int64_t nanoseconds, from a number and a unit. */
hl_flag_parser hl_flag_seconds;  /* The same, above 0, where a bare number is seconds. */
hl_flag_parser hl_flag_budget;   /* double microseconds, from a duration or a rate: "60fps". */
hl_flag_parser hl_flag_percent;  /* double, a fraction, from "5" or "5%". */
/* An enum or int. The flag's `value` lists the choices, as in "self|total", and the first gives
 * the flag's `constant`. */
hl_flag_parser hl_flag_choice;

typedef HL_VEC(const char *) hl_operands;

/* Flags and operands may be mixed; "--" ends the flags. Stops at -h or --help, setting `help`. */
bool hl_flags_parse(const hl_flag_group *groups, char **words, void *arguments,
                    hl_operands *operands, bool *help, hl_error *err);

/* The same, except that the first operand ends the flags too: the rest are another program's. */
bool hl_flags_parse_before_command(const hl_flag_group *groups, char **words, void *arguments,
                                   hl_operands *operands, bool *help, hl_error *err);

/* Keeps the candidate that a mistyped word most likely meant. All zero has none. */
typedef struct {
    hl_str best;
    size_t distance;
} hl_suggestion;

void hl_suggest(hl_suggestion *suggestion, hl_str typed, hl_str candidate);

#endif
