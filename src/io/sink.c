#include "io/sink.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "io/files.h"
#include "io/gzip.h"
#include "io/output_file.h"

enum { DRAIN_AT = 256 * 1024, HAND_OVER_AT = 3 * DRAIN_AT };

struct hl_sink {
    hl_buf pending, packed;
    const char *name;
    hl_output_file *file; /* Null for a sink in memory. */
    int failure;          /* The errno of the first failed write. */
    bool durable;
    hl_deflater *gzip;
    ZSTD_CCtx *zstd;

    /* While `packing`, `packer` owns `handed_over`, `packed`, `failure` and the compressor. */
    bool packing;
    pthread_t packer;
    hl_buf handed_over;
};

bool hl_path_is_stdout(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

hl_str hl_path_unpacked(const char *path)
{
    hl_str name = hl_str_of(path);
    if (!hl_str_take_end(&name, HL_S(".gz")))
        hl_str_take_end(&name, HL_S(".zst"));
    return name;
}

bool hl_path_replaces(const char *output, const char *input)
{
    struct stat out;
    struct stat in;
    if (hl_path_is_stdout(output) || stat(output, &out) != 0 || !S_ISREG(out.st_mode))
        return false;
    int status = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(input, &in);
    return status == 0 && hl_is_same_file(&in, &out);
}

bool hl_check_spares_input(const char *output, const char *input, hl_error *err)
{
    return !hl_path_replaces(output, input) ||
           hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is an input; choose another name",
                   output);
}

bool hl_sink_open(const char *path, hl_sink **out, hl_error *err)
{
    hl_sink *sink = HL_NEW(hl_sink, 1);
    sink->name = hl_path_is_stdout(path) ? "standard output" : path;
    sink->file = hl_output_file_open(hl_path_is_stdout(path) ? NULL : path);
    if (!sink->file) {
        hl_error_set_errno(err, "cannot write %s", sink->name);
        hl_sink_abandon(sink);
        return false;
    }
    if (hl_str_ends(hl_str_of(path), HL_S(".gz"))) {
        sink->gzip = hl_deflater_new();
    } else if (hl_str_ends(hl_str_of(path), HL_S(".zst"))) {
        sink->zstd = ZSTD_createCCtx();
        if (!sink->zstd)
            hl_mem_exhausted();
        ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_checksumFlag, 1);
    }
    *out = sink;
    return true;
}

hl_sink *hl_sink_in_memory(void)
{
    return HL_NEW(hl_sink, 1);
}

void hl_sink_gzip(hl_sink *sink, const char *plain_ending)
{
    if (!sink->gzip && !sink->zstd && !hl_str_ends(hl_str_of(sink->name), hl_str_of(plain_ending)))
        sink->gzip = hl_deflater_new();
}

void hl_sink_make_durable(hl_sink *sink)
{
    sink->durable = true;
}

void hl_sink_keep_earlier(hl_sink *sink, const hl_observer *observer)
{
    hl_output_file_keep_earlier(sink->file, observer);
}

hl_buf *hl_sink_buf(hl_sink *sink)
{
    return &sink->pending;
}

static void write_all(hl_sink *sink, hl_str bytes)
{
    if (!sink->failure && !hl_output_file_write(sink->file, bytes))
        sink->failure = errno;
}

static void pack_zstd(hl_sink *sink, hl_str bytes, bool last)
{
    ZSTD_inBuffer in = {bytes.ptr, bytes.len, 0};
    size_t left;
    do {
        size_t room = ZSTD_CStreamOutSize();
        ZSTD_outBuffer out = {hl_buf_reserve(&sink->packed, room), room, 0};
        left = ZSTD_compressStream2(sink->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            hl_mem_exhausted();
        sink->packed.len += out.pos;
    } while (in.pos < in.size || (last && left));
}

static void flush(hl_sink *sink, hl_buf *bytes, bool last)
{
    hl_str rest = hl_buf_str(bytes);
    bytes->len = 0;
    if (!sink->gzip && !sink->zstd) {
        write_all(sink, rest);
        return;
    }
    do {
        hl_str piece = hl_str_slice(rest, 0, HL_MIN(rest.len, 4 * DRAIN_AT));
        rest = hl_str_from(rest, piece.len);
        sink->packed.len = 0;
        if (sink->gzip)
            hl_deflate(sink->gzip, piece, last && !rest.len, &sink->packed);
        else
            pack_zstd(sink, piece, last && !rest.len);
        write_all(sink, hl_buf_str(&sink->packed));
    } while (rest.len);
}

static void *pack(void *context)
{
    hl_sink *sink = context;
    flush(sink, &sink->handed_over, false);
    return NULL;
}

static void wait_for_packer(hl_sink *sink)
{
    if (sink->packing)
        pthread_join(sink->packer, NULL);
    sink->packing = false;
}

/* Compresses on another thread while the writer fills the next buffer. */
static void hand_over(hl_sink *sink)
{
    wait_for_packer(sink);
    hl_buf empty = sink->handed_over;
    sink->handed_over = sink->pending;
    sink->pending = empty;
    sink->packing = !sink->failure && pthread_create(&sink->packer, NULL, pack, sink) == 0;
    if (!sink->packing)
        pack(sink);
}

bool hl_sink_drain(hl_sink *sink)
{
    bool compressed = sink->gzip || sink->zstd;
    if (compressed && sink->pending.len >= HAND_OVER_AT)
        hand_over(sink);
    else if (!compressed && sink->file && sink->pending.len >= DRAIN_AT)
        flush(sink, &sink->pending, false);
    return sink->packing || !sink->failure;
}

bool hl_sink_write(hl_sink *sink, hl_str bytes)
{
    if (sink->gzip || sink->zstd || !sink->file || bytes.len < DRAIN_AT / 4) {
        hl_buf_add(&sink->pending, bytes);
    } else {
        flush(sink, &sink->pending, false);
        write_all(sink, bytes);
    }
    return hl_sink_drain(sink);
}

bool hl_sink_finish(hl_sink *sink, hl_error *err)
{
    wait_for_packer(sink);
    flush(sink, &sink->pending, true);
    if (!sink->failure && !hl_output_file_commit(sink->file, sink->durable))
        sink->failure = errno;
    errno = sink->failure;
    bool ok = !sink->failure || hl_fail_errno(err, "cannot write %s", sink->name);
    hl_sink_abandon(sink);
    return ok;
}

bool hl_sink_end(hl_sink **sink, bool ok, hl_error *err)
{
    if (*sink && ok)
        ok = hl_sink_finish(*sink, err);
    else if (*sink)
        hl_sink_abandon(*sink);
    *sink = NULL;
    return ok;
}

void hl_sink_abandon(hl_sink *sink)
{
    wait_for_packer(sink);
    hl_output_file_close(sink->file);
    hl_deflater_free(sink->gzip);
    ZSTD_freeCCtx(sink->zstd);
    hl_buf_free(&sink->pending);
    hl_buf_free(&sink->handed_over);
    hl_buf_free(&sink->packed);
    free(sink);
}
