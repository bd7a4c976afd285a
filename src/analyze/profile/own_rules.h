/* own_rules.h: whose code a path or a function's name suggests. docs/reference/commands.md has the
 * rules. */
#ifndef HL_OWN_RULES_H
#define HL_OWN_RULES_H

#include "base/base.h"
#include "base/map.h"

/* In order of the claim to be the user's. */
typedef enum {
    HL_OF_SYSTEM,     /* The kernel, a runtime or a standard library. */
    HL_OF_UNKNOWN,    /* Nothing says whose it is. */
    HL_OF_PACKAGE,    /* An installed program or library. */
    HL_OF_CLASS_PATH, /* A jar among the dependencies, where the program's own may lie too. */
    HL_OF_USER,
} hl_owner;

typedef struct {
    hl_map words; /* The owner of each known word, by the word and its kind. */
    bool in_go;
    bool in_old_node; /* Before Node 16, its own modules have paths such as "fs.js". */
} hl_own_rules;

void hl_own_rules_init(hl_own_rules *rules, bool in_go);
void hl_own_rules_free(hl_own_rules *rules);

/* `path` is a module or a source file. */
hl_owner hl_owner_of_path(const hl_own_rules *rules, hl_str path);
/* `name` is demangled. Where the frame has a source file, fewer names are taken as a library's. */
hl_owner hl_owner_of_name(const hl_own_rules *rules, hl_str name, bool has_file);

bool hl_is_script(hl_str path);
/* The script in a name such as "parse (app/main.py:12)"; empty if there is none. */
hl_str hl_script_in_name(hl_str name);
/* The package of a Go function or of a JVM's method; empty for any other name. */
hl_str hl_package_of(hl_str name, bool in_go);
/* Whether the kernel is entered through a function of this name. */
bool hl_enters_kernel(hl_str name);

#endif
