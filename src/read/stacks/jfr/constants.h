/* constants.h: a chunk's stacks, threads and classes as the profile's. Each is worked out when an
 * event first refers to it. */
#ifndef HL_JFR_CONSTANTS_H
#define HL_JFR_CONSTANTS_H

#include "model/profile/profile.h"
#include "read/stacks/jfr/chunk.h"

/* A class as its methods need it. Each is a text of the profile. */
typedef struct {
    uint32_t name, package;
} hl_jfr_class;

/* All zero but the first three is empty. */
typedef struct {
    hl_jfr_chunk *chunk;
    hl_profile *profile;
    uint32_t input;
    /* These are by key, or for frames by their bytes, so they hold for one chunk. */
    hl_map stacks, frames, labels;
    hl_map method_indexes, class_indexes;
    HL_VEC(hl_frame) methods; /* Without a line. */
    HL_VEC(hl_jfr_class) classes;
    hl_ids path;
    hl_buf name;
} hl_jfr_constants;

/* Readies it for the next chunk. */
void hl_jfr_constants_forget(hl_jfr_constants *constants);
void hl_jfr_constants_free(hl_jfr_constants *constants);

typedef struct {
    uint32_t node;
    bool is_truncated; /* The JVM left out its outer frames. */
} hl_jfr_stack;

/* The empty stack if the chunk has none with that key. */
hl_jfr_stack hl_jfr_stack_of(hl_jfr_constants *constants, hl_jfr_value key);

/* The event's thread and, as the tag "class", what it allocated or waited for. */
uint32_t hl_jfr_labels_of(hl_jfr_constants *constants, const hl_jfr_record *event);

/* As Java's source spells it, such as "java.lang.String[]". It lives as long as the profile. */
hl_str hl_jfr_class_name(hl_jfr_constants *constants, hl_jfr_value key);

/* The same, from the JVM's own spelling: "java/lang/String", "[Ljava/lang/String;" or "[[I". */
void hl_jvm_spell_class(hl_str name, hl_buf *out);
/* What serves as the module of the methods of a class that is so spelt. */
hl_str hl_jvm_package_of_class(hl_str name);

#endif
