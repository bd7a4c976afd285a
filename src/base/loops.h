/* loops.h: the usual ways to go through an array. */
#ifndef HL_LOOPS_H
#define HL_LOOPS_H

#include "base/mem.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* A loop in which `item` points at each item of an HL_VEC, which must not grow or shrink in it. */
#define HL_EACH(type, item, vec)                                                    \
    for (type *item = (vec).at, *item##_end_ = (vec).len ? item + (vec).len : item; \
         item != item##_end_; item++)

/* The first `index` below `count` for which the `condition` holds, or HL_NONE. */
#define HL_FIND(index, count, condition)             \
    __extension__({                                  \
        size_t index = 0;                            \
        while (index < (count) && !(condition))      \
            index++;                                 \
        index < (count) ? (uint32_t)index : HL_NONE; \
    })

/* NOLINTEND(bugprone-macro-parentheses) */

#define HL_ANY(index, count, condition) (HL_FIND(index, count, condition) != HL_NONE)

#endif
