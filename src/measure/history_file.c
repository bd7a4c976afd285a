#include "measure/history_file.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "io/files.h"
#include "io/sink.h"
#include "io/source.h"
#include "read/damage.h"
#include "read/results/history/entry.h"
#include "write/formats/history_line.h"

/* The latest result of each key. */
typedef struct {
    hl_map indexes;
    HL_VEC(hl_digest) results;
    hl_buf key;
} ledger;

/* False if it is the latest already. */
static bool enter(ledger *book, const hl_history_entry *entry)
{
    book->key.len = 0;
    for (size_t i = 0; i < HL_ENTRY_KEY_TEXTS; i++) {
        hl_buf_add(&book->key, entry->texts[i]);
        hl_buf_add_byte(&book->key, '\xff');
    }
    double figures[HL_ENTRY_FIGURES];
    for (size_t i = 0; i < HL_ENTRY_FIGURES; i++)
        figures[i] = isfinite(entry->figures[i]) ? entry->figures[i] + 0.0 : INFINITY;
    hl_digest key = hl_digest_of(hl_buf_str(&book->key));
    hl_digest result = hl_digest_of(HL_BYTES_OF(figures));
    uint32_t index = hl_map_intern(&book->indexes, key.low, key.high, book->results.len);
    if (index >= book->results.len) {
        HL_PUSH(book->results, result);
        return true;
    }
    hl_digest before = book->results.at[index];
    book->results.at[index] = result;
    return before.low != result.low || before.high != result.high;
}

static bool enter_lines(ledger *book, hl_str text, const hl_history_update *update, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_damage damage = {0};
    hl_entry_state state = HL_ENTRY_SOUND;
    hl_str line;
    for (uint64_t number = 1; state != HL_ENTRY_TOO_NEW && hl_str_split(&text, '\n', &line);
         number++) {
        hl_history_entry entry;
        line = hl_str_trim(line);
        state = hl_history_parse_entry(line, &arena, &entry);
        if (state == HL_ENTRY_SOUND)
            enter(book, &entry);
        else if (line.len)
            hl_damage_add(&damage, number, line);
    }
    if (state == HL_ENTRY_TOO_NEW)
        return hl_history_refuse_version(err);
    if (update->refuses_strangers && damage.count && book->results.len == 0)
        return hl_fail(err, HL_ERR_INPUT,
                       "hotlap adds only to its own histories, and this is none; name a new file, "
                       "such as history.jsonl");
    hl_damage_report(&damage, update->path, "unreadable lines, which stay as they are",
                     update->observer);
    return true;
}

static bool rewrite(ledger *book, hl_str old, const hl_history_update *update, hl_error *err)
{
    hl_sink *sink = NULL;
    HL_EACH (const hl_history_entry, entry, update->entries) {
        if (!enter(book, entry))
            continue;
        if (!sink) {
            if (!hl_sink_open(update->path, &sink, err))
                return false;
            hl_sink_make_durable(sink);
            hl_buf_add(hl_sink_buf(sink), old);
            if (old.len && old.ptr[old.len - 1] != '\n')
                hl_buf_add_byte(hl_sink_buf(sink), '\n');
        }
        hl_write_history_line(hl_sink_buf(sink), entry);
        hl_sink_drain(sink);
    }
    return !sink || hl_sink_finish(sink, err);
}

static bool read_old(const hl_history_update *update, hl_source **source, hl_str *text,
                     ledger *book, hl_error *err)
{
    if (!hl_source_open(update->path, source, err) || !hl_source_peek_all(*source, text, err))
        return false;
    if (hl_source_damage(*source))
        return hl_fail(err, HL_ERR_INPUT, "%s; adding to it would lose the rest",
                       hl_source_damage(*source));
    return enter_lines(book, *text, update, err);
}

bool hl_history_append(const hl_history_update *update, hl_error *err)
{
    int fd = -1;
    hl_source *source = NULL;
    hl_str old = {0};
    ledger book = {0};
    bool ok =
        hl_open_locked(update->path, &fd, err) &&
        (read_old(update, &source, &old, &book, err) || hl_fail_within(err, "%s", update->path)) &&
        rewrite(&book, old, update, err);
    hl_source_close(source);
    hl_close(&fd);
    hl_map_free(&book.indexes);
    free(book.results.at);
    hl_buf_free(&book.key);
    return ok;
}

hl_str hl_history_date_now(hl_arena *arena)
{
    char text[32];
    time_t now = time(NULL);
    struct tm local;
    size_t len =
        localtime_r(&now, &local) ? strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local) : 0;
    return hl_str_copy(arena, (hl_str){text, len});
}
