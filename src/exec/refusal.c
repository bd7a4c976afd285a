#include "exec/refusal.h"

#include <unistd.h>

#include "exec/confine_methods.h"

enum { LONGEST_MESSAGE = 1000, NEAR = 32 };

#define QUOTES "'\"`"

typedef struct {
    const hl_confinement *confinement;
    const char *folder; /* As the program sees it. */
    hl_arena *arena;
} reader;

/* Tools wrap their messages, colour them, and quote in the manner of the locale. */
static hl_str plain_text(hl_str output, hl_arena *arena)
{
    hl_buf text = {0};
    while (output.len) {
        if (hl_str_take(&output, HL_S("‘")) || hl_str_take(&output, HL_S("’"))) {
            hl_buf_add_byte(&text, '\'');
            continue;
        }
        size_t length = 1;
        if (hl_str_starts(output, HL_S("\033[")))
            while (length < output.len && !hl_is_alpha(output.ptr[length - 1]))
                length++;
        else if (!hl_is_blank(output.ptr[0]) && output.ptr[0])
            hl_buf_add_byte(&text, output.ptr[0]);
        else if (!hl_str_ends(hl_buf_str(&text), HL_S(" ")))
            hl_buf_add_byte(&text, ' ');
        output = hl_str_from(output, length);
    }
    return hl_str_from_buf(arena, &text);
}

/* The path that ends a message, as in "cannot remove 'a b'", "cannot create /a b/c", "mkdir(/a)"
 * or "can't create a.o". */
static hl_str path_at_end(hl_str text)
{
    static const char *const tails[] = {" '", " ", "Caused by:", " ", ":", ".", " for writing"};
    for (size_t i = 0; i < HL_COUNT(tails); i++)
        hl_str_take_end(&text, hl_str_of(tails[i]));
    char last = (char)(text.len ? text.ptr[text.len - 1] : ' ');
    if (strchr(QUOTES ")", last)) {
        text.len--;
        return hl_str_from(text, hl_str_find_last_byte(text, (char)(last == ')' ? '(' : last)) + 1);
    }
    for (size_t at; (at = hl_str_find(text, HL_S(": "))) != HL_NOWHERE;)
        text = hl_str_from(text, at + 2);
    hl_str lead = hl_str_slice(text, 0, HL_MIN(hl_str_find_byte(text, '/'), text.len));
    return hl_str_from(text, hl_str_find_last_byte(lead, ' ') + 1);
}

/* The quoted path soon after a message, as in Python's "Read-only file system: '/a'". */
static hl_str path_at_start(hl_str text)
{
    for (size_t i = 0; i < HL_MIN(text.len, NEAR); i++) {
        hl_str rest = hl_str_from(text, i + 1);
        if (strchr(QUOTES, text.ptr[i]))
            return hl_str_slice(rest, 0, HL_MIN(hl_str_find_byte(rest, text.ptr[i]), rest.len));
    }
    return HL_S("");
}

/* make and ninja say which folder they work in. */
static const char *folder_after(const reader *self, hl_str before)
{
    const hl_str words = HL_S("Entering directory ");
    hl_str name = {0};
    for (size_t at; (at = hl_str_find(before, words)) != HL_NOWHERE;) {
        before = hl_str_from(before, at + words.len);
        hl_str rest = hl_str_from(before, HL_MIN(before.len, 1));
        hl_str_split(&rest, '\'', &name);
    }
    return hl_path_from(self->arena, self->folder, hl_str_copy(self->arena, name).ptr);
}

/* The file that the program reached by `name`, through any links. */
static const char *resolve(const reader *self, const char *folder, hl_str name)
{
    hl_arena *arena = self->arena;
    const hl_confine_plan *plan = &self->confinement->plan;
    const char *path = hl_path_from(arena, folder, hl_str_copy(arena, name).ptr);
    path = hl_path_absolute(arena, hl_confinement_outer_path(self->confinement, arena, path));
    /* ".." led out of a replaced folder, which for the program is the real one above it. */
    if (plan->replaced_count && hl_path_is_within(path, plan->mirror) &&
        hl_confinement_inner_path(self->confinement, path) == path)
        return path + strlen(plan->mirror);
    return path;
}

static bool consider(const reader *self, const char *from, hl_str name, hl_refusal *out)
{
    if (!name.len)
        return false;
    const hl_confine_plan *plan = &self->confinement->plan;
    const char *path = resolve(self, from, name);
    const char *folder = hl_path_parent(self->arena, path);
    while (!hl_is_folder(folder))
        folder = hl_path_parent(self->arena, folder);
    /* Landlock lets nothing be added to a folder that holds something protected. */
    bool is_allowed =
        hl_rules_allow(plan->rules, path) &&
        !(plan->method == HL_CONFINE_LANDLOCK && hl_rules_protect_within(plan->rules, folder));
    if (is_allowed || (access(folder, W_OK) != 0 && access(path, W_OK) != 0))
        return false;
    *out = (hl_refusal){true, path, folder};
    return true;
}

hl_refusal hl_refusal_in(const hl_confinement *confinement, const char *folder, hl_str output,
                         hl_arena *arena)
{
    /* strerror's words, as C and as Go spell them; and CMake's own, where it cannot make a folder.
     */
    static const char *const phrases[][3] = {
        [HL_CONFINE_LANDLOCK] = {"Permission denied", "permission denied", "Maybe need admin"},
        [HL_CONFINE_MOUNTS] = {"Read-only file system", "read-only file system",
                               "Maybe need admin"},
    };
    hl_refusal found = {0};
    if (!confinement)
        return found;
    reader self = {confinement, hl_confinement_inner_path(confinement, folder), arena};
    hl_str text = plain_text(output, arena);
    for (size_t i = 0; i < HL_COUNT(*phrases) && !found.path; i++) {
        hl_str phrase = hl_str_of(phrases[confinement->plan.method][i]);
        for (hl_str rest = text; !found.path && hl_str_contains(rest, phrase);) {
            size_t at = text.len - rest.len + hl_str_find(rest, phrase);
            rest = hl_str_from(text, at + phrase.len);
            hl_str name = path_at_end(hl_str_slice(text, at - HL_MIN(at, LONGEST_MESSAGE), at));
            found.is_likely = true;
            if (!consider(&self, folder_after(&self, hl_str_slice(text, 0, at)), name, &found) &&
                !consider(&self, self.folder, name, &found))
                consider(&self, self.folder, path_at_start(rest), &found);
        }
    }
    /* Where `install -d` cannot make a folder, it complains only of the next step. */
    size_t at = hl_str_find(text, HL_S("cannot change permissions of "));
    if (!found.path && at != HL_NOWHERE)
        consider(&self, folder_after(&self, hl_str_slice(text, 0, at)),
                 path_at_start(hl_str_from(text, at)), &found);
    return found;
}
