/* span_roles.h: what a span is to the analyses, going by its category and name.
 *
 * The categories are those of PyTorch's profiler. Other readers use the same ones, so that their
 * files convert and read back alike. */
#ifndef HL_SPAN_ROLES_H
#define HL_SPAN_ROLES_H

#include "model/trace/trace.h"

/* The HL_SPAN_ flags that say what such a span is, or 0. */
uint32_t hl_span_role(hl_str category, hl_str name);

/* What HL_NEED_SUMMARY asks for, of the arguments of a span with this role and name. */
typedef enum { HL_SUMMARY_NONE, HL_SUMMARY_CORRELATION, HL_SUMMARY_ALL } hl_summary_args;

hl_summary_args hl_summary_args_of(uint32_t role, hl_str name);

#endif
