/* shorten.h: C++ and Rust function names, cut down to what tells a reader which function it is. */
#ifndef HL_SHORTEN_H
#define HL_SHORTEN_H

#include "base/buf.h"

/* Appends the short form of `name`, which is already demangled and must not lie inside `out`:
 *
 *   void std::vector<int>::assign<int*>(int*, int*)    std::vector<>::assign<>
 *   f(int)::{lambda(char)#1}::operator()(char) const   f::{lambda#1}::operator()
 *   <Vec<T> as Drop>::drop::h0123456789abcdef          <Vec<T> as Drop>::drop
 *   parse.isra.0                                       parse
 *
 * Names from other languages are appended unchanged, and so is the short form of a real name. The
 * result is empty only if `name` is. Takes linear time, on any thread. For `in_go`, see
 * clones.h. */
void hl_shorten(hl_str name, bool in_go, hl_buf *out);

#endif
