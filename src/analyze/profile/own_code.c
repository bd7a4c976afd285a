#include "analyze/profile/own_code.h"

#include "analyze/profile/own_rules.h"
#include "base/hash.h"

/* What a frame has from its first caller. */
typedef struct {
    uint32_t module; /* Its own, or for inlined code that of the function that it is in. */
    bool is_used, in_kernel;
} frame_context;

typedef struct {
    const hl_profile *profile;
    hl_own_rules rules;
    hl_namer namer;
    hl_buf name;
    uint32_t *path_owners; /* By string; HL_NONE until it is judged. */
} judge;

/* Folded stacks have no modules, and need not mark the kernel's frames. */
static frame_context *find_contexts(const hl_profile *profile)
{
    frame_context *contexts = HL_NEW(frame_context, profile->frames.len);
    const hl_node *nodes = profile->tree.nodes.at;
    for (size_t i = 1; i < profile->tree.nodes.len; i++) {
        frame_context *context = &contexts[nodes[i].frame];
        if (context->is_used)
            continue;
        const hl_frame *frame = &profile->frames.at[nodes[i].frame];
        frame_context caller = nodes[i].parent == HL_ROOT ? (frame_context){0}
                                                          : contexts[nodes[nodes[i].parent].frame];
        bool is_bare = !frame->module && !frame->file;
        *context = (frame_context){
            !frame->module && (frame->flags & HL_FRAME_INLINED) ? caller.module : frame->module,
            true,
            (frame->flags & HL_FRAME_KERNEL) ||
                (is_bare &&
                 (caller.in_kernel || hl_enters_kernel(hl_profile_text(profile, frame->name))))};
    }
    return contexts;
}

static hl_str name_of(judge *work, const hl_frame *frame)
{
    work->name.len = 0;
    hl_namer_spell(&work->namer, hl_profile_text(work->profile, frame->name),
                   frame->flags & HL_FRAME_SYMBOL, false, &work->name);
    return hl_buf_str(&work->name);
}

static hl_owner owner_of_path(judge *work, uint32_t path)
{
    if (!path)
        return HL_OF_UNKNOWN;
    if (work->path_owners[path] == HL_NONE)
        work->path_owners[path] =
            hl_owner_of_path(&work->rules, hl_profile_text(work->profile, path));
    return (hl_owner)work->path_owners[path];
}

/* Any sign that code is another's outweighs the signs that it is the user's. */
static hl_owner weaker_claim(hl_owner a, hl_owner b)
{
    if (a == HL_OF_UNKNOWN || b == HL_OF_UNKNOWN)
        return a == HL_OF_UNKNOWN ? b : a;
    return HL_MIN(a, b);
}

/* A JIT's map of names is no place of the code. */
static uint32_t binary_of(const hl_profile *profile, uint32_t module)
{
    return hl_str_ends(hl_profile_text(profile, module), HL_S(".map")) ? 0 : module;
}

static hl_owner owner_of_frame(judge *work, const hl_frame *frame, frame_context context)
{
    uint32_t module = binary_of(work->profile, context.module);
    if (!context.is_used || context.in_kernel ||
        (frame->flags & (HL_FRAME_BROKEN | HL_FRAME_THREAD | HL_FRAME_BLANK)))
        return HL_OF_SYSTEM;
    if (frame->flags & HL_FRAME_UNKNOWN)
        return module ? owner_of_path(work, module) : HL_OF_SYSTEM;
    hl_owner owner = owner_of_path(work, frame->file);
    /* Some formats give a script's frames the interpreter as their module. */
    if (hl_is_script(hl_profile_text(work->profile, frame->file)))
        return owner;
    owner = weaker_claim(owner, owner_of_path(work, module));
    if (owner == HL_OF_SYSTEM)
        return owner;
    hl_str name = name_of(work, frame);
    hl_str script = frame->file ? HL_S("") : hl_script_in_name(name);
    if (script.len)
        return hl_owner_of_path(&work->rules, script);
    return weaker_claim(owner, hl_owner_of_name(&work->rules, name, frame->file));
}

/* In a binary that has the user's source files, code without any came from a static library. */
static void demote_linked_code(const hl_profile *profile, const frame_context *contexts,
                               uint8_t *owners)
{
    HL_AUTOFREE bool *has_sources = HL_NEW(bool, hl_strings_count(&profile->strings));
    for (size_t i = 0; i < profile->frames.len; i++)
        has_sources[binary_of(profile, contexts[i].module)] |=
            owners[i] == HL_OF_USER && profile->frames.at[i].file;
    for (size_t i = 0; i < profile->frames.len; i++)
        if (owners[i] == HL_OF_USER && !profile->frames.at[i].file && contexts[i].module &&
            has_sources[contexts[i].module])
            owners[i] = HL_OF_PACKAGE;
}

/* The symbol `main` of a Rust program is the compiler's, and only starts the runtime. */
static void demote_rusts_main(const hl_profile *profile, uint8_t *owners)
{
    bool is_rust = false;
    for (size_t i = 0; i < profile->frames.len && !is_rust; i++) {
        hl_str name = hl_profile_text(profile, profile->frames.at[i].name);
        is_rust = hl_str_contains(name, HL_S("lang_start")) &&
                  hl_str_contains_any(name, "rt::lang_start 2rt10lang_start 2rt19lang_start");
    }
    for (size_t i = 0; is_rust && i < profile->frames.len; i++)
        if (!profile->frames.at[i].file &&
            hl_str_eq(hl_profile_text(profile, profile->frames.at[i].name), HL_S("main")))
            owners[i] = HL_OF_SYSTEM;
}

/* Python may be installed in any folder, and conda then puts its libraries, such as libz, there
 * too. */
static void demote_pythons_code(const hl_profile *profile, uint8_t *owners)
{
    hl_str libraries = {0};
    HL_EACH (const hl_frame, frame, profile->frames) {
        hl_str module = hl_profile_text(profile, frame->module);
        size_t at = hl_str_find(module, HL_S("/lib/python3."));
        if (at != HL_NOWHERE && (!libraries.len || hl_str_contains(module, HL_S("/lib-dynload/"))))
            libraries = hl_str_slice(module, 0, at + strlen("/lib/"));
    }
    for (size_t i = 0; libraries.len && i < profile->frames.len; i++)
        if (hl_str_starts(hl_profile_text(profile, profile->frames.at[i].module), libraries))
            owners[i] = HL_MIN(owners[i], HL_OF_PACKAGE);
}

/* pip puts the launcher of an installed program, such as black or pytest, in the environment's bin
 * folder. It is the package's. */
static void demote_launchers(const hl_profile *profile, uint8_t *owners)
{
    HL_AUTO(hl_map) environments = {0};
    for (size_t i = 0; i < profile->frames.len; i++) {
        hl_str file = hl_profile_text(profile, profile->frames.at[i].file);
        if (!hl_str_contains(file, HL_S("/lib/python3.")) ||
            !hl_str_contains(file, HL_S("-packages/")))
            continue;
        hl_digest key = hl_digest_of(hl_str_before(file, HL_S("/lib/python3.")));
        hl_map_intern(&environments, key.low, key.high, 0);
    }
    for (size_t i = 0; environments.len && i < profile->frames.len; i++) {
        hl_str file = hl_profile_text(profile, profile->frames.at[i].file);
        hl_str folder = hl_str_slice(file, 0, file.len - hl_str_basename(file).len);
        if (!hl_str_take_end(&folder, HL_S("/bin/")))
            continue;
        hl_digest key = hl_digest_of(folder);
        if (hl_map_get(&environments, key.low, key.high) != HL_NONE)
            owners[i] = HL_MIN(owners[i], HL_OF_PACKAGE);
    }
}

/* As "org.jsoup" of org.jsoup.parser.Parser.parse. Empty unless the package is named after an
 * internet domain, as those of published libraries are. */
static hl_str organisation_of(hl_str name)
{
    hl_str package = hl_package_of(name, false);
    hl_str rest = package;
    hl_str domain = {0};
    hl_str second = {0};
    if (!hl_str_split(&rest, '.', &domain) || !hl_str_split(&rest, '.', &second) ||
        !(domain.len == 2 || hl_str_is_in(domain, "com org net edu gov dev info")))
        return HL_S("");
    if (hl_str_is_in(second, "github gitlab ac co com org")) /* These have many owners. */
        hl_str_split(&rest, '.', &second);
    return hl_str_slice(package, 0, (size_t)(second.ptr - package.ptr) + second.len);
}

/* A fat jar holds a program together with its libraries. Those are of other organisations than
 * its `main`, where that is in a package. */
static void demote_bundled_libraries(const hl_profile *profile, uint8_t *owners)
{
    uint32_t jar = 0;
    hl_str own = {0};
    for (size_t i = 1; i < profile->tree.nodes.len && !jar; i++) {
        uint32_t id = profile->tree.nodes.at[i].frame;
        const hl_frame *frame = &profile->frames.at[id];
        hl_str name = hl_profile_text(profile, frame->name);
        if (owners[id] == HL_OF_USER && hl_str_ends(name, HL_S(".main")) &&
            hl_str_ends(hl_profile_text(profile, frame->module), HL_S(".jar")) &&
            hl_package_of(name, false).len) {
            jar = frame->module;
            own = organisation_of(name);
        }
    }
    for (size_t i = 0; jar && i < profile->frames.len; i++) {
        hl_str other = organisation_of(hl_profile_text(profile, profile->frames.at[i].name));
        if (profile->frames.at[i].module == jar && other.len && !hl_str_eq(other, own))
            owners[i] = HL_MIN(owners[i], HL_OF_CLASS_PATH);
    }
}

static bool has_old_node(const hl_profile *profile)
{
    HL_EACH (const hl_frame, frame, profile->frames) {
        uint32_t place = frame->file ? frame->file : frame->module;
        hl_str path = place ? hl_profile_text(profile, place)
                            : hl_script_in_name(hl_profile_text(profile, frame->name));
        if (hl_str_starts(path, HL_S("internal/")) && hl_str_ends(path, HL_S(".js")))
            return true;
    }
    return false;
}

static void choose_by_rules(judge *work, const frame_context *contexts, bool *is_own)
{
    const hl_profile *profile = work->profile;
    hl_own_rules_init(&work->rules, work->namer.in_go);
    work->rules.in_old_node = has_old_node(profile);
    work->path_owners = hl_alloc_ids(hl_strings_count(&profile->strings));
    HL_AUTOFREE uint8_t *owners = HL_NEW(uint8_t, profile->frames.len);
    for (size_t i = 0; i < profile->frames.len; i++)
        owners[i] = (uint8_t)owner_of_frame(work, &profile->frames.at[i], contexts[i]);
    demote_linked_code(profile, contexts, owners);
    demote_rusts_main(profile, owners);
    demote_pythons_code(profile, owners);
    demote_launchers(profile, owners);
    demote_bundled_libraries(profile, owners);
    uint8_t best = HL_OF_UNKNOWN;
    for (size_t i = 0; i < profile->frames.len; i++)
        best = HL_MAX(best, owners[i]);
    for (size_t i = 0; i < profile->frames.len; i++)
        is_own[i] = owners[i] == best;
    free(work->path_owners);
    hl_own_rules_free(&work->rules);
}

static bool choose_by_pattern(judge *work, const frame_context *contexts, const char *pattern,
                              bool *is_own, hl_error *err)
{
    const hl_profile *profile = work->profile;
    hl_regex *regex;
    if (!hl_regex_compile(pattern, &regex, err))
        return false;
    for (size_t i = 0; i < profile->frames.len; i++) {
        const hl_frame *frame = &profile->frames.at[i];
        is_own[i] = hl_regex_matches(regex, name_of(work, frame)) ||
                    (contexts[i].module &&
                     hl_regex_matches(regex, hl_profile_text(profile, contexts[i].module))) ||
                    (frame->file && hl_regex_matches(regex, hl_profile_text(profile, frame->file)));
    }
    bool ok = hl_regex_check(regex, err);
    hl_regex_free(regex);
    return ok;
}

bool hl_find_own_code(const hl_profile *profile, const char *pattern, bool in_go, bool *is_own,
                      hl_error *err)
{
    judge work = {profile, .namer = {HL_NAMES_SHORT, HL_DEMANGLE_ALL, in_go}};
    HL_AUTOFREE frame_context *contexts = find_contexts(profile);
    bool ok = !pattern || choose_by_pattern(&work, contexts, pattern, is_own, err);
    if (!pattern)
        choose_by_rules(&work, contexts, is_own);
    hl_namer_free(&work.namer);
    hl_buf_free(&work.name);
    return ok;
}

hl_str hl_home_of_function(const hl_view *view, uint32_t function)
{
    hl_function known = hl_view_function(view, function);
    hl_str name = known.source.function.len ? known.source.function : known.name;
    hl_str script = hl_is_script(known.source.file) ? known.source.file : hl_script_in_name(name);
    if (script.len)
        return hl_str_basename(script);
    hl_str package = known.flags & HL_FRAME_UNKNOWN ? HL_S("") : hl_package_of(name, view->has_go);
    if (package.len)
        return package;
    bool has_module = known.module.len && known.module.ptr[0] != '('; /* As "(default package)". */
    return hl_str_basename(has_module ? known.module : known.source.file);
}
