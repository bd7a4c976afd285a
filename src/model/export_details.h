/* export_details.h: the keys of the table `hotlap_details` (key, number, value) in an SQLite
 * export. It has what hotlap needs to read the capture back, and no other table holds. Exports of
 * version 0.1.0 lack it. A reader passes over keys that it does not know. */
#ifndef HL_EXPORT_DETAILS_H
#define HL_EXPORT_DETAILS_H

#define HL_DETAILS_TABLE "hotlap_details"

#define HL_DETAIL_DOUBT "doubt"     /* value: as from hl_doubt_save */
#define HL_DETAIL_ORIGIN "origin"   /* value: the format that it was made from */
#define HL_DETAIL_DAMAGED "damaged" /* number */
#define HL_DETAIL_LOST "lost_events"

/* Of a trace. Each is there if it is true. */
#define HL_DETAIL_SYNTHETIC_CLOCK "synthetic_clock"
#define HL_DETAIL_POLLED "polled"
/* number: tracks.id, in the order in which they appeared, which settles ties among them */
#define HL_DETAIL_TRACK "track"

/* Of a profile. */
#define HL_DETAIL_ROOTED "rooted_at_threads"
#define HL_DETAIL_OF_SPANS "counts_spans"
#define HL_DETAIL_HAS_BASE "has_base"
#define HL_DETAIL_DURATION "duration_ns"  /* number */
#define HL_DETAIL_STARTED "started_ns"    /* number */
#define HL_DETAIL_PERIOD "period"         /* number: its length; value: TYPE, a tab and UNIT */
#define HL_DETAIL_METRIC "metric"         /* number: 1 if counted; value: NAME, a tab and UNIT */
#define HL_DETAIL_FRAME_FLAGS "flags"     /* number: frames.id; value: its HL_FRAME_ flags */
#define HL_DETAIL_START_LINE "start_line" /* number: frames.id */

/* Of benchmark results. */
#define HL_DETAIL_RUN_METRIC "run_metric" /* number: the bits below; value: as for a metric */
#define HL_DETAIL_VARIATION "variation"   /* number: runs.id */
#define HL_DETAIL_FAILURE "failure"       /* number: 1 if it was timed; value: the name */

enum { HL_DETAIL_MORE_IS_BETTER = 1 << 0, HL_DETAIL_IS_EXACT = 1 << 1 };

#endif
