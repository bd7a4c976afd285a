/* Perfetto's protobuf: a run of TracePackets, each of which goes to the part that reads its kind.
 */
#include <inttypes.h>

#include "base/hash.h"
#include "read/format.h"
#include "read/other_formats.h"
#include "read/stacks/v8/in_trace.h"
#include "read/traces/packed/sift.h"
#include "read/traces/perfetto/reader.h"
#include "read/traces/settle_trace.h"

/* A message that the packet lacks has a null `ptr`. */
typedef struct {
    hl_str event, track, interned, defaults, clocks, remote_clocks, thread, process;
    hl_proto_field system; /* See system.h. */
    hl_proto_field other;  /* A message of any other kind. */
    uint64_t time, flags;
    uint32_t sequence, clock, machine;
    bool has_time, follows_loss, is_first;
} packet;

static inline bool scan_packet(hl_str message, packet *out)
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
        case HL_PF_PACKET_REMOTE_CLOCKS:
            out->remote_clocks = field.bytes;
            break;
        case HL_PF_PACKET_MACHINE:
            out->machine = (uint32_t)field.value;
            break;
        case HL_PF_PACKET_FTRACE:
        case HL_PF_PACKET_PROCESS_TREE:
        case HL_PF_PACKET_FRAME_TIMELINE:
        case HL_PF_PACKET_CHROME_SAMPLES:
        case HL_PF_PACKET_PERF_SAMPLE:
        case HL_PF_PACKET_STACK_SAMPLE:
        case HL_PF_PACKET_SYMBOLS:
            out->system = field;
            break;
        default:
            if ((field.tag & 7) == HL_WIRE_BYTES)
                out->other = field;
        }
    }
    return proto.state == HL_PROTO_SOUND;
}

static void note_malformed(pf_reader *reader)
{
    hl_damage_add(&reader->malformed, reader->offset, HL_S("a field that cannot be used"));
}

static pf_sequence *sequence_of(pf_reader *reader, const packet *one)
{
    if (reader->sequences.len == 0)
        reader->home_machine = one->machine;
    reader->machine = one->machine ^ reader->home_machine;
    return pf_sequence_of(reader, one->sequence);
}

static void read_clocks(pf_reader *reader, const pf_sequence *sequence, const packet *one,
                        bool ahead)
{
    if (one->clocks.ptr)
        pf_read_clocks(&reader->clocks, sequence, one->clocks, ahead);
    if (one->remote_clocks.ptr)
        pf_read_remote_clocks(&reader->clocks, sequence, one->remote_clocks);
}

static void update_sequence(pf_reader *reader, pf_sequence *sequence, const packet *one)
{
    /* The first packet of a sequence also says that it follows a loss. */
    reader->unread.gaps += one->follows_loss && sequence->has_packets && !one->is_first;
    sequence->has_packets = true;
    if (one->flags & HL_PF_CLEARS_STATE)
        pf_clear_state(reader, sequence);
    else if (one->follows_loss)
        sequence->has_state = false;
    if (one->defaults.ptr) {
        pf_read_defaults(sequence, one->defaults);
        pf_read_sample_defaults(reader, sequence, one->defaults);
    }
    if (one->interned.ptr)
        pf_read_interned(reader, sequence, one->interned);
    read_clocks(reader, sequence, one, false);
    if (one->other.tag)
        pf_note_other_field(&reader->unread, &one->other);
}

/* An event without a packet's time may have one of the oldest kind, which is monotonic. */
static uint32_t clock_of(pf_reader *reader, const pf_sequence *sequence, const packet *one)
{
    uint32_t id = one->clock ? one->clock : sequence->clock;
    return pf_clock_named(&reader->clocks, sequence, one->has_time ? id : PF_MONOTONIC_CLOCK);
}

/* The ids of another machine's threads and CPUs would be taken for those of the first. */
static void use_system_data(pf_reader *reader, pf_sequence *sequence, pf_stamp time,
                            const hl_proto_field *field)
{
    bool is_sound = true;
    if (field->tag != HL_PF_PACKET_FTRACE && field->tag != HL_PF_PACKET_PROCESS_TREE &&
        field->tag != HL_PF_PACKET_FRAME_TIMELINE)
        pf_read_samples(reader, sequence, time, field);
    else if (reader->machine)
        pf_note_other_field(&reader->unread, field);
    else if (field->tag == HL_PF_PACKET_FTRACE)
        is_sound = pf_read_ftrace(&reader->system, field->bytes);
    else if (field->tag == HL_PF_PACKET_FRAME_TIMELINE)
        is_sound = pf_read_timeline(&reader->system, time, field->bytes);
    else
        pf_read_process_tree(&reader->system.ftrace, field->bytes);
    if (!is_sound)
        note_malformed(reader);
}

static void use_content(pf_reader *reader, pf_sequence *sequence, uint32_t clock, const packet *one)
{
    if ((one->flags & HL_PF_NEEDS_STATE) && !sequence->has_state) {
        if (one->event.ptr || one->track.ptr || one->system.tag)
            pf_orphan(reader, "the start of its sequence");
        return;
    }
    /* Any packet's time moves an incremental clock on, except that of the snapshot that sets it. */
    pf_event event = {one->event, .sequence = sequence, .clock = clock};
    event.has_time = one->has_time && (!one->clocks.ptr || one->event.ptr) && clock != HL_NONE &&
                     pf_read_time(&reader->clocks, clock, one->time, &event.reading);
    if (one->thread.ptr)
        pf_read_thread(reader, sequence, one->thread);
    if (one->process.ptr)
        pf_read_process(reader, one->process);
    if (one->system.tag)
        use_system_data(reader, sequence,
                        (pf_stamp){(uint64_t)event.reading, event.has_time ? clock : HL_NONE},
                        &one->system);
    if ((one->track.ptr && !pf_read_track(reader, sequence, one->track)) ||
        (one->event.ptr && !pf_read_event(reader, &event)))
        note_malformed(reader);
}

static void postpone(pf_reader *reader, hl_str message)
{
    const uint64_t header[] = {reader->offset, message.len};
    hl_buf_reserve_table(&reader->postponed, sizeof header + message.len);
    hl_buf_add(&reader->postponed, HL_BYTES_OF(header));
    hl_buf_add(&reader->postponed, message);
}

/* The first packet has already done its part for its sequence. */
static void catch_up(pf_reader *reader)
{
    hl_str rest = hl_buf_str(&reader->postponed);
    for (bool first = true; rest.len; first = false) {
        uint64_t header[2];
        memcpy(header, rest.ptr, sizeof header);
        reader->offset = header[0];
        packet one = {0};
        scan_packet(hl_str_slice(rest, sizeof header, sizeof header + header[1]), &one);
        rest = hl_str_from(rest, sizeof header + header[1]);
        pf_sequence *sequence = sequence_of(reader, &one);
        if (!first)
            update_sequence(reader, sequence, &one);
        use_content(reader, sequence, clock_of(reader, sequence, &one), &one);
    }
    hl_buf_free(&reader->postponed);
}

static void use_packet(pf_reader *reader, hl_str message, const packet *one)
{
    pf_sequence *sequence = sequence_of(reader, one);
    if (reader->postponed.len) {
        read_clocks(reader, sequence, one, true);
        postpone(reader, message);
        return;
    }
    update_sequence(reader, sequence, one);
    uint32_t clock = clock_of(reader, sequence, one);
    if (one->event.ptr && clock != HL_NONE && reader->clocks.all.at[clock].distance == HL_NONE)
        postpone(reader, message);
    else
        use_content(reader, sequence, clock, one);
}

static void read_packet(pf_reader *reader, hl_str message)
{
    packet one = {0};
    if (scan_packet(message, &one))
        use_packet(reader, message, &one);
    else
        note_malformed(reader);
}

/* False if the state of its sequence or its clock calls for more, and nothing was done. */
static inline bool use_plain_event(pf_reader *reader, const pf_decoded *one)
{
    if (!reader->sequences.len || reader->postponed.len)
        return false;
    reader->machine = reader->home_machine;
    pf_sequence *sequence = pf_sequence_of(reader, one->sequence);
    uint32_t clock =
        pf_clock_named(&reader->clocks, sequence, one->clock ? one->clock : sequence->clock);
    if ((one->needs_state && !sequence->has_state) || clock == HL_NONE ||
        reader->clocks.all.at[clock].distance == HL_NONE)
        return false;
    sequence->has_packets = true;
    static const pf_event empty; /* Copying is quicker than the instruction that would clear it. */
    pf_event event = empty;
    event.message = (hl_str){one->message.ptr + one->event_at, one->event_size};
    event.sequence = sequence;
    event.clock = clock;
    event.has_time = pf_read_time(&reader->clocks, clock, one->time, &event.reading);
    if (!pf_read_plain_event(reader, &event, one))
        note_malformed(reader);
    return true;
}

static void use_decoded(pf_reader *reader, const pf_decoded *one)
{
    reader->offset = one->offset;
    reader->packets += one->kind <= PF_PACKED;
    if (one->kind == PF_BREAK)
        hl_damage_add(&reader->broken, reader->offset, HL_S(""));
    else if (one->kind == PF_BAD_PACKED)
        hl_damage_add(&reader->malformed, reader->offset,
                      HL_S("compressed packets that are corrupt, nested or over 256 MiB"));
    else if (one->kind == PF_ANY_PACKET ||
             (one->kind == PF_PLAIN_EVENT && !use_plain_event(reader, one)))
        read_packet(reader, one->message);
}

/* After damage that hides where packets start, all the rest goes to `commit`, which reports it. */
static size_t cut_at_packet(const void *reader, hl_str text)
{
    (void)reader;
    hl_proto proto = hl_proto_over(text);
    hl_proto_field field;
    size_t whole = 0;
    while (pf_next_in_file(&proto, &field))
        whole = (size_t)(proto.at - text.ptr);
    return proto.state == HL_PROTO_MALFORMED || field.value > HL_RECORD_LIMIT - 16 ? text.len
                                                                                   : whole;
}

typedef struct {
    pf_reader *reader;
    pf_decoder decoder;
} pf_worker;

static void *worker_new(void *reader)
{
    pf_worker *worker = HL_NEW(pf_worker, 1);
    worker->reader = reader;
    return worker;
}

static void worker_free(void *context)
{
    pf_decoder_free(&((pf_worker *)context)->decoder);
    free(context);
}

static void parse(void *context, const hl_block *block)
{
    pf_decoder *decoder = &((pf_worker *)context)->decoder;
    pf_decoder_start(decoder, block);
    pf_decode_more(decoder);
}

static bool commit(void *context, const hl_block *block, hl_error *err)
{
    (void)err;
    pf_reader *reader = ((pf_worker *)context)->reader;
    pf_decoder *decoder = &((pf_worker *)context)->decoder;
    reader->bytes = block->offset + block->text.len;
    for (bool more = !reader->broken.count; more; more = pf_decode_more(decoder))
        for (size_t i = 0; i < decoder->packets.len; i++)
            use_decoded(reader, &decoder->packets.at[i]);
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
    if (reader->clocks.are_mixed)
        hl_notify(observer, HL_NOTICE_DAMAGE,
                  "%s: its events use clocks that no snapshot relates; their times are as written",
                  file);
    pf_report_unread(&reader->unread, file, observer);
    if (reader->typed_args && (reader->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)))
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: left out %" PRIu64
                  " arguments that are messages of their own; only debug annotations are read",
                  file, reader->typed_args);
}

static bool has_spans(const pf_reader *reader)
{
    return reader->events || reader->system.ftrace.spans || reader->system.timeline.len;
}

/* A file that only describes tracks is an empty trace, unless there is more to it. */
static bool is_usable(pf_reader *reader)
{
    return has_spans(reader) || reader->system.ftrace.events.len || reader->system.samples.len ||
           (reader->tracks.len && !pf_list_unread(&reader->unread, &reader->text) &&
            !reader->broken.count && !reader->malformed.count && !reader->orphaned.count);
}

static bool refuse(pf_reader *reader, hl_error *err)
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
    hl_buf *list = &reader->text;
    list->len = 0;
    if (!pf_list_unread(&reader->unread, list) && reader->system.ftrace.unread)
        hl_buf_add_text(list, "ftrace events that are neither atrace's nor scheduling");
    if (list->len)
        return hl_fail(err, HL_ERR_INPUT,
                       "it has no track events, and hotlap cannot read what it holds: %s; open it "
                       "at ui.perfetto.dev, or record with the track_event data source",
                       hl_buf_cstr(list));
    return hl_fail(err, HL_ERR_INPUT,
                   "it has no track events; record with the track_event data source");
}

static void free_reader(pf_reader *reader)
{
    for (size_t i = 0; i < reader->sequences.len; i++)
        hl_buf_free(&reader->sequences.at[i].defaults);
    pf_clocks_free(&reader->clocks);
    for (size_t i = 0; i < reader->tracks.len; i++)
        free(reader->tracks.at[i].events.at);
    void *arrays[] = {
        reader->sequences.at,      reader->tracks.at,           reader->labels.at,
        reader->links.at,          reader->end_links.at,        reader->async.at,
        reader->nesting.at,        reader->system.timeline.at,  reader->system.samples.at,
        reader->system.symbols.at, reader->system.followers.at, reader->system.last_counts.at};
    for (size_t i = 0; i < HL_COUNT(arrays); i++)
        free(arrays[i]);
    hl_map *maps[] = {&reader->sequence_ids,        &reader->interned,
                      &reader->track_ids,           &reader->process_tracks,
                      &reader->label_ids,           &reader->interned_labels,
                      &reader->system.open_entries, &reader->system.last_count_indexes};
    for (size_t i = 0; i < HL_COUNT(maps); i++)
        hl_map_free(maps[i]);
    hl_buf *buffers[] = {&reader->args,         &reader->note,      &reader->text,
                         &reader->counter_args, &reader->postponed, &reader->v8_events};
    for (size_t i = 0; i < HL_COUNT(buffers); i++)
        hl_buf_free(buffers[i]);
    hl_span_store_free(reader->store);
    hl_json_scratch_free(&reader->scratch);
    hl_ftrace_free(&reader->system.ftrace);
    hl_strings_free(&reader->system.kept);
}

/* A file with spans is mainly a trace, and one with only scheduling beside its samples a profile.
 */
static bool read_stack_samples(pf_reader *reader, const char *file, const hl_read_request *request,
                               hl_capture *out, hl_error *err)
{
    bool takes_both = request->needs.preferred == HL_KIND_STACKS;
    if (!reader->system.samples.len || request->kind == HL_KIND_TRACE ||
        (request->needs.models == HL_KIND_TRACE && reader->system.ftrace.events.len))
        return true;
    if (request->kind == HL_KIND_ANY && has_spans(reader) && !takes_both) {
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s: showing its spans; --kind profile shows its stack samples", file);
        return true;
    }
    bool ok = pf_make_profile(reader, file, request, out, err);
    if (!has_spans(reader) && !reader->system.ftrace.events.len) {
        hl_trace_free(out->trace);
        out->trace = NULL;
    }
    return ok;
}

static bool read_samples(pf_reader *reader, const char *file, const hl_read_request *request,
                         hl_capture *out, hl_error *err)
{
    if (reader->v8_event_count)
        hl_v8_mention_samples(file, request);
    if (reader->v8_events.len == 0)
        return read_stack_samples(reader, file, request, out, err);
    /* V8's times are monotonic, so the one that --time counts from must be too. */
    hl_fixed origin =
        reader->trace->start + pf_monotonic_lead(&reader->clocks, reader->trace->start);
    if (pf_is_time(origin))
        hl_trace_set_origin(reader->trace, (int64_t)origin);
    return hl_v8_read_events(hl_buf_str(&reader->v8_events), file, request, out, err);
}

static bool read_perfetto(hl_source *source, const hl_read_request *request, hl_capture *out,
                          hl_error *err)
{
    static const hl_block_steps steps = {cut_at_packet, worker_new, worker_free, parse, commit};
    const char *file = hl_source_name(source);
    pf_reader reader = {hl_trace_open_input(&out->trace, file), hl_trace_parts_needed(request)};
    reader.store = hl_store_for_sieve(request);
    reader.system.ftrace = (hl_ftrace){reader.trace, reader.needs};
    pf_clocks_init(&reader.clocks);
    reader.first_mark = reader.trace->marks.len;
    reader.malformed.in_bytes = reader.orphaned.in_bytes = true;
    bool ok = hl_blocks_read(source, &steps, &reader, &request->tuning, request->observer, err);
    if (ok)
        catch_up(&reader);
    ok = ok && (is_usable(&reader) || refuse(&reader, err));
    uint64_t end = reader.broken.count ? reader.broken.first_line : reader.bytes;
    ok = ok && hl_damage_check_rest(end, reader.bytes - end, hl_format_perfetto.name, request, err);
    ok = ok && pf_finish(&reader, request->tuning.threads, err);
    if (ok) {
        pf_finish_ftrace(&reader, out, file, request->observer);
        pf_finish_timeline(&reader);
        report(&reader, file, request->observer);
        out->damaged += reader.broken.count + reader.malformed.count + reader.orphaned.count;
        out->stranded = reader.orphaned.count;
        out->usable = reader.packets - HL_MIN(reader.malformed.count, reader.packets - 1);
    }
    ok = ok && read_samples(&reader, file, request, out, err);
    ok = ok && (!reader.store || !out->trace || hl_sift(reader.store, out->trace, request, err));
    free_reader(&reader);
    return ok;
}

/* It starts with a CPU's number, and then has an event or compact scheduling. */
static bool is_ftrace_bundle(const hl_proto_field *field)
{
    hl_str bytes = field->bytes;
    return field->tag == HL_PF_PACKET_FTRACE && bytes.len > 2 && bytes.ptr[0] == HL_VARINT_TAG(1) &&
           (bytes.ptr[2] == HL_BYTES_TAG(2) || bytes.ptr[2] == HL_BYTES_TAG(4));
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
                    field.tag == HL_PF_PACKET_ZLIB || field.tag == HL_PF_PACKET_ZSTD ||
                    is_ftrace_bundle(&field);
    }
    return proto.state == HL_PROTO_SOUND || (!whole && proto.state == HL_PROTO_CUT_SHORT);
}

/* A packet's tag is a newline, and text can be a valid message by chance. So there must also be a
 * byte that text does not have, as in every event's type and every descriptor's tag. */
static bool detect_perfetto(hl_str head)
{
    enum { ENOUGH_PACKETS = 32 };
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
            return !hl_other_format_of(head, &hl_format_perfetto);
    }
    return false;
}

const hl_format hl_format_perfetto = {"perfetto", detect_perfetto, read_perfetto,
                                      .ignores_lines = true};
