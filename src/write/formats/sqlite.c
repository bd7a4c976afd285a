#include "write/formats/sqlite.h"

#include "io/source.h"
#include "io/temp.h"

static bool build(const char *path, hl_database_filler *fill, void *context, hl_error *err)
{
    sqlite3 *handle;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    bool ok = (sqlite3_open_v2(path, &handle, flags, NULL) == SQLITE_OK && fill(context, handle)) ||
              hl_fail(err, HL_ERR_SYSTEM, "cannot build the database in %s (TMPDIR moves it): %s",
                      path, sqlite3_errmsg(handle));
    sqlite3_close(handle);
    return ok;
}

static bool copy(const char *path, hl_sink *sink, hl_error *err)
{
    enum { PIECE = 1 << 20 };
    HL_AUTO(hl_source) *source = NULL;
    if (!hl_source_open(path, &source, err))
        return false;
    hl_buf *out = hl_sink_buf(sink);
    bool ok = true;
    for (size_t got = PIECE; ok && got == PIECE && hl_sink_drain(sink);) {
        ok = hl_source_read(source, hl_buf_reserve(out, PIECE), PIECE, &got, err);
        out->len += ok ? got : 0;
    }
    return ok;
}

bool hl_write_sqlite(hl_database_filler *fill, void *context, hl_sink *sink, hl_error *err)
{
    HL_AUTO(hl_temp) *folder = NULL;
    if (!hl_temp_folder(&folder, err))
        return false;
    HL_AUTO(hl_buf) path = {0};
    hl_buf_printf(&path, "%s/export.sqlite", hl_temp_path(folder));
    return build(path.ptr, fill, context, err) && copy(path.ptr, sink, err);
}
