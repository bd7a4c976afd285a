#include "cli/argparse.h"

typedef struct {
    const hl_flag_group *groups;
    char **words; /* Those still to come. */
    void *arguments;
    bool *help;
} parser;

typedef struct {
    const hl_flag *flag;
    size_t offset;
    hl_str name;
} match;

static const hl_flag help_flags[] = {{"-h, --help"}, {0}};

/* False once a flag of exactly that name is found. */
static bool search_group(const hl_flag_group *group, hl_str name, bool allows_prefix, match *first,
                         match *second)
{
    for (const hl_flag *flag = group->flags; flag->names; flag++) {
        for (hl_str names = hl_str_of(flag->names), known; hl_str_split(&names, ',', &known);) {
            match found = {flag, group->offset + flag->offset, hl_str_trim(known)};
            if (hl_str_eq(found.name, name)) {
                *first = found;
                *second = (match){0};
                return false;
            }
            if (allows_prefix && name.len > 2 && hl_str_starts(found.name, name))
                *(first->flag ? second : first) = found;
        }
    }
    return true;
}

static bool find(const parser *self, hl_str name, match *out, hl_error *err)
{
    match other = {0};
    *out = other;
    bool goes_on = search_group(&(hl_flag_group){NULL, help_flags}, name, true, out, &other);
    for (const hl_flag_group *group = self->groups; goes_on && group->flags; group++)
        goes_on = search_group(group, name, group == self->groups, out, &other);
    if (other.flag)
        return hl_fail(err, HL_ERR_USAGE, "%.*s is ambiguous: it could be %.*s or %.*s",
                       HL_STR_ARG(name), HL_STR_ARG(out->name), HL_STR_ARG(other.name));
    return out->flag || hl_fail(err, HL_ERR_USAGE, "there is no flag %.*s", HL_STR_ARG(name));
}

static bool looks_like_flag(const char *word)
{
    return word[0] == '-' && word[1] && !hl_is_digit(word[1]) && !strchr(word, ' ');
}

/* `text` is the value that was joined to the flag, or null. */
static bool apply(parser *self, const match *found, const char *text, hl_error *err)
{
    const hl_flag *flag = found->flag;
    if (text && !flag->value)
        return hl_fail(err, HL_ERR_USAGE, "%.*s takes no value", HL_STR_ARG(found->name));
    if (!text && flag->value) {
        if (!*self->words || looks_like_flag(*self->words))
            return hl_fail(err, HL_ERR_USAGE, "%.*s needs a value: %s", HL_STR_ARG(found->name),
                           flag->value);
        text = *self->words++;
    }
    *self->help = flag == help_flags;
    return *self->help || flag->parse(flag, text, (char *)self->arguments + found->offset, err) ||
           hl_fail_within(err, "%.*s", HL_STR_ARG(found->name));
}

static bool parse_short(parser *self, const char *letters, hl_error *err)
{
    for (; *letters && !*self->help; letters++) {
        match found;
        if (!find(self, (hl_str){(char[]){'-', *letters}, 2}, &found, err))
            return false;
        if (found.flag->value)
            return apply(self, &found, letters[1] ? letters + 1 + (letters[1] == '=') : NULL, err);
        if (!apply(self, &found, NULL, err))
            return false;
    }
    return true;
}

static bool parse_long(parser *self, const char *word, hl_error *err)
{
    hl_str name = {word, strcspn(word, "=")};
    match found;
    return find(self, name, &found, err) &&
           apply(self, &found, word[name.len] ? word + name.len + 1 : NULL, err);
}

bool hl_argparse(const hl_flag_group *groups, char **words, void *arguments, hl_operands *operands,
                 bool *help, hl_error *err)
{
    (void)operands;
    parser self = {groups, words, arguments, help};
    *help = false;
    while (*self.words && !*help) {
        const char *word = *self.words++;
        if (word[0] != '-' || !word[1])
            return hl_fail(err, HL_ERR_USAGE, "'%s' is no flag, and this command takes only flags",
                           word);
        if (!(word[1] == '-' ? parse_long(&self, word, err) : parse_short(&self, word + 1, err)))
            return false;
    }
    return true;
}
