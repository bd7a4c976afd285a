#include "analyze/profile/view_frames.h"

#include <inttypes.h>

#include "analyze/names.h"
#include "analyze/profile/own_code.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "model/profile/tags.h"
#include "symbol/clones.h"

typedef struct {
    const hl_view *view;
    hl_str name;
    uint32_t flags;
    uint32_t telling_flags; /* Those that must be equal too. */
} wanted_function;

static inline bool is_function(const void *context, uint32_t id)
{
    const wanted_function *wanted = context;
    return hl_str_eq(hl_view_name(wanted->view, id), wanted->name) &&
           !((wanted->view->functions.at[id].flags ^ wanted->flags) & wanted->telling_flags);
}

/* `origin` gives the module, the flags, and a text of the profile that may equal `name`. */
static uint32_t add_function(hl_view_frames *frames, hl_str name, hl_frame origin)
{
    if (frames->options->for_folding) {
        frames->name.len = 0;
        hl_utf8_add_printable(&frames->name, name);
        for (size_t i = 0; i < frames->name.len; i++)
            if (frames->name.ptr[i] == ';')
                frames->name.ptr[i] = ':';
        name = hl_buf_str(&frames->name);
    }
    hl_view *view = frames->view;
    const hl_profile *profile = frames->profile;
    wanted_function wanted = {view, name, origin.flags,
                              frames->options->threads_apart ? HL_FRAME_THREAD : 0};
    uint32_t id = hl_index_intern(&frames->function_ids, hl_hash_of(name), is_function, &wanted,
                                  view->functions.len);
    bool is_new = id == view->functions.len;
    if (is_new && hl_str_eq(name, hl_profile_text(profile, origin.name)))
        HL_PUSH(view->functions, (hl_view_entry){origin.name});
    else if (is_new)
        hl_view_add_function(view, hl_str_copy(&view->names, name));
    hl_view_entry *known = &view->functions.at[id];
    /* An inlined copy has no module, and says nothing about the function's own. */
    if (is_new || ((known->flags & HL_FRAME_INLINED) && !(origin.flags & HL_FRAME_INLINED)))
        *known = (hl_view_entry){known->name, origin.module, HL_NONE, (uint16_t)origin.flags,
                                 known->has_own_name};
    else if (origin.module && origin.module != known->module &&
             !hl_str_eq(hl_str_basename(hl_profile_text(profile, known->module)),
                        hl_str_basename(hl_profile_text(profile, origin.module))))
        known->in_several_modules = true;
    return id;
}

static void spell_name(hl_view_frames *frames, const hl_frame *frame, bool in_java)
{
    hl_str name = hl_profile_text(frames->profile, frame->name);
    frames->spelt.len = 0;
    if ((frame->flags & HL_FRAME_BLANK) && hl_namer_mimics_peer(&frames->namer))
        hl_buf_add_byte(&frames->spelt, ' ');
    else if (frame->flags & (HL_FRAME_UNKNOWN | HL_FRAME_BROKEN))
        hl_buf_add(&frames->spelt, name);
    else
        hl_spell_by_role(&frames->namer, name, frame->flags, in_java, &frames->spelt);
}

hl_str hl_view_frames_name(hl_view_frames *frames, const hl_frame *frame)
{
    spell_name(frames, frame, false);
    return hl_buf_str(&frames->spelt);
}

static void add_marks(const hl_view_frames *frames, const hl_frame *frame, hl_buf *name)
{
    const hl_view_options *options = frames->options;
    /* Both peers mark every module in brackets, [vdso] among them. */
    bool is_kernel = (frame->flags & HL_FRAME_KERNEL) ||
                     (hl_namer_mimics_peer(&frames->namer) && !(frame->flags & HL_FRAME_JIT) &&
                      hl_str_starts(hl_profile_text(frames->profile, frame->module), HL_S("[")));
    hl_str mark = HL_S("");
    if (options->mark_kernel && is_kernel)
        mark = HL_S("_[k]");
    else if (options->mark_jit && (frame->flags & HL_FRAME_JIT))
        mark = HL_S("_[j]");
    if (!hl_str_ends(hl_buf_str(name), mark))
        hl_buf_add(name, mark);
    if (options->source_lines && options->by != HL_BY_LINE && frame->file)
        hl_buf_printf(name, ":%s:%" PRIu32, hl_profile_text(frames->profile, frame->file).ptr,
                      frame->line);
}

void hl_name_source_line(hl_buf *out, hl_str function, hl_str file, uint32_t line)
{
    hl_buf_add(out, function);
    if (file.len)
        hl_buf_printf(out, " %.*s", HL_STR_ARG(file));
    if (file.len && line)
        hl_buf_printf(out, ":%" PRIu32, line);
}

static void push_line(hl_view_frames *frames, const hl_frame *frame)
{
    hl_view *view = frames->view;
    spell_name(frames, frame, false);
    add_marks(frames, frame, &frames->spelt);
    size_t length = frames->spelt.len;
    hl_name_source_line(&frames->spelt, HL_S(""), hl_profile_text(frames->profile, frame->file),
                        frame->line);
    if (frames->options->instructions)
        hl_buf_printf(&frames->spelt, " %" PRIu32 "+%" PRIu32, frame->module, frame->offset);
    uint32_t id = add_function(frames, hl_buf_str(&frames->spelt), *frame);
    view->functions.at[id].source = (uint32_t)(frame - frames->profile->frames.at);
    *hl_id_at(&view->function_lengths, id) = (uint32_t)HL_MIN(length, hl_view_name(view, id).len);
    HL_PUSH(frames->functions, id);
}

static void push_functions(hl_view_frames *frames, const hl_frame *frame, bool in_java)
{
    spell_name(frames, frame, in_java);
    size_t outer_end = hl_namer_mimics_peer(&frames->namer)
                           ? hl_str_find_byte(hl_buf_str(&frames->spelt), '\n')
                           : HL_NOWHERE;
    HL_AUTO(hl_buf) inlined = {0};
    if (outer_end != HL_NOWHERE) {
        hl_buf_add(&inlined, hl_str_from(hl_buf_str(&frames->spelt), outer_end + 1));
        frames->spelt.len = outer_end;
    }
    add_marks(frames, frame, &frames->spelt);
    uint32_t id = add_function(frames, hl_buf_str(&frames->spelt), *frame);
    hl_view_entry *entry = &frames->view->functions.at[id];
    if (entry->source == HL_NONE && frame->file)
        entry->source = (uint32_t)(frame - frames->profile->frames.at);
    hl_frame inner = {.module = frame->module, .flags = frame->flags | HL_FRAME_INLINED};
    HL_PUSH(frames->functions, id);
    hl_str name;
    for (hl_str rest = hl_buf_str(&inlined); hl_str_split(&rest, '\n', &name);)
        HL_PUSH(frames->functions, add_function(frames, name, inner));
}

static void push_module(hl_view_frames *frames, const hl_frame *frame)
{
    hl_str module = hl_profile_text(frames->profile, frame->module);
    /* Inlined code belongs to the module of the frame under it. */
    if (module.len == 0 && (frame->flags & (HL_FRAME_INLINED | HL_FRAME_BROKEN)))
        return;
    hl_str name = module.len ? hl_str_basename(module) : HL_S("[unknown]");
    uint32_t flags =
        module.len ? frame->flags & (HL_FRAME_KERNEL | HL_FRAME_JIT) : HL_FRAME_UNKNOWN;
    HL_PUSH(frames->functions,
            add_function(frames, name, (hl_frame){.module = frame->module, .flags = flags}));
}

hl_spelling hl_view_frames_spell(hl_view_frames *frames, uint32_t frame, bool in_java)
{
    hl_spelling *spelling = &frames->spellings[frame + (in_java ? frames->profile->frames.len : 0)];
    if (spelling->first)
        return *spelling;
    spelling->first = (uint32_t)frames->functions.len;
    if (frames->options->by == HL_BY_MODULE)
        push_module(frames, &frames->profile->frames.at[frame]);
    else if (frames->options->by == HL_BY_LINE)
        push_line(frames, &frames->profile->frames.at[frame]);
    else
        push_functions(frames, &frames->profile->frames.at[frame], in_java);
    spelling->count = (uint32_t)frames->functions.len - spelling->first;
    return *spelling;
}

bool hl_view_frames_are_functions(hl_view_frames *frames)
{
    enum { AHEAD = 8 };
    const hl_profile *profile = frames->profile;
    hl_index_reserve(&frames->function_ids, profile->frames.len);
    for (uint32_t frame = 0; frame < profile->frames.len; frame++) {
        if (frame + AHEAD < profile->frames.len) {
            hl_str coming = hl_profile_text(profile, profile->frames.at[frame + AHEAD].name);
            hl_index_prefetch(&frames->function_ids, hl_hash_of(coming));
        }
        hl_spelling spelling = hl_view_frames_spell(frames, frame, false);
        if (spelling.count != 1 || frames->functions.at[spelling.first] != frame)
            return false;
    }
    return true;
}

static void add_id(hl_buf *name, char before, int64_t id)
{
    if (id == HL_NO_ID)
        hl_buf_printf(name, "%c?", before);
    else
        hl_buf_printf(name, "%c%" PRId64, before, id);
}

uint32_t hl_view_frames_thread(hl_view_frames *frames, const hl_labels *labels)
{
    const hl_view_options *options = frames->options;
    hl_buf *name = &frames->spelt;
    hl_buf_set(name, hl_profile_text(frames->profile, labels->thread));
    bool with_ids = options->with_pid || options->with_tid;
    if (name->len == 0 && labels->tid == HL_NO_ID)
        return HL_NONE;
    if (name->len == 0) {
        hl_buf_add(name, HL_S("thread"));
        if (!with_ids)
            add_id(name, ' ', labels->tid);
    }
    if (with_ids)
        add_id(name, '-', labels->pid);
    if (options->with_tid)
        add_id(name, '/', labels->tid);
    for (size_t i = 0; i < name->len && hl_namer_mimics_peer(&frames->namer); i++)
        if (name->ptr[i] == ' ')
            name->ptr[i] = '_';
    return add_function(frames, hl_buf_str(name), (hl_frame){.flags = HL_FRAME_THREAD});
}

uint32_t hl_view_frames_label(hl_view_frames *frames, const hl_labels *labels)
{
    hl_buf *name = &frames->spelt;
    name->len = 0;
    hl_tag tag;
    for (hl_str rest = hl_profile_text(frames->profile, labels->tags); hl_tags_take(&rest, &tag);) {
        if (hl_str_eq(tag.key, hl_str_of(frames->options->label))) {
            hl_buf_add_text(name, name->len ? ", " : "");
            hl_tag_format(&tag, name);
        }
    }
    return add_function(frames, name->len ? hl_buf_str(name) : HL_S("(none)"), (hl_frame){0});
}

typedef struct {
    hl_regex *regex;
    const char *flag;
    uint8_t verdict;
    bool matched;
} frame_filter;

/* pprof also matches files and modules. Here they count only when no function matches, so that
 * `--focus read` does not quietly take in all of libpthread. */
static void match_modules(hl_view_frames *frames, frame_filter *filter, const hl_observer *observer)
{
    const hl_profile *profile = frames->profile;
    for (size_t i = 0; i < profile->frames.len; i++) {
        const hl_frame *frame = &profile->frames.at[i];
        if ((frame->module &&
             hl_regex_matches(filter->regex, hl_profile_text(profile, frame->module))) ||
            (frame->file &&
             hl_regex_matches(filter->regex, hl_profile_text(profile, frame->file)))) {
            frames->verdicts[i] |= filter->verdict;
            filter->matched = true;
        }
    }
    hl_notify(observer, HL_NOTICE_CHOICE, "%s '%s' matches no function%s", filter->flag,
              hl_regex_pattern(filter->regex),
              filter->matched ? ", so it applies to the modules and files that it matches"
                              : ", module or file");
}

static void judge_frame(hl_view_frames *frames, size_t id, frame_filter *filters, size_t count)
{
    const hl_view_options *options = frames->options;
    const hl_frame *frame = &frames->profile->frames.at[id];
    hl_str name = hl_view_frames_name(frames, frame);
    hl_str numbered = hl_profile_text(frames->profile, frame->name);
    for (size_t i = 0; i < count; i++) {
        hl_regex *regex = filters[i].regex;
        if (regex && (hl_regex_matches(regex, name) ||
                      ((frame->flags & HL_FRAME_NUMBERED) && hl_regex_matches(regex, numbered)))) {
            frames->verdicts[id] |= filters[i].verdict;
            filters[i].matched = true;
        }
    }
    for (size_t i = 0; i < options->skip_after_count; i++) {
        hl_str wanted = hl_str_of(options->skip_after[i]);
        if (hl_str_eq(wanted, name) ||
            hl_str_eq(wanted, hl_profile_text(frames->profile, frame->name)))
            frames->verdicts[id] |= HL_SKIPS_CALLERS;
    }
}

static bool has_go(const hl_profile *profile)
{
    for (size_t i = 0; i < profile->frames.len; i++) {
        hl_str name = hl_profile_text(profile, profile->frames.at[i].name);
        bool is_in_main = hl_str_starts(name, HL_S("main.")) &&
                          !hl_str_eq(hl_without_clone_suffixes(name, false), HL_S("main"));
        if (is_in_main || hl_str_starts(name, HL_S("runtime.")))
            return true;
    }
    return false;
}

static bool hide_others_code(hl_view_frames *frames, hl_error *err)
{
    const hl_profile *profile = frames->profile;
    HL_AUTOFREE bool *is_own = HL_NEW(bool, profile->frames.len);
    bool ok =
        hl_find_own_code(profile, frames->options->own_pattern, frames->namer.in_go, is_own, err);
    for (size_t i = 0; i < profile->frames.len; i++)
        frames->verdicts[i] |= is_own[i] ? 0 : HL_HIDDEN;
    return ok;
}

bool hl_view_frames_init(hl_view_frames *frames, const hl_profile *profile,
                         const hl_view_options *options, hl_view *view, const hl_observer *observer,
                         hl_error *err)
{
    *frames = (hl_view_frames){profile, options, view, {options->names, options->demangling}};
    frames->verdicts = HL_NEW(uint8_t, profile->frames.len);
    size_t spellings = hl_namer_mimics_peer(&frames->namer) ? 2 : 1;
    frames->spellings = HL_NEW(hl_spelling, spellings * profile->frames.len);
    frames->namer.in_go = has_go(profile);
    if (view) {
        view->profile = profile;
        view->has_go = frames->namer.in_go;
    }
    HL_PUSH(frames->functions, HL_NONE); /* So that a `first` of 0 can mean "not yet spelt". */

    for (size_t i = 0; options->without_kernel && i < profile->frames.len; i++)
        if (profile->frames.at[i].flags & HL_FRAME_KERNEL)
            frames->verdicts[i] = HL_HIDDEN;
    if (options->own_only && !hide_others_code(frames, err))
        return false;
    if (!options->focus && !options->ignore && !options->hide && !options->skip_after_count)
        return true;

    frame_filter filters[] = {
        {options->focus, "--focus", HL_FOCUSED},
        {options->ignore, "--ignore", HL_IGNORED},
        {options->hide, "--hide", HL_HIDDEN},
    };
    for (size_t i = 0; i < profile->frames.len; i++)
        judge_frame(frames, i, filters, HL_COUNT(filters));
    for (size_t i = 0; i < HL_COUNT(filters); i++) {
        if (!hl_regex_check(filters[i].regex, err))
            return false;
        if (filters[i].regex && !filters[i].matched)
            match_modules(frames, &filters[i], observer);
        if (!hl_regex_check(filters[i].regex, err))
            return false;
    }
    return true;
}

uint8_t *hl_view_frames_judge_stacks(const hl_view_frames *frames)
{
    const hl_tree *tree = &frames->profile->tree;
    uint8_t *verdicts = HL_NEW(uint8_t, tree->nodes.len);
    bool filtered = frames->options->focus || frames->options->ignore;
    for (size_t i = 1; filtered && i < tree->nodes.len; i++)
        verdicts[i] =
            verdicts[tree->nodes.at[i].parent] | frames->verdicts[tree->nodes.at[i].frame];
    return verdicts;
}

void hl_view_frames_free(hl_view_frames *frames)
{
    hl_namer_free(&frames->namer);
    hl_buf_free(&frames->spelt);
    hl_buf_free(&frames->name);
    free(frames->verdicts);
    free(frames->spellings);
    free(frames->functions.at);
    hl_index_free(&frames->function_ids);
}
