#include "cli/flags.h"

#include "base/number.h"

bool hl_flag_switch(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag, (void)text, (void)err;
    *(bool *)target = true;
    return true;
}

bool hl_flag_constant(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)text, (void)err;
    memcpy(target, &flag->constant, sizeof flag->constant);
    return true;
}

bool hl_flag_text(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag, (void)err;
    *(const char **)target = text;
    return true;
}

bool hl_flag_words(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_words *words = target;
    if (words->len == HL_COUNT(words->at))
        return hl_fail(err, HL_ERR_USAGE, "it may be given %zu times at most", words->len);
    words->at[words->len++] = text;
    return true;
}

bool hl_flag_count(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    uint64_t count;
    if (!hl_parse_u64(hl_str_of(text), &count) || count < (uint64_t)flag->constant ||
        count > INT32_MAX)
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not a whole number from %d to %d", text,
                       flag->constant, INT32_MAX);
    *(size_t *)target = count;
    return true;
}

bool hl_flag_duration(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    return hl_parse_duration(hl_str_of(text), target) ||
           hl_fail(err, HL_ERR_USAGE, "'%s' is not a time with a unit, such as 100us or 1.5ms",
                   text);
}

bool hl_flag_seconds(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    const int64_t most_ns = INT64_C(100000000) * 1000000000;
    hl_fixed seconds; /* Which counts in nanoseconds. */
    int64_t ns = 0;
    if (hl_parse_fixed(hl_str_of(text), &seconds))
        ns = (int64_t)HL_MIN(seconds, most_ns);
    else if (!hl_parse_duration(hl_str_of(text), &ns))
        ns = 0;
    *(int64_t *)target = HL_MIN(ns, most_ns);
    return ns > 0 || hl_fail(err, HL_ERR_USAGE,
                             "'%s' is not a time above 0, such as 30, 500ms or 2min", text);
}

bool hl_flag_divider(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    (void)text;
    return *(size_t *)target == SIZE_MAX || hl_fail(err, HL_ERR_USAGE, "it can be given only once");
}

bool hl_flag_budget(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_str word = hl_str_of(text);
    hl_fixed rate;
    int64_t ns;
    if (hl_str_take_end(&word, HL_S("fps")) || hl_str_take_end(&word, HL_S("FPS")) ||
        hl_str_take_end(&word, HL_S("Hz"))) {
        if (hl_parse_fixed(hl_str_trim(word), &rate) && rate > 0) {
            *(double *)target = 1e6 / hl_fixed_to_double(rate);
            return true;
        }
    } else if (hl_parse_duration(word, &ns) && ns > 0) {
        *(double *)target = (double)ns / 1000;
        return true;
    }
    return hl_fail(err, HL_ERR_USAGE, "'%s' is not a time or a rate, such as 16.7ms or 60fps",
                   text);
}

bool hl_flag_percent(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_str number = hl_str_of(text);
    hl_str_take_end(&number, HL_S("%"));
    hl_fixed percent;
    if (!hl_parse_fixed(number, &percent))
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not a percentage, such as 2 or 0.5%%", text);
    *(double *)target = hl_fixed_to_double(percent) / 100;
    return true;
}

bool hl_flag_choice(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_str rest = hl_str_of(flag->value);
    hl_str choice;
    for (int index = flag->constant; hl_str_split(&rest, '|', &choice); index++) {
        if (hl_str_eq(choice, hl_str_of(text))) {
            memcpy(target, &index, sizeof index);
            return true;
        }
    }
    return hl_fail(err, HL_ERR_USAGE, "'%s' is not one of %s", text, flag->value);
}

/* Insertions, deletions and changes of one letter, and swaps of two. */
static size_t edit_distance(hl_str a, hl_str b)
{
    enum { LONGEST = 32 };
    if (a.len >= LONGEST || b.len >= LONGEST)
        return SIZE_MAX;
    size_t cost[LONGEST][LONGEST];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t k = 0; k <= b.len; k++) {
            cost[i][k] = i + k;
            if (i == 0 || k == 0)
                continue;
            size_t changed = cost[i - 1][k - 1] + (a.ptr[i - 1] != b.ptr[k - 1]);
            cost[i][k] = HL_MIN(changed, HL_MIN(cost[i - 1][k], cost[i][k - 1]) + 1);
            if (i > 1 && k > 1 && a.ptr[i - 1] == b.ptr[k - 2] && a.ptr[i - 2] == b.ptr[k - 1])
                cost[i][k] = HL_MIN(cost[i][k], cost[i - 2][k - 2] + 1);
        }
    }
    return cost[a.len][b.len];
}

void hl_suggest(hl_suggestion *suggestion, hl_str typed, hl_str candidate)
{
    bool abbreviates = typed.len > 3 && hl_str_starts(candidate, typed);
    bool spells_out = candidate.len > 4 && hl_str_starts(typed, candidate);
    size_t distance =
        abbreviates ? 1 : HL_MIN(edit_distance(typed, candidate), spells_out ? 2 : SIZE_MAX);
    if (distance <= (typed.len > 5 ? 2U : 1U) && typed.len > 2 &&
        (!suggestion->best.len || distance < suggestion->distance))
        *suggestion = (hl_suggestion){candidate, distance};
}

static const hl_flag *find_flag(const hl_flag_group *groups, hl_str name, size_t *offset,
                                hl_error *err)
{
    hl_suggestion suggestion = {0};
    for (const hl_flag_group *group = groups; group->flags; group++) {
        for (const hl_flag *flag = group->flags; flag->names; flag++) {
            hl_str known;
            for (hl_str names = hl_str_of(flag->names); hl_str_split(&names, ',', &known);) {
                *offset = group->offset + flag->offset;
                if (hl_str_eq(name, hl_str_trim(known)))
                    return flag;
                hl_suggest(&suggestion, name, hl_str_trim(known));
            }
        }
    }
    hl_error_set(err, HL_ERR_USAGE, "there is no flag %.*s%s%.*s%s", HL_STR_ARG(name),
                 suggestion.best.len ? "; did you mean " : "", HL_STR_ARG(suggestion.best),
                 suggestion.best.len ? "?" : "");
    return NULL;
}

/* Takes the value from the same word, if that has one, as "--top=4" and "-j4" do. A long flag may
 * be given with one dash. */
static const hl_flag *split_word(const hl_flag_group *groups, hl_str *name, const char **text,
                                 size_t *offset, hl_error *err)
{
    const char *word = name->ptr;
    bool is_long = word[1] == '-';
    HL_AUTO(hl_buf) doubled = {0};
    hl_buf_add_byte(&doubled, '-');
    hl_buf_add(&doubled, *name);
    const hl_flag *flag =
        name->len > 2 ? find_flag(groups, hl_buf_str(&doubled), offset, err) : NULL;
    if (flag)
        return flag;
    name->len = is_long ? strcspn(word, "=") : 2;
    *text = word[name->len] ? word + name->len + is_long : NULL;
    flag = find_flag(groups, *name, offset, err);
    if (is_long || !*text || (flag && flag->value))
        return flag;
    hl_error_set(err, HL_ERR_USAGE, "there is no flag %s", word);
    return NULL;
}

/* Applies the flag at `*words`, and moves past its value if that is the next word. */
static bool apply_flag(const hl_flag_group *groups, char ***words, void *arguments, size_t operands,
                       hl_error *err)
{
    hl_str name = hl_str_of(**words);
    const char *text = NULL;
    size_t offset;
    const hl_flag *flag = split_word(groups, &name, &text, &offset, err);
    if (!flag)
        return false;
    if (text && !flag->value && !flag->may_have_value)
        return hl_fail(err, HL_ERR_USAGE, "%.*s takes no value", HL_STR_ARG(name));
    if (!text && flag->value) {
        text = (*words)[1];
        if (!text)
            return hl_fail(err, HL_ERR_USAGE, "%.*s needs a value: %s", HL_STR_ARG(name),
                           flag->value);
        ++*words;
    }
    void *target = (char *)arguments + offset;
    bool ok = flag->parse(flag, text, target, err);
    if (ok && flag->parse == hl_flag_divider)
        *(size_t *)target = operands;
    for (int i = 0; ok && i < flag->more_values; i++) {
        if (!(*words)[1])
            return hl_fail(err, HL_ERR_USAGE, "%.*s needs %s", HL_STR_ARG(name), flag->value);
        ok = flag->parse(flag, *++*words, target, err);
    }
    uint64_t number;
    while (ok && flag->more_numbers && hl_parse_u64(hl_str_of((*words)[1]), &number))
        ok = flag->parse(flag, *++*words, target, err);
    while (ok && flag->more_words && (*words)[1] && (*words)[1][0] != '-')
        ok = flag->parse(flag, *++*words, target, err);
    return ok || hl_fail_within(err, "%.*s", HL_STR_ARG(name));
}

static bool parse(const hl_flag_group *groups, char **words, bool mixed, void *arguments,
                  hl_operands *operands, bool *help, hl_error *err)
{
    bool flags_ended = false;
    for (; *words && !*help; words++) {
        const char *word = *words;
        flags_ended |= !mixed && operands->len;
        if (flags_ended || word[0] != '-' || word[1] == '\0')
            HL_PUSH(*operands, word);
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0)
            *help = true;
        else if (!apply_flag(groups, &words, arguments, operands->len, err))
            return false;
    }
    return true;
}

bool hl_flags_parse(const hl_flag_group *groups, char **words, void *arguments,
                    hl_operands *operands, bool *help, hl_error *err)
{
    return parse(groups, words, true, arguments, operands, help, err);
}

bool hl_flags_parse_before_command(const hl_flag_group *groups, char **words, void *arguments,
                                   hl_operands *operands, bool *help, hl_error *err)
{
    return parse(groups, words, false, arguments, operands, help, err);
}
