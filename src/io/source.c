#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/sink.h"
#include "io/stream.h"
#include "io/temp.h"

enum { MOST_PACKINGS = 3, LINE_END_SAMPLE = 64 * 1024 };

typedef struct {
    hl_stream stream;
    int fd;
    uint64_t position, size;
} file_stream;

struct hl_source {
    hl_str peeked;
    const char *path;
    file_stream *file;
    hl_stream *top;
    hl_temp *copy_folder;
    hl_buf copy_path;
};

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool file_fill(hl_stream *stream, char *into, size_t room, size_t *got, hl_error *err)
{
    file_stream *file = (file_stream *)stream;
    ssize_t count;
    do
        count = read(file->fd, into, HL_MIN(room, (size_t)1 << 30));
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return hl_fail_errno(err, "cannot read it");
    *got = (size_t)count;
    file->position += *got;
    if (count == 0 && file->position < file->size) {
        stream->damage = "the file shrank while it was being read";
        stream->cut_short = true;
    }
    return true;
}

static void file_release(hl_stream *stream)
{
    close(((file_stream *)stream)->fd);
}

static bool open_file(hl_source *source, hl_error *err)
{
    int fd = is_stdin(source->path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(source->path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    if (fd < 0)
        return hl_fail_errno(err, "cannot open it");
    source->file = HL_NEW(file_stream, 1);
    *source->file = (file_stream){{.fill = file_fill, .release = file_release}, .fd = fd};
    source->top = &source->file->stream;
    if (fstat(fd, &info) != 0)
        return hl_fail_errno(err, "cannot open it");
    if (S_ISDIR(info.st_mode))
        return hl_fail(err, HL_ERR_INPUT, "this is a folder; name the files in it");
    /* Files under /sys claim a page whatever they hold, but take up no blocks. */
    if (S_ISREG(info.st_mode) && info.st_blocks && lseek(fd, 0, SEEK_CUR) == 0)
        source->file->size = (uint64_t)info.st_size;
#ifdef F_SETPIPE_SZ
    if (S_ISFIFO(info.st_mode))
        fcntl(fd, F_SETPIPE_SZ, 1 << 20); /* Lets the writer run ahead while a block is parsed. */
#endif
    return true;
}

static bool is_zstd(hl_str head)
{
    bool skippable_frame = head.len >= 4 && (head.ptr[0] & 0xf0) == 0x50 &&
                           hl_str_starts(hl_str_from(head, 1), HL_S("\x2a\x4d\x18"));
    return skippable_frame || hl_str_starts(head, HL_S("\x28\xb5\x2f\xfd"));
}

static bool add_unpacking(hl_source *source, hl_error *err)
{
    for (int packings = 0; packings <= MOST_PACKINGS; packings++) {
        hl_str head;
        if (!hl_stream_peek(source->top, 4, &head, err))
            return false;
        if (hl_str_starts(head, HL_S("\x1f\x8b")))
            source->top = hl_stream_gunzip(source->top);
        else if (is_zstd(head))
            source->top = hl_stream_unzstd(source->top);
        else
            return true;
    }
    return hl_fail(err, HL_ERR_INPUT, "it is compressed more than %d times over; unpack it first",
                   MOST_PACKINGS);
}

/* Whether this is text in which most lines end in CR alone. A progress bar has a few. */
static bool has_cr_lines(hl_str head)
{
    hl_str sample = hl_str_slice(head, 0, HL_MIN(head.len, LINE_END_SAMPLE));
    if (hl_str_find_byte(sample, '\r') == HL_NOWHERE)
        return false;
    size_t lone_crs = 0;
    size_t lfs = 0;
    for (size_t i = 0; i < sample.len; i++) {
        char c = sample.ptr[i];
        if ((unsigned char)c < '\t')
            return false;
        lfs += c == '\n';
        lone_crs += c == '\r' && (i + 1 == sample.len || sample.ptr[i + 1] != '\n');
    }
    return lone_crs > 2 * lfs;
}

static bool add_transcoding(hl_source *source, hl_error *err)
{
    hl_str head;
    if (!hl_stream_peek(source->top, 2, &head, err))
        return false;
    const char *encoding = hl_str_starts(head, HL_S("\xff\xfe"))   ? "UTF-16LE"
                           : hl_str_starts(head, HL_S("\xfe\xff")) ? "UTF-16BE"
                                                                   : NULL;
    if (encoding && !hl_stream_add_utf16(&source->top, encoding, err))
        return false;
    if (!hl_stream_peek(source->top, LINE_END_SAMPLE, &head, err))
        return false;
    while (hl_str_take(&head, HL_S("\xef\xbb\xbf")))
        hl_stream_skip(source->top, 3);
    if (has_cr_lines(head))
        source->top = hl_stream_cr_to_lf(source->top);
    return true;
}

bool hl_starts_as_text(hl_str head)
{
    hl_str line = hl_str_before(hl_str_trim_start(head), HL_S("\n"));
    return hl_str_find_byte(line, '\0') == HL_NOWHERE;
}

bool hl_source_open(const char *path, hl_source **out, hl_error *err)
{
    hl_source *source = HL_NEW(hl_source, 1);
    source->path = path;
    if (!open_file(source, err) || !add_unpacking(source, err) || !add_transcoding(source, err)) {
        hl_source_close(source);
        return false;
    }
    *out = source;
    return true;
}

void hl_source_close(hl_source *source)
{
    if (!source)
        return;
    hl_stream_free(source->top);
    hl_temp_remove(source->copy_folder);
    hl_buf_free(&source->copy_path);
    free(source);
}

const char *hl_source_name_of(const char *path)
{
    return is_stdin(path) ? "standard input" : path;
}

const char *hl_source_name(const hl_source *source)
{
    return hl_source_name_of(source->path);
}

bool hl_source_peek(hl_source *source, size_t want, hl_str *out, hl_error *err)
{
    if (!hl_stream_peek(source->top, want, out, err))
        return false;
    out->len = HL_MIN(out->len, want);
    source->peeked = *out;
    return true;
}

hl_str hl_source_peeked(const hl_source *source)
{
    return source->peeked;
}

bool hl_source_peek_all(hl_source *source, hl_str *out, hl_error *err)
{
    size_t limit = 0;
    for (size_t want = HL_STREAM_CHUNK;; want = out->len + out->len / 4) {
        if (!hl_stream_peek(source->top, want, out, err))
            return false;
        if (out->len < want)
            return true;
        if (!limit)
            limit = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
        if (out->len > limit)
            return hl_fail(err, HL_ERR_INPUT,
                           "it unpacks to more than %zu MiB, half of this machine's memory, and "
                           "its format must be read whole",
                           limit >> 20);
    }
}

void hl_source_skip(hl_source *source, size_t count)
{
    hl_stream_skip(source->top, count);
}

bool hl_source_read(hl_source *source, char *into, size_t want, size_t *got, hl_error *err)
{
    return hl_stream_read(source->top, into, want, got, err);
}

bool hl_source_skip_rest(hl_source *source, uint64_t *count, hl_error *err)
{
    hl_str piece;
    for (*count = 0; hl_stream_peek(source->top, HL_STREAM_CHUNK, &piece, err);
         *count += piece.len) {
        if (piece.len == 0)
            return true;
        hl_stream_skip(source->top, piece.len);
    }
    return false;
}

uint64_t hl_source_position(const hl_source *source)
{
    return source->file->position;
}

uint64_t hl_source_size(const hl_source *source)
{
    return source->file->size;
}

int64_t hl_source_written_s(const hl_source *source)
{
    struct stat info;
    return fstat(source->file->fd, &info) == 0 && S_ISREG(info.st_mode) ? info.st_mtime : 0;
}

const char *hl_source_damage(const hl_source *source)
{
    const char *deepest = NULL;
    for (const hl_stream *stream = source->top; stream; stream = stream->below)
        if (stream->damage)
            deepest = stream->damage;
    return deepest;
}

bool hl_source_cut_short(const hl_source *source)
{
    for (const hl_stream *stream = source->top; stream; stream = stream->below)
        if (stream->cut_short)
            return true;
    return false;
}

void hl_source_expect_more(hl_source *source)
{
    source->file->stream.cut_short = true;
}

static bool copy_to(hl_source *source, const char *path, hl_error *err)
{
    hl_sink *sink;
    if (!hl_sink_open(path, &sink, err))
        return false;
    hl_str chunk;
    do {
        if (!hl_stream_peek(source->top, 1, &chunk, err)) {
            hl_sink_abandon(sink);
            return false;
        }
        hl_buf_add(hl_sink_buf(sink), chunk);
        hl_stream_skip(source->top, chunk.len);
    } while (chunk.len && hl_sink_drain(sink));
    return hl_sink_finish(sink, err);
}

bool hl_source_as_file(hl_source *source, const char *copy_name, const char **path, hl_error *err)
{
    if (source->top == &source->file->stream && source->file->size && !is_stdin(source->path)) {
        *path = source->path;
        return true;
    }
    if (!hl_temp_folder(&source->copy_folder, err))
        return false;
    hl_buf_printf(&source->copy_path, "%s/%s", hl_temp_path(source->copy_folder), copy_name);
    *path = hl_buf_cstr(&source->copy_path);
    return copy_to(source, *path, err);
}
