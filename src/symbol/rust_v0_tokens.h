/* rust_v0_tokens.h: the numbers, identifiers and literals of a Rust v0 symbol, and the bounded
 * input and output through which rust_v0.c reads and prints it. */
#ifndef HL_RUST_V0_TOKENS_H
#define HL_RUST_V0_TOKENS_H

#include "base/buf.h"

/* Failure sticks: from then on reads give zeros and nothing is printed, so only loops check. */
typedef struct {
    hl_str symbol; /* From after the "_R", which is where back-references count from. */
    size_t at;
    hl_buf *out;
    size_t out_limit;   /* The length that `out` may not pass. */
    size_t fuel;        /* Bytes that may yet be read, counting each time that they are. */
    unsigned depth;     /* Of the grammar's rules. */
    uint64_t lifetimes; /* Bound by the binders around this place. */
    bool muted;         /* Inside a part that is checked but not shown. */
    bool failed;
} hl_v0;

typedef struct {
    hl_str text;
    bool is_punycode;
} hl_v0_identifier;

/* The next byte, or 0 at the end. */
static inline char hl_v0_peek(const hl_v0 *v0)
{
    return (char)(v0->failed || v0->at == v0->symbol.len ? 0 : v0->symbol.ptr[v0->at]);
}

/* Takes the next byte. The end is a failure. */
char hl_v0_next(hl_v0 *v0);
/* Takes the next byte if it is `tag`. */
bool hl_v0_take(hl_v0 *v0, char tag);

uint64_t hl_v0_base62(hl_v0 *v0);
/* One more than the number after `tag`, or 0 if the tag is absent. */
uint64_t hl_v0_optional_base62(hl_v0 *v0, char tag);
hl_v0_identifier hl_v0_take_identifier(hl_v0 *v0);

void hl_v0_print(hl_v0 *v0, const char *text);
void hl_v0_print_byte(hl_v0 *v0, char byte);
void hl_v0_print_number(hl_v0 *v0, uint64_t number);
void hl_v0_print_identifier(hl_v0 *v0, hl_v0_identifier identifier);

/* Each takes the hexadecimal data of a constant and prints it as a literal. */
void hl_v0_integer(hl_v0 *v0);
void hl_v0_boolean(hl_v0 *v0);
void hl_v0_character(hl_v0 *v0);
void hl_v0_string(hl_v0 *v0);

#endif
