/* The frames that a pprof file asks to have dropped, such as an allocator's own in a heap profile.
 * A function that matches `drop_frames` and not `keep_frames` goes, with all that it calls. */
#include "base/regex.h"
#include "read/stacks/pprof/reader.h"
#include "symbol/demangle.h"

static bool compile_whole(hl_pprof_reader *reader, hl_str pattern, hl_regex **out, hl_error *err)
{
    return !pattern.len ||
           hl_regex_compile(hl_cstr_printf(&reader->arena, "^(%.*s)$", HL_STR_ARG(pattern)), out,
                            err);
}

/* pprof matches a demangled name, up to its parameters. */
static hl_str name_to_match(hl_str name, hl_buf *room)
{
    room->len = 0;
    if (hl_demangle_as_perf(name, room))
        name = hl_buf_str(room);
    hl_str_take(&name, HL_S("."));
    for (hl_str rest = name; rest.len;) {
        if (rest.ptr[0] == '(' && !hl_str_starts(rest, HL_S("(anonymous namespace)")))
            return hl_str_slice(name, 0, name.len - rest.len);
        if (!hl_str_take(&rest, HL_S("operator()")))
            rest = hl_str_from(rest, 1);
    }
    return name;
}

static void mark_frames(hl_pprof_reader *reader, hl_regex *drop, hl_regex *keep)
{
    const hl_profile *profile = reader->profile;
    reader->is_dropped = HL_NEW(bool, profile->frames.len);
    HL_AUTO(hl_buf) room = {0};
    for (size_t i = 0; i < reader->frames.len; i++) {
        const hl_frame *frame = &profile->frames.at[reader->frames.at[i]];
        hl_str name = name_to_match(hl_profile_text(profile, frame->name), &room);
        reader->is_dropped[reader->frames.at[i]] = !(frame->flags & HL_FRAME_UNKNOWN) &&
                                                   hl_regex_matches(drop, name) &&
                                                   !(keep && hl_regex_matches(keep, name));
    }
}

bool hl_pprof_find_dropped(hl_pprof_reader *reader)
{
    hl_str to_drop = hl_pprof_text(reader, reader->file, reader->drop_frames);
    hl_str to_keep = hl_pprof_text(reader, reader->file, reader->keep_frames);
    if (reader->failed || !to_drop.len)
        return !reader->failed;
    hl_regex *drop = NULL;
    hl_regex *keep = NULL;
    hl_error unusable;
    bool ok = compile_whole(reader, to_drop, &drop, &unusable) &&
              compile_whole(reader, to_keep, &keep, &unusable);
    if (ok)
        mark_frames(reader, drop, keep);
    if (!ok || !hl_regex_check(drop, &unusable) || !hl_regex_check(keep, &unusable))
        hl_notify(reader->request->observer, HL_NOTICE_DOUBT,
                  "%s: it asks to drop frames by a pattern that cannot be used, so they stay: %s",
                  reader->name, unusable.message);
    hl_regex_free(drop);
    hl_regex_free(keep);
    return true;
}

uint32_t hl_pprof_pruned_depth(const hl_pprof_reader *reader, const uint32_t *frames,
                               uint32_t depth)
{
    uint32_t kept = 0;
    while (kept < depth && reader->is_dropped[frames[kept]])
        kept++;
    while (kept < depth && !reader->is_dropped[frames[kept]])
        kept++;
    return kept;
}
