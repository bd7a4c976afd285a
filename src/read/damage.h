/* damage.h: a count of what a reader had to skip, with the first place. All zero is none. */
#ifndef HL_DAMAGE_H
#define HL_DAMAGE_H

#include "read/read.h"

typedef struct {
    uint64_t count;
    uint64_t first_line;
    bool in_bytes;    /* `first_line` is a byte offset. Set by the owner of the file's count. */
    char excerpt[80]; /* Of that line, printable. */
} hl_damage;

void hl_damage_add(hl_damage *damage, uint64_t line, hl_str text);

/* Counts a `piece` of a file whose whole `text` is in memory, and works out its line. */
void hl_damage_add_piece(hl_damage *damage, hl_str text, hl_str piece);

/* Adds a block's count, whose line numbers start after `lines_before`, and resets it. */
void hl_damage_move(hl_damage *into, hl_damage *block, uint64_t lines_before);

/* Warns, if there is any, as in: FILE: `what`: 3, the first at line 12: "...". */
void hl_damage_report(const hl_damage *damage, const char *file, const char *what,
                      const hl_observer *observer);

/* Whether so much is damaged that the rest cannot stand for the file: over a third, not counting
 * the first few, which any small file may have. */
static inline bool hl_damage_is_much(uint64_t damaged, uint64_t usable)
{
    return damaged > 4 + usable / 2;
}

/* For damage at byte `place` that hides where records start. Refuses the file if the `unread` bytes
 * from there on are much of it, unless --from was given. */
bool hl_damage_check_rest(uint64_t place, uint64_t unread, const char *format,
                          const hl_read_request *request, hl_error *err);

/* The error for a file in which there was nothing but damage. `expected` names a sound record. */
bool hl_damage_refuse(const hl_damage *damage, const char *expected, hl_error *err);

/* Warns of an hl_doubt of the kind `topic`, whose share is not known. `format` gives the problem.
 */
void hl_report_doubt(const hl_observer *observer, hl_notice_kind kind, const char *topic,
                     const char *file, const char *cure, const char *format, ...) HL_PRINTF(6);

/* Counts the events that a `recorder`, such as "perf", says it lost, and warns if there are any. */
void hl_report_lost_events(hl_capture *capture, uint64_t count, const char *file,
                           const char *recorder, const char *cure, hl_notice_kind kind,
                           const hl_observer *observer);

#define HL_PERF_LOSS_CURE "lower its rate (-F) or enlarge its buffer (-m)"

/* A crash can leave NUL bytes in place of part of a file. They join the start of one line to the
 * end of a later one, which may well parse. */
static inline bool hl_has_hole(hl_str text)
{
    return hl_str_find_byte(text, '\0') != HL_NOWHERE;
}

#endif
