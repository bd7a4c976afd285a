/* kernel_operation.h: short names for GPU kernels.
 *
 * Libraries instantiate a few generic kernels for all their operations, so the short name that
 * suits a function, "vectorized_elementwise_kernel<>", would merge unrelated work. */
#ifndef HL_KERNEL_OPERATION_H
#define HL_KERNEL_OPERATION_H

#include "base/buf.h"

/* As hl_shorten, but keeps the template arguments that name an operation, without their scopes.
 * Numbers, element types and other descriptions of the data still go:
 *
 *   void at::elementwise<4, at::FillFunctor<float>, Array<char*, 1> >(int)
 *                                                              at::elementwise<FillFunctor>
 *   void softmax<float, 10, true>(float*)                      softmax<>
 *
 * The result depends on no other name, so it is the same in every capture. */
void hl_shorten_kernel(hl_str name, hl_buf *out);

#endif
