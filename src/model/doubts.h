/* doubts.h: what makes a capture's results doubtful, kept with the capture so that it reaches every
 * summary, page and saved file.
 *
 * A reader or recorder does nothing but warn its observer. While a capture is being made, that
 * observer is a keeper, which stores each warning and passes it on. It stores all that come through
 * hl_notify_doubt, and from hl_notify all but HL_NOTICE_CHOICE. */
#ifndef HL_DOUBTS_H
#define HL_DOUBTS_H

#include "base/base.h"
#include "base/observer.h"

/* The kinds of warnings that came through hl_notify, and so have no kind of their own. */
#define HL_DAMAGED_INPUT "damaged_input"
#define HL_DOUBTFUL_INPUT "doubtful_input"
/* Kinds that several readers give. */
#define HL_LOST_EVENTS "lost_events"
#define HL_MISSING_SYMBOLS "missing_symbols"
#define HL_BROKEN_STACKS "broken_stacks"
#define HL_TRUNCATED_STACKS "truncated_stacks"
#define HL_UNREAD_DATA "unread_data"
#define HL_NEWER_FORMAT "newer_format"
#define HL_UNSEEN_HEAP "unseen_heap"
#define HL_POLLED_TIMES "polled_frames"

/* How to make a JIT write /tmp/perf-PID.map, for the cures that need it. */
#define HL_JIT_MAP_FLAGS                                                                        \
    "`node --perf-basic-prof`, or `java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " \
    "-XX:+PreserveFramePointer`"

typedef struct {
    hl_doubt doubt;
    size_t omitted; /* Later doubts of this kind that there was no room for. */
} hl_kept_doubt;

/* All zero is none. It owns its texts. */
typedef struct {
    HL_VEC(hl_kept_doubt) list;
    hl_arena texts;
} hl_doubts;

/* Copies the doubt, unless an equal one is there. Beyond a few of one kind, it is only counted. */
void hl_doubts_add(hl_doubts *doubts, hl_doubt doubt);
void hl_doubts_merge(hl_doubts *into, const hl_doubts *from);
/* The first of that kind, or null. */
const hl_doubt *hl_doubts_find(const hl_doubts *doubts, const char *kind);
void hl_doubts_free(hl_doubts *doubts);

typedef struct {
    hl_observer observer; /* Points back here, so a keeper must not move. */
    const hl_observer *outer;
    hl_doubts *doubts;
    const char *file;
} hl_doubt_keeper;

/* `file` is the name that warnings begin with. It and `outer` may be null. */
void hl_doubt_keeper_init(hl_doubt_keeper *keeper, hl_doubts *doubts, const char *file,
                          const hl_observer *outer);

/* Appends a doubt as a saved file holds it: KIND, SHARE, PROBLEM and CURE with tabs between. The
 * name of the file that it came from is left out. */
void hl_doubt_save(hl_buf *out, const hl_kept_doubt *kept);
/* Warns again of a doubt that was saved in `file`. Text of another form is ignored. */
void hl_doubt_restore(const hl_observer *observer, const char *file, hl_str saved);

#endif
