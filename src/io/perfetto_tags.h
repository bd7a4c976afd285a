/* perfetto_tags.h: the fields of Perfetto's messages that hotlap reads or writes, and its notes.
 *
 * A note keeps what Trace Event JSON can say and these messages cannot. It is HL_PF_NOTE and a
 * JSON object, in a text field that changes nothing in Perfetto. All members are optional.
 *
 * In a TrackDescriptor's description:
 *     id, name     a process's or thread's true identity (null if it has none) and name
 *     lane         "overflow" or "async": the track holds more spans of its parent, a thread
 *     paired       all of its spans have HL_SPAN_PAIRED
 *     name, key    of a counter: its mark's name, and its series
 *     shift, facts of the file: nanoseconds added to all times to keep them from being negative,
 *                  and hl_trace.facts
 *
 * In a LegacyEvent's id_scope:
 *     flags        those of HL_PF_NOTED_FLAGS that a span has; always the first member
 *     fields       the event's HL_ARG_FIELDS
 *     ph           an instant's phase, if not 'i'
 *     thread       the uuid of the event's thread, if it lies on another track
 *     more         a further series of the counter mark before it
 *     echo         a counter's value that a legacy event has already given
 *     flows        the flow points that the event's flow ids stand for, each as
 *                  [phase, binding, implied, order, time from the event, id, name, category,
 *                  fields, args]
 */
#ifndef HL_PERFETTO_TAGS_H
#define HL_PERFETTO_TAGS_H

#include "io/proto.h"

#define HL_PF_NOTE "hotlap "
#define HL_PF_NOTED_FLAGS (HL_SPAN_PAIRED | HL_SPAN_INCOMPLETE | HL_SPAN_TALLY)

enum {
    HL_PF_BEGIN = 1,
    HL_PF_END,
    HL_PF_INSTANT,
    HL_PF_COUNTER,
    HL_PF_STATE
};                                                  /* TrackEvent.Type */
enum { HL_PF_CLEARS_STATE = 1, HL_PF_NEEDS_STATE }; /* TracePacket.SequenceFlags */

enum {
    /* Trace */
    HL_PF_TRACE_PACKET = HL_BYTES_TAG(1),

    /* TracePacket */
    HL_PF_PACKET_FTRACE = HL_BYTES_TAG(1),
    HL_PF_PACKET_PROCESS_TREE = HL_BYTES_TAG(2),
    HL_PF_PACKET_CHROME_EVENTS = HL_BYTES_TAG(5),
    HL_PF_PACKET_CLOCKS = HL_BYTES_TAG(6),
    HL_PF_PACKET_TIME = HL_VARINT_TAG(8),
    HL_PF_PACKET_SEQUENCE = HL_VARINT_TAG(10),
    HL_PF_PACKET_EVENT = HL_BYTES_TAG(11),
    HL_PF_PACKET_INTERNED = HL_BYTES_TAG(12),
    HL_PF_PACKET_FLAGS = HL_VARINT_TAG(13),
    HL_PF_PACKET_STATS = HL_BYTES_TAG(35),
    HL_PF_PACKET_CLEARED = HL_VARINT_TAG(41),
    HL_PF_PACKET_DROPPED = HL_VARINT_TAG(42),
    HL_PF_PACKET_PROCESS = HL_BYTES_TAG(43),
    HL_PF_PACKET_THREAD = HL_BYTES_TAG(44),
    HL_PF_PACKET_ZLIB = HL_BYTES_TAG(50),
    HL_PF_PACKET_CHROME_SAMPLES = HL_BYTES_TAG(54),
    HL_PF_PACKET_CLOCK = HL_VARINT_TAG(58),
    HL_PF_PACKET_DEFAULTS = HL_BYTES_TAG(59),
    HL_PF_PACKET_TRACK = HL_BYTES_TAG(60),
    HL_PF_PACKET_SYMBOLS = HL_BYTES_TAG(61),
    HL_PF_PACKET_PERF_SAMPLE = HL_BYTES_TAG(66),
    HL_PF_PACKET_FRAME_TIMELINE = HL_BYTES_TAG(76),
    HL_PF_PACKET_FIRST = HL_VARINT_TAG(87),
    HL_PF_PACKET_MACHINE = HL_VARINT_TAG(98),
    HL_PF_PACKET_REMOTE_CLOCKS = HL_BYTES_TAG(107),
    HL_PF_PACKET_ZSTD = HL_BYTES_TAG(133),
    HL_PF_PACKET_STACK_SAMPLE = HL_BYTES_TAG(135),

    /* ChromeEventBundle */
    HL_PF_BUNDLE_METADATA = HL_BYTES_TAG(2),

    /* TraceStats */
    HL_PF_STATS_BUFFER = HL_BYTES_TAG(1),
    HL_PF_STATS_FINAL_FLUSH = HL_VARINT_TAG(15),

    /* TraceStats.BufferStats */
    HL_PF_BUFFER_OVERWRITTEN = HL_VARINT_TAG(3),
    HL_PF_BUFFER_DISCARDED = HL_VARINT_TAG(18),
    HL_PF_BUFFER_WRITER_LOSS = HL_VARINT_TAG(19),

    /* RemoteClockSync */
    HL_PF_SYNC_EXCHANGE = HL_BYTES_TAG(1),

    /* RemoteClockSync.SyncedClocks */
    HL_PF_EXCHANGE_REMOTE = HL_BYTES_TAG(2),
    HL_PF_EXCHANGE_HOST = HL_BYTES_TAG(3),

    /* TracePacketDefaults. Its EVENT has the tags of a TrackEvent */
    HL_PF_DEFAULTS_EVENT = HL_BYTES_TAG(11),
    HL_PF_DEFAULTS_CLOCK = HL_VARINT_TAG(58),

    /* ClockSnapshot */
    HL_PF_SNAPSHOT_CLOCK = HL_BYTES_TAG(1),
    HL_PF_SNAPSHOT_PRIMARY = HL_VARINT_TAG(2),

    /* ClockSnapshot.Clock */
    HL_PF_CLOCK_ID = HL_VARINT_TAG(1),
    HL_PF_CLOCK_TIME = HL_VARINT_TAG(2),
    HL_PF_CLOCK_INCREMENTAL = HL_VARINT_TAG(3),
    HL_PF_CLOCK_UNIT = HL_VARINT_TAG(4),

    /* InternedData */
    HL_PF_INTERNED_CATEGORY = HL_BYTES_TAG(1),
    HL_PF_INTERNED_NAME = HL_BYTES_TAG(2),
    HL_PF_INTERNED_KEY = HL_BYTES_TAG(3),
    HL_PF_INTERNED_TEXT = HL_BYTES_TAG(29),

    /* Each entry of InternedData */
    HL_PF_ENTRY_ID = HL_VARINT_TAG(1),
    HL_PF_ENTRY_TEXT = HL_BYTES_TAG(2),

    /* TrackDescriptor */
    HL_PF_TRACK_UUID = HL_VARINT_TAG(1),
    HL_PF_TRACK_NAME = HL_BYTES_TAG(2),
    HL_PF_TRACK_PROCESS = HL_BYTES_TAG(3),
    HL_PF_TRACK_THREAD = HL_BYTES_TAG(4),
    HL_PF_TRACK_PARENT = HL_VARINT_TAG(5),
    HL_PF_TRACK_CHROME_PROCESS = HL_BYTES_TAG(6),
    HL_PF_TRACK_CHROME_THREAD = HL_BYTES_TAG(7),
    HL_PF_TRACK_COUNTER = HL_BYTES_TAG(8),
    HL_PF_TRACK_STATIC_NAME = HL_BYTES_TAG(10),
    HL_PF_TRACK_ATRACE_NAME = HL_BYTES_TAG(13),
    HL_PF_TRACK_DESCRIPTION = HL_BYTES_TAG(14),

    /* ProcessDescriptor */
    HL_PF_PROCESS_PID = HL_VARINT_TAG(1),
    HL_PF_PROCESS_COMMAND = HL_BYTES_TAG(2),
    HL_PF_PROCESS_NAME = HL_BYTES_TAG(6),

    /* ThreadDescriptor */
    HL_PF_THREAD_PID = HL_VARINT_TAG(1),
    HL_PF_THREAD_TID = HL_VARINT_TAG(2),
    HL_PF_THREAD_NAME = HL_BYTES_TAG(5),
    HL_PF_THREAD_REFERENCE_US = HL_VARINT_TAG(6),

    /* CounterDescriptor */
    HL_PF_COUNTER_TYPE = HL_VARINT_TAG(1),
    HL_PF_COUNTER_UNIT = HL_VARINT_TAG(4),
    HL_PF_COUNTER_INCREMENTAL = HL_VARINT_TAG(5),

    /* TrackEvent */
    HL_PF_EVENT_DELTA_US = HL_VARINT_TAG(1),
    HL_PF_EVENT_CATEGORY_ID = HL_VARINT_TAG(3),
    HL_PF_EVENT_ANNOTATION = HL_BYTES_TAG(4),
    HL_PF_EVENT_LEGACY = HL_BYTES_TAG(6),
    HL_PF_EVENT_TYPE = HL_VARINT_TAG(9),
    HL_PF_EVENT_NAME_ID = HL_VARINT_TAG(10),
    HL_PF_EVENT_TRACK = HL_VARINT_TAG(11),
    HL_PF_EVENT_EXTRA_INT = HL_VARINT_TAG(12),
    HL_PF_EVENT_ABSOLUTE_US = HL_VARINT_TAG(16),
    HL_PF_EVENT_CATEGORY = HL_BYTES_TAG(22),
    HL_PF_EVENT_NAME = HL_BYTES_TAG(23),
    HL_PF_EVENT_INT = HL_VARINT_TAG(30),
    HL_PF_EVENT_EXTRA_INT_TRACK = HL_VARINT_TAG(31),
    HL_PF_EVENT_OLD_FLOW = HL_VARINT_TAG(36),
    HL_PF_EVENT_OLD_FLOW_END = HL_VARINT_TAG(42),
    HL_PF_EVENT_REAL = HL_FIXED64_TAG(44),
    HL_PF_EVENT_EXTRA_REAL_TRACK = HL_VARINT_TAG(45),
    HL_PF_EVENT_EXTRA_REAL = HL_FIXED64_TAG(46),
    HL_PF_EVENT_FLOW = HL_FIXED64_TAG(47),
    HL_PF_EVENT_FLOW_END = HL_FIXED64_TAG(48),
    HL_PF_EVENT_STACK = HL_BYTES_TAG(55),
    HL_PF_EVENT_STACK_ID = HL_VARINT_TAG(56),

    /* TrackEvent.LegacyEvent */
    HL_PF_LEGACY_NAME_ID = HL_VARINT_TAG(1),
    HL_PF_LEGACY_PHASE = HL_VARINT_TAG(2),
    HL_PF_LEGACY_DURATION_US = HL_VARINT_TAG(3),
    HL_PF_LEGACY_ID = HL_VARINT_TAG(6),
    HL_PF_LEGACY_ID_SCOPE = HL_BYTES_TAG(7),
    HL_PF_LEGACY_BIND_ID = HL_VARINT_TAG(8),
    HL_PF_LEGACY_LOCAL_ID = HL_VARINT_TAG(10),
    HL_PF_LEGACY_GLOBAL_ID = HL_VARINT_TAG(11),
    HL_PF_LEGACY_BIND_ENCLOSING = HL_VARINT_TAG(12),
    HL_PF_LEGACY_FLOW_DIRECTION = HL_VARINT_TAG(13),
    HL_PF_LEGACY_INSTANT_SCOPE = HL_VARINT_TAG(14),
    HL_PF_LEGACY_PID = HL_VARINT_TAG(18),
    HL_PF_LEGACY_TID = HL_VARINT_TAG(19),

    /* DebugAnnotation */
    HL_PF_ANNOTATION_KEY_ID = HL_VARINT_TAG(1),
    HL_PF_ANNOTATION_BOOL = HL_VARINT_TAG(2),
    HL_PF_ANNOTATION_UINT = HL_VARINT_TAG(3),
    HL_PF_ANNOTATION_INT = HL_VARINT_TAG(4),
    HL_PF_ANNOTATION_REAL = HL_FIXED64_TAG(5),
    HL_PF_ANNOTATION_TEXT = HL_BYTES_TAG(6),
    HL_PF_ANNOTATION_POINTER = HL_VARINT_TAG(7),
    HL_PF_ANNOTATION_NESTED = HL_BYTES_TAG(8),
    HL_PF_ANNOTATION_JSON = HL_BYTES_TAG(9),
    HL_PF_ANNOTATION_KEY = HL_BYTES_TAG(10),
    HL_PF_ANNOTATION_MEMBER = HL_BYTES_TAG(11),
    HL_PF_ANNOTATION_ELEMENT = HL_BYTES_TAG(12),
    HL_PF_ANNOTATION_TEXT_ID = HL_VARINT_TAG(17),

    /* DebugAnnotation.NestedValue */
    HL_PF_NESTED_TYPE = HL_VARINT_TAG(1),
    HL_PF_NESTED_KEY = HL_BYTES_TAG(2),
    HL_PF_NESTED_MEMBER = HL_BYTES_TAG(3),
    HL_PF_NESTED_ELEMENT = HL_BYTES_TAG(4),
    HL_PF_NESTED_INT = HL_VARINT_TAG(5),
    HL_PF_NESTED_REAL = HL_FIXED64_TAG(6),
    HL_PF_NESTED_BOOL = HL_VARINT_TAG(7),
    HL_PF_NESTED_TEXT = HL_BYTES_TAG(8),
};

#endif
