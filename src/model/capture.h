/* capture.h: what reading yields, from one file or from several merged. All zero is empty. */
#ifndef HL_CAPTURE_H
#define HL_CAPTURE_H

#include "model/doubts.h"
#include "model/profile/profile.h"
#include "model/runs/runs.h"
#include "model/trace/trace.h"
#include "model/traits.h"

/* The application id of a database that hotlap exported, as a number and as the header's bytes. */
#define HL_SQLITE_APPLICATION_ID 0x686c6170
#define HL_SQLITE_MARK "hlap"

/* What a command can do without, so that the loader need not keep it for each of many files. */
enum {
    HL_FORGET_FILES = 1 << 0, /* Which file a sample is from. */
    /* Process and thread ids, but for the id that stands for a thread without a name. */
    HL_FORGET_THREAD_IDS = 1 << 1,
    /* With the ids: threads altogether, unless the format's stacks begin with them. */
    HL_FORGET_THREADS = 1 << 2,
    HL_FORGET_LABELS = HL_FORGET_FILES | HL_FORGET_THREAD_IDS | HL_FORGET_THREADS,
    HL_FORGET_TIMELINE = 1 << 3, /* A trace becomes the profile of its nested spans. */
    /* The whole model, once the command's consumer has seen it. */
    HL_FORGET_PROFILES = 1 << 4,
    HL_FORGET_TRACES = 1 << 5,
};

typedef struct {
    const char *format;  /* As --from spells it, or "mixed". Static. */
    hl_profile *profile; /* Both of these are set only for a command that prefers both. */
    hl_trace *trace;
    hl_runs *runs;        /* Benchmark results alone, or a trace's A/B phases. */
    uint64_t lost_events; /* That the recorder itself reported. */
    uint64_t damaged;     /* Lines or records that could not be used. */
    /* Those that could, counted in the same way. A reader sets it so that the loader can refuse a
     * file of which much is damaged. */
    uint64_t usable;
    /* Those of `damaged` that parse, but need records that the recorder lost. They do not count
     * towards that refusal: a ring buffer can leave any number. */
    uint64_t stranded;
    size_t files;            /* That went into it. */
    unsigned forgotten;      /* The HL_FORGET_ bits of what the files had, and this does not. */
    bool lacks_async_spans;  /* A forgotten timeline had some, which no stack counts. */
    hl_doubts doubts;        /* Every warning from recording or reading it. */
    const char *origin;      /* Of an SQLite export, the format that it was made from; else null. */
    const hl_traits *traits; /* Or null. */
} hl_capture;

static inline bool hl_capture_is_runs(const hl_capture *capture)
{
    return capture->runs && !capture->profile && !capture->trace;
}

static inline hl_traits hl_capture_traits(const hl_capture *capture)
{
    return capture->traits ? *capture->traits : (hl_traits){0};
}

void hl_capture_free(hl_capture *capture);
/* Frees the models, and keeps the format, the counts and the doubts. */
void hl_capture_drop_models(hl_capture *capture);

/* Moves all of `from` into `into`, leaving `from` empty even on failure. Both must have a
 * profile, or neither. */
bool hl_capture_merge(hl_capture *into, hl_capture *from, hl_error *err);

#define HL_DOUBTS_FACT "hotlapDoubts"

/* A trace's file keeps the doubts among its facts. The first puts them there, just before writing.
 * The second takes them out, and warns of those that reading has not found again by itself. */
void hl_capture_save_doubts_in_trace(hl_capture *capture);
void hl_capture_restore_trace_doubts(hl_capture *capture, const char *file,
                                     const hl_observer *observer);

#endif
