/* clones.h: the suffixes by which compilers name their copies and pieces of a function. */
#ifndef HL_CLONES_H
#define HL_CLONES_H

#include "base/str.h"

/* `name`, mangled or not, without the clone suffixes at its end: "f.isra.0.cold", "f.llvm.123",
 * "f(int) [clone .part.1]" and "f(int) (.cold.1)" lose all from the first suffix on.
 *
 * Go's function `cold` in the package `main` is spelt like the cold part of C's `main`, so `in_go`
 * keeps a bare ".cold". The result is empty only if `name` is. */
hl_str hl_without_clone_suffixes(hl_str name, bool in_go);

#endif
