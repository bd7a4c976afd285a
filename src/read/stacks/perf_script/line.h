/* line.h: the grammar of single lines of `perf script` text.
 *
 *     comm  [pid/]tid [cpu] misc seconds.fraction: period event: tail
 *     <tab> address symbol+0xoffset (module)
 *       file:line
 *
 * Every field is optional, and a thread's name can look like any of them. So a header is read
 * leftwards from its time or event, and by perf's column widths where it has neither. */
#ifndef HL_PERF_LINE_H
#define HL_PERF_LINE_H

#include "model/profile/profile.h"

/* The fields that tell a header from other text. */
enum {
    HL_PERF_IDS = 1 << 0,
    HL_PERF_TIME = 1 << 1,
    HL_PERF_EVENT = 1 << 2,
    HL_PERF_ALL_FIELDS = HL_PERF_IDS | HL_PERF_TIME | HL_PERF_EVENT,
};

typedef struct {
    unsigned fields;
    hl_str comm, event;
    int64_t pid, tid;    /* Or HL_NO_ID. */
    bool has_padded_ids; /* As perf pads them, and a name such as "Worker 1" does not. */
    int64_t time_ns;
    bool has_period;
    uint64_t period;
    hl_str tail; /* A tracepoint's text, or the frame of a sample without a call chain. */
} hl_perf_header;

/* Any line gives a header: what is not one of the `expected` fields counts as the thread's name. */
void hl_perf_parse_header(hl_str line, unsigned expected, hl_perf_header *out);

/* The part of a header's tail that is a frame, or nothing. */
hl_str hl_perf_frame_in_tail(hl_str tail);

typedef struct {
    hl_str address, symbol, module, file; /* The symbol is less its offset. */
    uint32_t line;
    bool inlined;
} hl_perf_frame;

/* `text` is a frame's line, perhaps followed by a newline and its source line. A final "(...)" is
 * the module only `with_modules`. */
bool hl_perf_parse_frame(hl_str text, bool with_modules, hl_perf_frame *out);

/* Whether the line is one of the fields that follow a call chain: registers, instruction bytes,
 * branches, source code. */
bool hl_perf_is_trailer(hl_str line);

/* Whether the line is a PERF_RECORD_ entry; `lost` is how many events it says were lost. */
bool hl_perf_is_side_band(hl_str line, uint64_t *lost);

#endif
