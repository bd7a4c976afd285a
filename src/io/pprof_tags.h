/* pprof_tags.h: the fields of pprof's profile.proto, and what hotlap adds to it. */
#ifndef HL_PPROF_TAGS_H
#define HL_PPROF_TAGS_H

#include "io/proto.h"

enum {
    HL_PP_SAMPLE_TYPE = HL_BYTES_TAG(1),
    HL_PP_SAMPLE = HL_BYTES_TAG(2),
    HL_PP_MAPPING = HL_BYTES_TAG(3),
    HL_PP_LOCATION = HL_BYTES_TAG(4),
    HL_PP_FUNCTION = HL_BYTES_TAG(5),
    HL_PP_STRING = HL_BYTES_TAG(6),
    HL_PP_DROP_FRAMES = HL_VARINT_TAG(7),
    HL_PP_KEEP_FRAMES = HL_VARINT_TAG(8),
    HL_PP_TIME = HL_VARINT_TAG(9),
    HL_PP_DURATION = HL_VARINT_TAG(10),
    HL_PP_PERIOD_TYPE = HL_BYTES_TAG(11),
    HL_PP_PERIOD = HL_VARINT_TAG(12),
    HL_PP_COMMENT = HL_VARINT_TAG(13),
    HL_PP_DEFAULT_TYPE = HL_VARINT_TAG(14),
    HL_PP_LAST_FIELD = 15, /* doc_url */
    /* hotlap's own: the events of model/profile/schedule.h, each as varints: its kind, its thread,
     * the zigzag-coded nanoseconds since the previous one, and the number from 1 of a sample that
     * has its stack (0 for none). All but HL_THREAD_RUNS go on: duration, waker, and woken. */
    HL_PP_SCHEDULE = HL_BYTES_TAG(100),

    HL_PP_TYPE_NAME = HL_VARINT_TAG(1),
    HL_PP_TYPE_UNIT = HL_VARINT_TAG(2),

    HL_PP_SAMPLE_LOCATION = HL_VARINT_TAG(1),
    HL_PP_SAMPLE_VALUE = HL_VARINT_TAG(2),
    HL_PP_SAMPLE_LABEL = HL_BYTES_TAG(3),
    /* hotlap's own, once for each metric of a sample. It holds varints: the index of the sample
     * type; 1 for waits, else 0; then for each entry the ticks since the previous one (modulo
     * 2^64, the first from the start), its samples and its part of the value. */
    HL_PP_SAMPLE_TIMES = HL_BYTES_TAG(100),
    /* hotlap's own: the sample's live memory over time. It holds varints: the index of the sample
     * type alloc_space; then pairs of a moment and the change in bytes, in zigzag form. */
    HL_PP_SAMPLE_HEAP = HL_BYTES_TAG(110),

    HL_PP_LABEL_KEY = HL_VARINT_TAG(1),
    HL_PP_LABEL_TEXT = HL_VARINT_TAG(2),
    HL_PP_LABEL_NUMBER = HL_VARINT_TAG(3),
    HL_PP_LABEL_UNIT = HL_VARINT_TAG(4),

    HL_PP_ID = HL_VARINT_TAG(1), /* Of a mapping, location or function. */

    HL_PP_MAPPING_START = HL_VARINT_TAG(2),
    HL_PP_MAPPING_LIMIT = HL_VARINT_TAG(3),
    HL_PP_MAPPING_OFFSET = HL_VARINT_TAG(4),
    HL_PP_MAPPING_FILE = HL_VARINT_TAG(5),
    HL_PP_MAPPING_BUILD_ID = HL_VARINT_TAG(6),
    HL_PP_MAPPING_HAS_FUNCTIONS = HL_VARINT_TAG(7),
    HL_PP_MAPPING_HAS_FILES = HL_VARINT_TAG(8),
    HL_PP_MAPPING_HAS_LINES = HL_VARINT_TAG(9),
    HL_PP_MAPPING_HAS_INLINED = HL_VARINT_TAG(10),

    HL_PP_LOCATION_MAPPING = HL_VARINT_TAG(2),
    HL_PP_LOCATION_ADDRESS = HL_VARINT_TAG(3),
    HL_PP_LOCATION_LINE = HL_BYTES_TAG(4),

    HL_PP_LINE_FUNCTION = HL_VARINT_TAG(1),
    HL_PP_LINE_NUMBER = HL_VARINT_TAG(2),
    HL_PP_LINE_FLAGS = HL_VARINT_TAG(100), /* hotlap's own: the HL_FRAME_ flags. */

    HL_PP_FUNCTION_NAME = HL_VARINT_TAG(2),
    HL_PP_FUNCTION_SYSTEM_NAME = HL_VARINT_TAG(3),
    HL_PP_FUNCTION_FILE = HL_VARINT_TAG(4),
    HL_PP_FUNCTION_START_LINE = HL_VARINT_TAG(5),
};

/* The rest of what hotlap adds is in comments, which pprof keeps when it merges, and hides because
 * they start with '#'. Each is this mark and then words, with tabs between:
 *
 *     version N
 *     metric TYPE NAME UNIT COUNTS PLACES   Sample type TYPE is the metric NAME, times 10^PLACES.
 *                                           Type COUNTS, if not empty, has its sample counts.
 *     doubt KIND SHARE PROBLEM CURE         A warning, as in model/doubts.h.
 *     lost N                                The recorder lost so many events.
 *     threads                               Folded stacks begin with the thread.
 *     spans                                 The counts are of a trace's spans.
 *     tick NS                               Samples have times, in ticks of this length.
 *     heap PEAK RESIDENT {NS RESIDENT}...   The moments of model/profile/heap_history.h, after the
 *                                           index of the peak and the largest resident size.
 *     run N STARTED_NS DURATION_NS          Run N of a repeated command finished.
 */
#define HL_PP_MARK "#hotlap\t"
#define HL_PP_VERSION 1

#endif
