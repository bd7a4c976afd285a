/* perf.data, as a file or a pipe: cuts it into records, and unpacks those that are compressed. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/perf/header.h"
#include "read/stacks/perf/traits.h"
#include "read/stacks/perf/warnings.h"

enum { PIPE_HEADER_SIZE = 16, UNPACKED_STEP = 256 * 1024 };

/* Bytes on their way to becoming records. */
typedef struct {
    hl_buf bytes;
    uint64_t to_skip; /* Some records are followed by data that their size leaves out. */
} record_stream;

typedef struct {
    hl_perf_replay replay;
    const hl_read_request *request;
    hl_source *source;
    int fd;        /* Of the file form; -1 for a pipe. */
    uint64_t left; /* Of its records. */

    record_stream outer, unpacked;
    ZSTD_DCtx *unpacker;
    uint64_t offset;         /* Of the outer record at hand. */
    bool lost_track;         /* No further record can be found. */
    uint64_t records, bytes; /* That have been read, whether sound or not. */
    bool has_counts;         /* Of `perf stat record`. */
    hl_damage damage;
} perf_reader;

static void note_damage(perf_reader *reader, const char *what)
{
    hl_damage_add(&reader->damage, reader->offset, hl_str_of(what));
}

/* The next whole record of the stream's bytes from `*at` on; empty if there is none yet. */
static hl_str next_record(perf_reader *reader, record_stream *stream, size_t *at)
{
    size_t skipped = HL_MIN(stream->to_skip, stream->bytes.len - *at);
    stream->to_skip -= skipped;
    *at += skipped;
    hl_str rest = hl_str_from(hl_buf_str(&stream->bytes), *at);
    if (reader->lost_track || rest.len < HL_PERF_HEADER_SIZE)
        return (hl_str){0};
    hl_perf_record_header header = hl_perf_header_at(rest.ptr);
    if (header.size < HL_PERF_HEADER_SIZE) {
        note_damage(reader, "a record of no length, after which nothing can be read");
        reader->lost_track = true;
    }
    if (reader->lost_track || header.size > rest.len)
        return (hl_str){0};
    hl_cursor body = {hl_str_slice(rest, HL_PERF_HEADER_SIZE, header.size)};
    if (header.type == HL_PERF_TRACING_DATA)
        stream->to_skip = hl_cursor_u32(&body);
    if (header.type == HL_PERF_AUXTRACE)
        stream->to_skip = hl_cursor_u64(&body);
    *at += header.size;
    return hl_str_slice(rest, 0, header.size);
}

static void drop_used(record_stream *stream, size_t used)
{
    stream->bytes.len -= used;
    if (used)
        memmove(stream->bytes.ptr, stream->bytes.ptr + used, stream->bytes.len);
}

static void take_record(perf_reader *reader, hl_str record)
{
    enum { NEVER_A_TYPE = 256 };
    uint32_t type = hl_perf_header_at(record.ptr).type;
    reader->records++;
    reader->replay.has_hardware_trace |= type == HL_PERF_AUXTRACE;
    reader->replay.unknown_records += type > HL_PERF_LAST_OF_PERF && type < NEVER_A_TYPE;
    reader->has_counts |= type == HL_PERF_STAT;
    if (type == 0 || type >= NEVER_A_TYPE)
        note_damage(reader, "a record of no known type");
    else if (type < HL_PERF_ATTRIBUTES || type == HL_PERF_END_OF_ROUND
                 ? !hl_perf_replay_add(&reader->replay, record)
                 : !hl_perf_read_header_record(&reader->replay, record))
        note_damage(reader, "a record that lacks fields, or is of an unknown event");
}

/* All compressed records together are one zstd stream, cut without regard to what is in it. */
static void unpack(perf_reader *reader, hl_str record)
{
    hl_cursor body = {hl_str_from(record, HL_PERF_HEADER_SIZE)};
    hl_str packed = body.rest;
    if (hl_perf_header_at(record.ptr).type == HL_PERF_COMPRESSED2)
        packed = hl_cursor_items(&body, hl_cursor_u64(&body), 1);
    if (!reader->unpacker && !(reader->unpacker = ZSTD_createDCtx()))
        hl_mem_exhausted();
    record_stream *stream = &reader->unpacked;
    ZSTD_inBuffer in = {packed.ptr, packed.len, 0};
    for (bool more = true; more && !reader->lost_track;) {
        ZSTD_outBuffer out = {hl_buf_reserve(&stream->bytes, UNPACKED_STEP), UNPACKED_STEP, 0};
        if (body.overrun || ZSTD_isError(ZSTD_decompressStream(reader->unpacker, &out, &in))) {
            note_damage(reader, "corrupt zstd data, after which nothing can be read");
            reader->lost_track = true;
        }
        stream->bytes.len += out.pos;
        size_t at = 0;
        for (hl_str inner; (inner = next_record(reader, stream, &at)).len;)
            take_record(reader, inner);
        drop_used(stream, at);
        more = in.pos < in.size || out.pos == out.size;
    }
}

static bool read_more(perf_reader *reader, size_t *got, hl_error *err)
{
    size_t want = reader->request->tuning.block_size;
    char *into = hl_buf_reserve(&reader->outer.bytes, want);
    if (reader->fd < 0) {
        hl_progress(reader->request->observer, "reading", hl_source_position(reader->source),
                    hl_source_size(reader->source));
        return hl_source_read(reader->source, into, want, got, err);
    }
    hl_progress(reader->request->observer, "reading", reader->offset,
                reader->offset + reader->left);
    ssize_t count = read(reader->fd, into, HL_MIN(want, reader->left));
    if (count < 0)
        return hl_fail_errno(err, "cannot read it");
    *got = (size_t)count;
    reader->left -= *got;
    return true;
}

static bool read_records(perf_reader *reader, hl_error *err)
{
    record_stream *stream = &reader->outer;
    reader->bytes = reader->offset;
    for (size_t got = 1; got;) {
        if (!read_more(reader, &got, err))
            return false;
        reader->bytes += got;
        if (reader->lost_track)
            continue;
        stream->bytes.len += got;
        uint64_t start = reader->offset;
        size_t at = 0;
        for (hl_str record; (record = next_record(reader, stream, &at)).len;) {
            uint32_t type = hl_perf_header_at(record.ptr).type;
            if (type == HL_PERF_COMPRESSED || type == HL_PERF_COMPRESSED2)
                unpack(reader, record);
            else
                take_record(reader, record);
            reader->offset = start + at;
        }
        reader->offset = start + at;
        drop_used(stream, at);
    }
    if (!reader->lost_track &&
        (stream->bytes.len || stream->to_skip || reader->unpacked.bytes.len || reader->left))
        note_damage(reader, "a record that is cut off");
    return true;
}

static bool read_file_form(perf_reader *reader, hl_error *err)
{
    const char *path;
    struct stat status;
    hl_perf_data_section data;
    if (!hl_source_as_file(reader->source, "perf.data", &path, err))
        return false;
    reader->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return hl_fail_errno(err, "cannot open it");
    reader->replay.code.origin.owner = status.st_uid;
    if (!hl_perf_read_header(&reader->replay, reader->fd, (uint64_t)status.st_size, &data, err))
        return false;
    if (lseek(reader->fd, (off_t)data.offset, SEEK_SET) < 0)
        return hl_fail_errno(err, "cannot read it");
    reader->offset = data.offset;
    reader->left = data.size;
    if (!read_records(reader, err))
        return false;
    if (data.is_unfinished && reader->damage.count == 0 && reader->replay.samples + data.size)
        note_damage(reader, "the file ends early; was perf killed, or is it running?");
    return true;
}

static void warn(const perf_reader *reader, hl_capture *out)
{
    const hl_perf_replay *replay = &reader->replay;
    const hl_observer *observer = reader->request->observer;
    const char *name = replay->code.origin.name;
    out->damaged = reader->damage.count;
    out->usable = reader->records - HL_MIN(reader->damage.count, reader->records - 1);
    hl_damage_report(&reader->damage, name, "damaged records", observer);
    hl_report_lost_events(out, HL_MAX(replay->lost_records, replay->lost_samples), name, "perf",
                          HL_PERF_LOSS_CURE, HL_NOTICE_DAMAGE, observer);
    hl_perf_warn_of_sampling(replay);
    hl_perf_warn_of_unread(replay);
    hl_perf_warn_of_undated(reader->request, name, replay->undated_waits);
}

static bool finish(perf_reader *reader, hl_capture *out, hl_error *err)
{
    hl_perf_replay *replay = &reader->replay;
    hl_perf_replay_flush(replay, 0);
    if (replay->samples == 0 && reader->damage.count)
        return hl_fail(err, HL_ERR_INPUT, "it has no sample, and at byte %" PRIu64 ": %s",
                       reader->damage.first_line, reader->damage.excerpt);
    if (replay->samples == 0 && reader->has_counts)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds the counts of `perf stat record`, and no samples; `perf stat "
                       "report` prints them");
    if (replay->samples == 0 && replay->has_hardware_trace)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds a hardware trace, and no samples; use `perf script "
                       "--itrace=i100usg -i FILE | hotlap show`");
    if (replay->samples == 0)
        return hl_damage_refuse(&reader->damage, "sample", err);
    if (reader->request->time.given && !(replay->events.list.at->fields & HL_SAMPLE_TIME))
        return hl_fail(err, HL_ERR_INPUT,
                       "its samples have no times, so --time cannot apply; record with `perf "
                       "record -T`");
    if (reader->lost_track && !hl_damage_check_rest(reader->offset, reader->bytes - reader->offset,
                                                    hl_format_perf_data.name, reader->request, err))
        return false;
    warn(reader, out);
    return hl_perf_replay_finish(replay, err);
}

static bool detect(hl_str head)
{
    return hl_str_starts(head, HL_S("PERFILE2")) || hl_str_starts(head, HL_S("2ELIFREP"));
}

static bool read_perf_data(hl_source *source, const hl_read_request *request, hl_capture *out,
                           hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    if (hl_str_starts(head, HL_S("2ELIFREP")))
        return hl_fail(err, HL_ERR_INPUT,
                       "it is from a big-endian machine; use `perf script -i FILE | hotlap show`");
    if (!detect(head))
        return hl_fail(err, HL_ERR_INPUT, "it does not start as perf.data does; check --from");
    bool is_pipe = head.len >= PIPE_HEADER_SIZE && hl_load_le64(head.ptr + 8) == PIPE_HEADER_SIZE;
    perf_reader reader = {.request = request, source, -1, .damage.in_bytes = true};
    hl_perf_origin origin = {hl_source_name(source), request, HL_THIS_CPU,
                             hl_source_written_s(source)};
    out->profile = hl_profile_new();
    hl_perf_replay_init(&reader.replay, &origin, out->profile);
    reader.outer.to_skip = is_pipe ? PIPE_HEADER_SIZE : 0;
    bool ok = (is_pipe ? read_records(&reader, err) : read_file_form(&reader, err)) &&
              finish(&reader, out, err);
    if (reader.fd >= 0)
        close(reader.fd);
    ZSTD_freeDCtx(reader.unpacker);
    hl_buf_free(&reader.outer.bytes);
    hl_buf_free(&reader.unpacked.bytes);
    hl_perf_replay_free(&reader.replay);
    return ok;
}

static const hl_traits traits = {HL_PERF_TRAITS};

const hl_format hl_format_perf_data = {"perf-data", detect, read_perf_data, .ignores_lines = true,
                                       .traits = &traits};
