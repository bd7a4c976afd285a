#include "read/damage.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/utf8.h"

void hl_damage_add(hl_damage *damage, uint64_t line, hl_str text)
{
    if (damage->count++)
        return;
    damage->first_line = line;
    text = hl_str_trim(text);
    HL_AUTO(hl_buf) printable = {0};
    hl_utf8_add_printable(&printable, hl_str_slice(text, 0, HL_MIN(text.len, 200)));
    hl_str shown = hl_buf_str(&printable);
    for (size_t columns = 60; columns == 60 || shown.len > sizeof damage->excerpt - 4; columns--)
        shown = columns ? hl_utf8_head(shown, columns) : HL_S("");
    snprintf(damage->excerpt, sizeof damage->excerpt, "%.*s%s", HL_STR_ARG(shown),
             shown.len < printable.len ? "..." : "");
}

void hl_damage_add_piece(hl_damage *damage, hl_str text, hl_str piece)
{
    uint64_t line = 1;
    for (const char *at = text.ptr; !damage->count && at < piece.ptr; at++)
        line += *at == '\n';
    hl_damage_add(damage, line, piece);
}

void hl_damage_move(hl_damage *into, hl_damage *block, uint64_t lines_before)
{
    if (into->count == 0) {
        bool in_bytes = into->in_bytes;
        *into = *block;
        into->in_bytes = in_bytes;
        into->first_line += lines_before;
    } else {
        into->count += block->count;
    }
    block->count = 0;
}

void hl_damage_report(const hl_damage *damage, const char *file, const char *what,
                      const hl_observer *observer)
{
    if (damage->count)
        hl_notify(observer, HL_NOTICE_DAMAGE, "%s: %s: %" PRIu64 "%s %s %" PRIu64 ": \"%s\"", file,
                  what, damage->count, damage->count == 1 ? ", at" : ", the first at",
                  damage->in_bytes ? "byte" : "line", damage->first_line, damage->excerpt);
}

bool hl_damage_check_rest(uint64_t place, uint64_t unread, const char *format,
                          const hl_read_request *request, hl_error *err)
{
    enum { RECORD_BYTES = 1024 }; /* So that a small file's cut-off last record is not much. */
    return request->format || !hl_damage_is_much(unread / RECORD_BYTES, place / RECORD_BYTES) ||
           hl_fail(err, HL_ERR_INPUT,
                   "it is corrupt at byte %" PRIu64 ", and the %.0f%% of it from there on cannot "
                   "be read; copy or record it again, or read the start with `--from %s`",
                   place, 100 * (double)unread / (double)(place + unread), format);
}

bool hl_damage_refuse(const hl_damage *damage, const char *expected, hl_error *err)
{
    if (damage->count == 0)
        return hl_fail(err, HL_ERR_INPUT,
                       "it holds no %s; check that the profiler ran and took samples", expected);
    return hl_fail(
        err, HL_ERR_INPUT,
        "%s %" PRIu64 ": \"%s\" is no %s, nor is anything else; check the file and --from",
        damage->in_bytes ? "byte" : "line", damage->first_line, damage->excerpt, expected);
}

void hl_report_doubt(const hl_observer *observer, hl_notice_kind kind, const char *topic,
                     const char *file, const char *cure, const char *format, ...)
{
    HL_AUTO(hl_buf) problem = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&problem, format, args);
    va_end(args);
    hl_doubt doubt = {hl_str_of(topic), NAN, hl_buf_str(&problem), hl_str_of(cure),
                      hl_str_of(file)};
    hl_notify_doubt(observer, kind, doubt);
}

void hl_report_lost_events(hl_capture *capture, uint64_t count, const char *file,
                           const char *recorder, const char *cure, hl_notice_kind kind,
                           const hl_observer *observer)
{
    if (count == 0)
        return;
    capture->lost_events += count;
    hl_report_doubt(observer, kind, HL_LOST_EVENTS, file, cure,
                    "%s lost %" PRIu64 " events while recording, so totals are too low", recorder,
                    count);
}
