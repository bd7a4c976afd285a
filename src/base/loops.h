/* loops.h: the usual ways to go through an array. */
#ifndef HL_LOOPS_H
#define HL_LOOPS_H

#include "base/mem.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* A loop in which `item` points at each item of an HL_VEC, which must not grow or shrink in it. */
#define HL_EACH(type, item, vec)                                                    \
    for (type *item = (vec).at, *item##_end_ = (vec).len ? item + (vec).len : item; \
         item != item##_end_; item++)

/* The same for the first `count` of `items`. */
#define HL_EACH_OF(type, item, items, count)                                       \
    for (type *item = (items), *item##_end_ = (count) > 0 ? item + (count) : item; \
         item != item##_end_; item++)

/* The sum of `term` for each `index` below `count`. */
#define HL_SUM(type, index, count, term)                 \
    __extension__({                                      \
        type sum_ = 0;                                   \
        for (size_t index = 0; index < (count); index++) \
            sum_ += (term);                              \
        sum_;                                            \
    })

/* The first `index` below `count` for which the `condition` fails, or else `count`. */
#define HL_COUNT_WHILE(index, count, condition) \
    __extension__({                             \
        size_t index = 0;                       \
        while (index < (count) && (condition))  \
            index++;                            \
        index;                                  \
    })

/* The first `index` below `count` for which the `condition` holds, or HL_NONE. */
#define HL_FIND(index, count, condition)             \
    __extension__({                                  \
        size_t index = 0;                            \
        while (index < (count) && !(condition))      \
            index++;                                 \
        index < (count) ? (uint32_t)index : HL_NONE; \
    })

/* NOLINTEND(bugprone-macro-parentheses) */

/* Like || and &&, these go in order and stop once the answer is known. */
#define HL_ANY(index, count, condition) (HL_FIND(index, count, condition) != HL_NONE)
#define HL_ALL(index, count, condition) (HL_FIND(index, count, !(condition)) == HL_NONE)

#endif
