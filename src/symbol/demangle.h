/* demangle.h: C++ and Rust symbols, spelt as in their source. Safe on any thread. */
#ifndef HL_DEMANGLE_H
#define HL_DEMANGLE_H

#include "base/buf.h"

/* Appends the demangled `name`, which must not lie inside `out`. Returns false, and appends
 * nothing, if it is not mangled, is malformed, or passes a limit in mangling.h.
 *
 * Reads Itanium C++, Rust v0 and legacy Rust, the last also as old perf and DTrace leave it:
 * split at "::", but with escapes such as $LT$. A linker's suffix (@plt) and the hash of a legacy
 * name stay; the .llvm.N that ends a mangled Rust name goes. */
bool hl_demangle(hl_str name, hl_buf *out);

/* The same as perf prints it: with no parameters, return type or Rust hash. */
bool hl_demangle_as_perf(hl_str name, hl_buf *out);

/* Appends what inferno makes of a name that ends in a Rust hash: the hash goes, and the escapes
 * are decoded up to the first that inferno does not know. False for a name without a hash. */
bool hl_demangle_rust_escapes(hl_str name, hl_buf *out);

#endif
