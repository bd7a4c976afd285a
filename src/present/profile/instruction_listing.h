/* instruction_listing.h: one function's machine code, with the weight of each instruction. */
#ifndef HL_INSTRUCTION_LISTING_H
#define HL_INSTRUCTION_LISTING_H

#include "present/profile/source_listing.h"

/* The document of `top --source --asm`: the source listing, if the profile has lines, and then the
 * instructions. Binaries are sought under `symfs`, unless that is null. */
bool hl_report_instructions(hl_document *document, const hl_view *functions,
                            const hl_source_listing_options *options, const char *symfs,
                            const hl_observer *observer, hl_error *err);

#endif
