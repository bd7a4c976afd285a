#include "measure/bisect/store.h"

#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "exec/process.h"
#include "exec/words.h"
#include "io/small_file.h"
#include "measure/suite.h"

/* Compilers and libraries get upgraded, and builds from before and after must not be compared. */
enum { DAYS_IF_FINISHED = 1, DAYS_IF_INTERRUPTED = 7 };

#define SCRIPT_ENDINGS ".sh .bash .py .js .mjs .rb .pl .mk .cmake"

static bool bears_on_builds(hl_str variable)
{
    static const char *const starts[] = {"CC",  "CXX",   "LD",   "CARGO", "RUST",  "GO",
                                         "CGO", "CMAKE", "JAVA", "NODE",  "PYTHON"};
    hl_str name = hl_str_slice(variable, 0, strcspn(variable.ptr, "="));
    bool bears = hl_str_ends_in(name, "FLAGS PATH");
    for (size_t i = 0; i < HL_COUNT(starts); i++)
        bears |= hl_str_starts(name, hl_str_of(starts[i]));
    return bears;
}

static uint64_t digest_of_line(const char *line, const char *const *environment, hl_arena *arena)
{
    HL_AUTO(hl_buf) text = {0};
    hl_paths words = {0};
    hl_suite_expand(line ? line : "", environment, &text);
    hl_add_possible_paths(hl_buf_cstr(&text), arena, &words);
    for (size_t i = 0; i < words.len; i++) {
        const char *program = hl_find_program(arena, environment, words.at[i]);
        const char *word =
            program ? program : hl_path_of_word(arena, environment, ".", words.at[i]);
        if (hl_is_program(word) || hl_str_ends_in(hl_str_of(word), SCRIPT_ENDINGS))
            hl_buf_printf(&text, " %llx", (unsigned long long)hl_file_state(word));
    }
    return hl_digest_of(hl_buf_str(&text)).low;
}

static const char *recipe_of(const hl_checkout *checkout, const hl_bisect_store_request *request)
{
    hl_arena *arena = checkout->arena;
    const char *const *environment = hl_environment_with(arena, hl_git_variables);
    uint64_t parts[HL_COUNT(request->lines) + 1] = {hl_digest_of(hl_str_of(checkout->prefix)).low};
    for (const char *const *variable = environment; *variable; variable++)
        if (bears_on_builds(hl_str_of(*variable)))
            parts[0] += hl_digest_of(hl_str_of(*variable)).low; /* In any order. */
    for (size_t i = 0; i < HL_COUNT(request->lines); i++)
        parts[i + 1] = digest_of_line(request->lines[i], environment, arena);
    return hl_cstr_printf(arena, "%016llx",
                          (unsigned long long)hl_digest_of(HL_BYTES_OF(parts)).low);
}

/* A folder's `recipe` is as old as its oldest build. */
static bool has_expired(const char *folder, hl_arena *arena)
{
    int64_t age_s =
        time(NULL) - hl_file_modified_ns(hl_path_join(arena, folder, "recipe")) / 1000000000;
    bool was_interrupted = hl_file_state(hl_path_join(arena, folder, "journal")) != 0;
    return age_s > (was_interrupted ? DAYS_IF_INTERRUPTED : DAYS_IF_FINISHED) * 24 * 3600;
}

static void discard_expired(const char *cache, hl_arena *arena)
{
    hl_paths folders = {0};
    hl_list_folder(cache, arena, &folders, HL_UNREPORTED);
    for (size_t i = 0; i < folders.len; i++)
        if (hl_file_state(hl_path_join(arena, folders.at[i], "recipe")) &&
            has_expired(folders.at[i], arena))
            hl_discard_tree(folders.at[i]);
}

static bool open_in_cache(hl_bisect_store *store, const hl_checkout *checkout,
                          const hl_bisect_store_request *request, hl_error *err)
{
    hl_arena *arena = checkout->arena;
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (!cache || cache[0] != '/')
        cache = home && home[0] == '/' ? hl_path_join(arena, home, ".cache") : NULL;
    if (!cache)
        return hl_fail(err, HL_ERR_SYSTEM, "neither XDG_CACHE_HOME nor HOME is set");
    cache = hl_path_absolute(arena, hl_path_join(arena, cache, "hotlap/bisect"));
    if (checkout->top && hl_path_is_within(cache, checkout->top))
        return hl_fail(err, HL_ERR_SYSTEM, "%s is inside the checkout", cache);
    unsigned long long name = hl_digest_of(hl_str_of(checkout->git_dir)).low;
    store->folder = hl_cstr_printf(arena, "%s/%016llx", cache, name);
    hl_progress(request->observer, "waiting for another search in this repository", 0, 0);
    if (!hl_make_folders(cache, err) ||
        !hl_open_locked(hl_cstr_printf(arena, "%s.lock", store->folder), &store->lock, err))
        return false;
    discard_expired(cache, arena);
    const char *path = hl_path_join(arena, store->folder, "recipe");
    const char *recipe = recipe_of(checkout, request);
    if (!request->is_fresh && hl_file_contains(path, recipe))
        return true;
    return hl_remove_tree(store->folder, err) && hl_make_folders(store->folder, err) &&
           hl_write_file(path, hl_str_of(recipe), err);
}

static void save(const hl_bisect_store *store)
{
    if (!store->temp) /* A failure costs only the chance to resume. */
        hl_write_file(store->journal_path, hl_buf_str(&store->journal), HL_UNREPORTED);
}

bool hl_bisect_store_open(hl_bisect_store *store, const hl_checkout *checkout,
                          const hl_bisect_store_request *request, hl_error *err)
{
    hl_arena *arena = checkout->arena;
    *store = (hl_bisect_store){.lock = -1};
    hl_error fault;
    if (!open_in_cache(store, checkout, request, &fault)) {
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "the builds are not kept, and the search cannot be resumed: %s", fault.message);
        if (!hl_temp_folder(&store->temp, err))
            return false;
        store->folder = hl_path_absolute(arena, hl_temp_path(store->temp));
    }
    store->journal_path = hl_path_join(arena, store->folder, "journal");
    hl_buf_add(&store->journal, hl_small_file_text(arena, store->journal_path));
    hl_str rest;
    hl_str digest = hl_str_printf(
        arena, "%016llx", (unsigned long long)hl_digest_of(hl_str_of(request->question)).low);
    if (!hl_journal_replay(store, digest, &rest))
        hl_journal_note(store, digest);
    if (store->replayed < store->journal.len)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "resuming the search that was cut short; --fresh starts again");
    save(store);
    return true;
}

void hl_bisect_store_close(hl_bisect_store *store, bool is_finished)
{
    if (store->journal_path && is_finished)
        unlink(store->journal_path);
    else if (store->journal_path)
        save(store);
    if (store->folder)
        hl_close(&store->lock);
    hl_temp_remove(store->temp);
    hl_buf_free(&store->journal);
}

bool hl_journal_replay(hl_bisect_store *store, hl_str start, hl_str *rest)
{
    hl_str ahead = hl_str_from(hl_buf_str(&store->journal), store->replayed);
    if (!hl_str_split(&ahead, '\n', rest) || !hl_str_take(rest, start))
        return false;
    store->replayed = store->journal.len - ahead.len;
    return true;
}

void hl_journal_note(hl_bisect_store *store, hl_str line)
{
    store->journal.len = store->replayed;
    hl_buf_add(&store->journal, line);
    hl_buf_add_byte(&store->journal, '\n');
    store->replayed = store->journal.len;
}
