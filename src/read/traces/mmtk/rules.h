/* rules.h: the records that MMTk itself prints, and the arguments that each gives. */
#ifndef HL_MMTK_RULES_H
#define HL_MMTK_RULES_H

#include "read/traces/mmtk/draft.h"

typedef enum {
    HL_MMTK_OTHER, /* A binding's record, or one of MMTk's that needs no rule. */
    HL_MMTK_GC,
    HL_MMTK_PACKET,
    HL_MMTK_REQUEST, /* For a GC. */
    HL_MMTK_STAGE,
    /* Meta records. */
    HL_MMTK_ON_GC,
    HL_MMTK_ON_PACKET,
} hl_mmtk_role;

enum { HL_MMTK_UNKNOWN_RULE = 0, HL_MMTK_MOST_FIELDS = 4 };

/* What a first field above 2 means. */
typedef enum { HL_MMTK_ANY_KIND, HL_MMTK_ROOT_KIND, HL_MMTK_SEMANTICS_KIND } hl_mmtk_kind_field;

typedef struct {
    hl_str name;
    hl_mmtk_role role;
    size_t fields; /* It needs this many numbers, and ignores the rest. */
    /* The arguments are what `describe` makes of those, or else the numbers themselves: under
     * `keys`, inside the `object` if it is not null. */
    void (*describe)(hl_mmtk_draft *draft, const uint64_t *fields);
    const char *object, *keys[HL_MMTK_MOST_FIELDS];
    bool unmarked_only; /* A form that gave way to another before logs got their marker line. */
    hl_mmtk_kind_field kind_field;
} hl_mmtk_rule;

extern const hl_mmtk_rule hl_mmtk_rules[];

void hl_mmtk_apply_rule(const hl_mmtk_rule *rule, const uint64_t *fields, hl_mmtk_draft *draft);

/* The index of the longest form that the fields suffice for, else of the shortest. */
uint8_t hl_mmtk_find_rule(hl_str name, bool is_meta, size_t field_count, bool marked);

#endif
