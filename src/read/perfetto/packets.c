/* Perfetto's protobuf: a run of TracePackets, of which those with track events are read. */
#include <inttypes.h>

#include "io/unpack.h"
#include "read/format.h"
#include "read/perfetto/reader.h"

/* Perfetto itself compresses half a megabyte at a time. */
#define UNPACKED_LIMIT ((size_t)256 << 20)

/* A message that the packet lacks has a null `ptr`. */
typedef struct {
    hl_str event, track, interned, defaults, clocks, thread, process, packed;
    uint64_t time, flags;
    uint32_t sequence, clock;
    bool has_time, follows_loss, is_first, has_other_data, is_zstd;
} packet;

static bool scan_packet(hl_str message, packet *out)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    while (hl_proto_next(&proto, &field)) {
        switch (field.tag) {
        case HL_PF_PACKET_TIME:
            out->time = field.value;
            out->has_time = true;
            break;
        case HL_PF_PACKET_SEQUENCE:
            out->sequence = (uint32_t)field.value;
            break;
        case HL_PF_PACKET_CLOCK:
            out->clock = (uint32_t)field.value;
            break;
        case HL_PF_PACKET_FLAGS:
            out->flags |= field.value;
            break;
        case HL_PF_PACKET_CLEARED:
            out->flags |= field.value ? HL_PF_CLEARS_STATE : 0;
            break;
        case HL_PF_PACKET_DROPPED:
            out->follows_loss = field.value;
            break;
        case HL_PF_PACKET_FIRST:
            out->is_first = field.value;
            break;
        case HL_PF_PACKET_EVENT:
            out->event = field.bytes;
            break;
        case HL_PF_PACKET_TRACK:
            out->track = field.bytes;
            break;
        case HL_PF_PACKET_INTERNED:
            out->interned = field.bytes;
            break;
        case HL_PF_PACKET_DEFAULTS:
            out->defaults = field.bytes;
            break;
        case HL_PF_PACKET_CLOCKS:
            out->clocks = field.bytes;
            break;
        case HL_PF_PACKET_THREAD:
            out->thread = field.bytes;
            break;
        case HL_PF_PACKET_PROCESS:
            out->process = field.bytes;
            break;
        case HL_PF_PACKET_ZLIB:
        case HL_PF_PACKET_ZSTD:
            out->packed = field.bytes;
            out->is_zstd = field.tag == HL_PF_PACKET_ZSTD;
            break;
        case HL_PF_PACKET_FTRACE:
        case HL_PF_PACKET_HEAP_PROFILE:
        case HL_PF_PACKET_GPU_STAGE:
        case HL_PF_PACKET_STACK_PROFILE:
        case HL_PF_PACKET_PERF_SAMPLE:
            out->has_other_data = true;
            break;
        default:
            break;
        }
    }
    return proto.state == HL_PROTO_SOUND;
}

static void update_sequence(pf_reader *reader, pf_sequence *sequence, const packet *one)
{
    /* The first packet of a sequence also says that it follows a loss. */
    reader->gaps += one->follows_loss && sequence->has_state && !one->is_first;
    if (one->flags & HL_PF_CLEARS_STATE)
        pf_clear_state(reader, sequence);
    else if (one->follows_loss)
        sequence->has_state = false;
    if (one->defaults.ptr)
        pf_read_defaults(sequence, one->defaults);
    if (one->interned.ptr)
        pf_read_interned(reader, sequence, one->interned);
    if (one->clocks.ptr)
        pf_read_clocks(reader, sequence, one->clocks);
}

static bool use_packet(pf_reader *reader, const packet *one)
{
    pf_sequence *sequence = pf_sequence_of(reader, one->sequence);
    update_sequence(reader, sequence, one);
    reader->other_packets += one->has_other_data;
    if ((one->flags & HL_PF_NEEDS_STATE) && !sequence->has_state) {
        if (one->event.ptr || one->track.ptr)
            pf_orphan(reader, "the start of its sequence");
        return true;
    }
    /* Any packet's time moves an incremental clock on, except that of the snapshot that sets it. */
    pf_event event = {one->event, .sequence = sequence, .reading = one->time};
    event.clock = one->clock ? one->clock : sequence->clock;
    event.has_time = one->has_time && (!one->clocks.ptr || one->event.ptr) &&
                     pf_leave_own_clock(reader, sequence, &event.clock, &event.reading);
    if (one->thread.ptr)
        pf_read_thread(reader, sequence, one->thread);
    if (one->process.ptr)
        pf_read_process(reader, one->process);
    return (!one->track.ptr || pf_read_track(reader, sequence, one->track)) &&
           (!one->event.ptr || pf_read_event(reader, &event));
}

/* Returns whether it holds compressed packets, which the caller then reads. */
static bool read_packet(pf_reader *reader, hl_str message, packet *one)
{
    static const packet empty;
    *one = empty;
    if (scan_packet(message, one) && (one->packed.ptr || use_packet(reader, one)))
        return one->packed.ptr != NULL;
    hl_damage_add(&reader->malformed, reader->offset, HL_S("a field that cannot be used"));
    return false;
}

static void read_packed(pf_reader *reader, const packet *outer)
{
    hl_buf *bytes = &reader->unpacked;
    bytes->len = 0;
    bool sound = outer->is_zstd ? hl_unpack_zstd(outer->packed, UNPACKED_LIMIT, bytes)
                                : hl_unpack_zlib(outer->packed, UNPACKED_LIMIT, bytes);
    packet one;
    hl_proto proto = hl_proto_over(sound ? hl_buf_str(bytes) : HL_S(""));
    hl_proto_field field;
    while (hl_proto_find(&proto, HL_PF_TRACE_PACKET, &field))
        sound &= !read_packet(reader, field.bytes, &one);
    if (!sound || proto.state != HL_PROTO_SOUND)
        hl_damage_add(&reader->malformed, reader->offset,
                      HL_S("compressed packets that are corrupt, nested or over 256 MiB"));
}

/* After damage that hides where packets start, all the rest goes to `commit`, which reports it. */
static size_t cut_at_packet(const void *reader, hl_str text)
{
    (void)reader;
    hl_proto proto = hl_proto_over(text);
    hl_proto_field field;
    size_t whole = 0;
    while (hl_proto_next(&proto, &field))
        whole = (size_t)(proto.at - text.ptr);
    return proto.state == HL_PROTO_MALFORMED || field.value > HL_RECORD_LIMIT - 16 ? text.len
                                                                                   : whole;
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    pf_reader *reader = context;
    hl_proto proto = hl_proto_over(block->text);
    while (proto.at != proto.end && !reader->broken.count) {
        reader->offset = block->offset + (uint64_t)(proto.at - block->text.ptr);
        hl_proto_field field;
        if (!hl_proto_next(&proto, &field) || field.tag != HL_PF_TRACE_PACKET) {
            hl_damage_add(&reader->broken, reader->offset, HL_S(""));
            break;
        }
        packet one;
        if (read_packet(reader, field.bytes, &one))
            read_packed(reader, &one);
    }
    return true;
}

static void report(const pf_reader *reader, const char *file, const hl_observer *observer)
{
    if (reader->broken.count)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: it is cut off or corrupt at byte %" PRIu64
                  "; the results cover what came before",
                  file, reader->broken.first_line);
    hl_damage_report(&reader->malformed, file, "skipped malformed packets", observer);
    hl_damage_report(&reader->orphaned, file, "events that need something the file lacks",
                     observer);
    if (reader->gaps)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: places where the recorder lost packets: %" PRIu64
                  "; record with a larger buffer",
                  file, reader->gaps);
    if (reader->mixed_clocks)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: its events use clocks that no snapshot relates; their times are as written",
                  file);
    if (reader->other_packets)
        hl_notify(
            observer, HL_NOTICE_CHOICE,
            "%s: left out %" PRIu64
            " packets of other data, such as ftrace or stack samples; only track events are read",
            file, reader->other_packets);
    if (reader->typed_args && (reader->needs & (HL_NEED_ARGS | HL_NEED_FRAMES)))
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: left out %" PRIu64
                  " arguments that are messages of their own; only debug annotations are read",
                  file, reader->typed_args);
}

/* A file that only describes tracks is an empty trace, unless there is more to it. */
static bool is_usable(const pf_reader *reader)
{
    return reader->events ||
           (reader->tracks.len && !reader->other_packets && !reader->broken.count &&
            !reader->malformed.count && !reader->orphaned.count);
}

static bool refuse(const pf_reader *reader, hl_error *err)
{
    const hl_damage *faults[] = {&reader->orphaned, &reader->malformed, &reader->broken};
    for (size_t i = 0; i < HL_COUNT(faults); i++)
        if (faults[i]->count)
            return hl_fail(err, HL_ERR_INPUT,
                           "it has no usable track event, and at byte %" PRIu64 " it %s%s; copy or "
                           "record it again",
                           faults[i]->first_line,
                           i == 0   ? "lacks "
                           : i == 1 ? "has "
                                    : "is cut off or corrupt",
                           faults[i]->excerpt);
    return hl_fail(err, HL_ERR_INPUT,
                   "it has no track events; record with the track_event data source, or turn other "
                   "data into JSON with Perfetto's `traceconv json`");
}

static void free_reader(pf_reader *reader)
{
    for (size_t i = 0; i < reader->sequences.len; i++)
        hl_buf_free(&reader->sequences.at[i].defaults);
    for (size_t i = 0; i < reader->clocks.len; i++)
        free(reader->clocks.at[i].links.at);
    for (size_t i = 0; i < reader->tracks.len; i++)
        free(reader->tracks.at[i].events.at);
    void *arrays[] = {reader->sequences.at, reader->clocks.at, reader->tracks.at,
                      reader->links.at,     reader->async.at,  reader->nesting.at};
    for (size_t i = 0; i < HL_COUNT(arrays); i++)
        free(arrays[i]);
    hl_map *maps[] = {&reader->sequence_ids, &reader->interned,       &reader->clock_ids,
                      &reader->track_ids,    &reader->process_tracks, &reader->roles};
    for (size_t i = 0; i < HL_COUNT(maps); i++)
        hl_map_free(maps[i]);
    hl_buf *buffers[] = {&reader->unpacked, &reader->args, &reader->note, &reader->text,
                         &reader->counter_args};
    for (size_t i = 0; i < HL_COUNT(buffers); i++)
        hl_buf_free(buffers[i]);
    hl_json_scratch_free(&reader->scratch);
}

static bool read_perfetto(hl_source *source, hl_str head, const hl_read_request *request,
                          hl_capture *out, hl_error *err)
{
    (void)head;
    static const hl_block_steps steps = {cut_at_packet, .commit = commit};
    const char *file = hl_source_name(source);
    pf_reader reader = {hl_trace_open_input(&out->trace, file), request->needs};
    reader.first_mark = reader.trace->marks.len;
    reader.malformed.in_bytes = reader.orphaned.in_bytes = true;
    hl_tuning tuning = request->tuning;
    tuning.threads = HL_MIN(tuning.threads, 2);
    bool ok = hl_blocks_read(source, &steps, &reader, &tuning, request->observer, err) &&
              (is_usable(&reader) || refuse(&reader, err));
    if (ok) {
        pf_finish(&reader);
        report(&reader, file, request->observer);
        out->damaged += reader.broken.count + reader.malformed.count + reader.orphaned.count;
    }
    free_reader(&reader);
    return ok;
}

/* Whether this is a packet, or the start of one, with a field that only Perfetto's would have. */
static bool looks_like_packet(hl_str message, bool whole, bool *telling)
{
    hl_proto proto = hl_proto_over(message);
    hl_proto_field field;
    for (bool more = true; more;) {
        more = hl_proto_next(&proto, &field);
        *telling |= field.tag == HL_PF_PACKET_SEQUENCE || field.tag == HL_PF_PACKET_EVENT ||
                    field.tag == HL_PF_PACKET_TRACK || field.tag == HL_PF_PACKET_CLOCKS ||
                    field.tag == HL_PF_PACKET_ZLIB || field.tag == HL_PF_PACKET_ZSTD;
    }
    return proto.state == HL_PROTO_SOUND || (!whole && proto.state == HL_PROTO_CUT_SHORT);
}

/* A packet's tag is a newline, and text can be a valid message by chance. So there must also be a
 * byte that text does not have, as in every event's type and every descriptor's tag. */
static bool detect_perfetto(hl_str head, const char *path)
{
    enum { ENOUGH_PACKETS = 32 };
    (void)path;
    hl_proto proto = hl_proto_over(head);
    bool telling = false;
    bool binary = false;
    for (int count = 0; count < ENOUGH_PACKETS && proto.at != proto.end; count++) {
        hl_proto_field field;
        bool whole = hl_proto_next(&proto, &field);
        if (field.tag != HL_PF_TRACE_PACKET || !looks_like_packet(field.bytes, whole, &telling))
            return false;
        for (size_t i = 0; i < field.bytes.len && !binary; i++)
            binary = (unsigned char)field.bytes.ptr[i] < '\t';
        if (telling && binary)
            return true;
    }
    return false;
}

const hl_format hl_format_perfetto = {"perfetto", detect_perfetto, read_perfetto,
                                      .ignores_lines = true};
