/* auto.h: local variables that are released when their block ends, however it is left.
 *
 *     HL_AUTO(hl_buf) text = {0};                       by hl_buf_free(&text)
 *     HL_AUTOFREE double *sums = HL_NEW(double, n);     by free(sums)
 *     HL_AUTOFREE hl_ids ids = {0};                     by free(ids.at), for any HL_VEC
 *
 * Each needs an initialiser, and no `goto` may jump past it. */
#ifndef HL_AUTO_H
#define HL_AUTO_H

#include <string.h>

#include "base/mem.h"

#define HL_AUTO(type) __attribute__((cleanup(type##_free))) type
#define HL_AUTOFREE __attribute__((cleanup(hl_free_leading_pointer)))

static inline void hl_free_leading_pointer(const void *variable)
{
    void *memory;
    memcpy(&memory, variable, sizeof memory);
    free(memory);
}

#endif
