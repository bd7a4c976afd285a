#include "measure/subjects.h"

#include "base/number.h"

typedef struct {
    const char *name;
    const char **values;
    size_t count;
} axis;

static bool refuse_size(hl_error *err)
{
    return hl_fail(err, HL_ERR_USAGE, "the parameters give more than %d commands",
                   HL_MOST_SUBJECTS);
}

/* A backslash keeps a comma or another backslash. */
static axis axis_of_list(const char *name, const char *list, hl_arena *arena)
{
    char *text = HL_ARENA_NEW(arena, char, strlen(list) + 1);
    axis out = {name, HL_ARENA_NEW(arena, const char *, strlen(list) + 1), 1};
    out.values[0] = text;
    for (; *list; list++, text++) {
        if (*list == ',')
            out.values[out.count++] = text + 1;
        else
            *text = *(list += list[0] == '\\' && (list[1] == ',' || list[1] == '\\'));
    }
    return out;
}

static bool parse_signed(const char *text, hl_fixed *out, hl_error *err)
{
    return hl_parse_signed_fixed(hl_str_of(text), out) ||
           hl_fail(err, HL_ERR_USAGE, "--parameter-scan: '%s' is not a number", text);
}

static size_t decimals_of(const char *number)
{
    const char *point = strchr(number, '.');
    return point ? strlen(point + 1) : 0;
}

static const char *spell(hl_fixed value, size_t decimals, hl_arena *arena)
{
    hl_buf text = {0};
    hl_buf_add_text(&text, value < 0 ? "-" : "");
    hl_format_fixed(&text, value < 0 ? -value : value);
    size_t present = decimals_of(hl_buf_cstr(&text));
    if (present < decimals) {
        hl_buf_add_text(&text, present ? "" : ".");
        hl_buf_repeat(&text, '0', decimals - present);
    }
    return hl_str_from_buf(arena, &text).ptr;
}

static bool axis_of_scan(const hl_subject_recipe *recipe, hl_arena *arena, axis *out, hl_error *err)
{
    const char *const *words = recipe->scan.at;
    const char *step_text = recipe->step ? recipe->step : "1";
    hl_fixed first;
    hl_fixed last;
    hl_fixed step;
    if (!parse_signed(words[1], &first, err) || !parse_signed(words[2], &last, err) ||
        !parse_signed(step_text, &step, err))
        return false;
    if (!recipe->step && (first % HL_FIXED_ONE || last % HL_FIXED_ONE))
        return hl_fail(err, HL_ERR_USAGE, "a scan over fractions needs a step: -D STEP");
    if (step <= 0 || last < first)
        return hl_fail(err, HL_ERR_USAGE, "a scan must run upwards, by a step above 0");
    if ((last - first) / step >= HL_MOST_SUBJECTS)
        return refuse_size(err);
    size_t count = (size_t)((last - first) / step) + 1;
    *out = (axis){words[0], HL_ARENA_NEW(arena, const char *, count), count};
    for (size_t i = 0; i < count; i++) {
        size_t decimals = HL_MAX(decimals_of(words[1]), i ? decimals_of(step_text) : 0);
        out->values[i] = spell(first + (hl_fixed)i * step, decimals, arena);
    }
    return true;
}

static bool starts_with_slot(hl_str text, const char *name)
{
    return hl_str_take(&text, HL_S("{")) && hl_str_take(&text, hl_str_of(name)) &&
           hl_str_starts(text, HL_S("}"));
}

/* Replaces each {NAME}, in one pass. Sets a bit of `used` for each parameter that it met. */
static const char *fill(const char *pattern, const hl_subject_spec *spec, uint64_t *used,
                        hl_arena *arena)
{
    hl_buf text = {0};
    for (hl_str rest = hl_str_of(pattern); rest.len;) {
        size_t i = HL_COUNT_WHILE(k, spec->parameter_count,
                                  !starts_with_slot(rest, spec->parameters[k].name));
        bool found = i < spec->parameter_count;
        hl_buf_add(&text, found ? hl_str_of(spec->parameters[i].value) : hl_str_slice(rest, 0, 1));
        rest = hl_str_from(rest, found ? strlen(spec->parameters[i].name) + 2 : 1);
        *used |= (uint64_t)found << i % 64;
    }
    return hl_str_from_buf(arena, &text).ptr;
}

static const char *fill_hook(hl_texts hooks, size_t subject, const hl_subject_spec *spec,
                             hl_arena *arena)
{
    uint64_t used = 0;
    return hooks.len ? fill(hooks.at[hooks.len > 1 ? subject : 0], spec, &used, arena) : NULL;
}

static hl_subject_spec describe(const hl_subject_recipe *recipe, const axis *axes,
                                size_t axis_count, size_t index, hl_arena *arena)
{
    hl_parameter *parameters = HL_ARENA_NEW(arena, hl_parameter, axis_count);
    for (size_t i = 0, rest = index / recipe->commands.len; i < axis_count; rest /= axes[i++].count)
        parameters[i] = (hl_parameter){axes[i].name, axes[i].values[rest % axes[i].count]};
    hl_subject_spec spec = {.parameters = parameters, .parameter_count = axis_count};
    uint64_t used = 0;
    spec.name = spec.line =
        fill(recipe->commands.at[index % recipe->commands.len], &spec, &used, arena);
    size_t name = axis_count && recipe->names.len == 1 ? 0 : index;
    if (name < recipe->names.len) {
        used = 0;
        spec.name = fill(recipe->names.at[name], &spec, &used, arena);
    }
    spec.label = spec.name;
    for (size_t i = 0; i < axis_count && recipe->names.len < 2; i++)
        if (!(used >> i % 64 & 1))
            spec.label = hl_cstr_printf(arena, "%s (%s = %s)", spec.label, parameters[i].name,
                                        parameters[i].value);
    return spec;
}

static void add_hooks(const hl_subject_recipe *recipe, size_t index, hl_subject_spec *spec,
                      hl_arena *arena)
{
    spec->setup = fill_hook(recipe->setups, index, spec, arena);
    spec->prepare = fill_hook(recipe->prepares, index, spec, arena);
    spec->conclude = fill_hook(recipe->concludes, index, spec, arena);
    spec->cleanup = fill_hook(recipe->cleanups, index, spec, arena);
}

static void number_twins(hl_subjects *subjects, hl_arena *arena)
{
    for (size_t i = subjects->len; i-- > 0;) {
        size_t twins =
            HL_SUM(size_t, k, i, strcmp(subjects->at[k].label, subjects->at[i].label) == 0);
        if (twins)
            subjects->at[i].label =
                hl_cstr_printf(arena, "%s #%zu", subjects->at[i].label, twins + 1);
    }
}

static bool check_hooks(const char *flag, hl_texts hooks, size_t count, hl_error *err)
{
    return hooks.len <= 1 || hooks.len == count ||
           hl_fail(err, HL_ERR_USAGE, "give %s once, or once for each of the %zu commands", flag,
                   count);
}

bool hl_subjects_expand(const hl_subject_recipe *recipe, hl_arena *arena, hl_subjects *out,
                        hl_error *err)
{
    if (recipe->scan.len > 3 || (recipe->step && !recipe->scan.len))
        return hl_fail(err, HL_ERR_USAGE, "give -P once at most, and -D only with it");
    axis *axes = HL_ARENA_NEW(arena, axis, recipe->lists.len / 2 + 1);
    size_t axis_count = 0;
    if (recipe->scan.len && !axis_of_scan(recipe, arena, &axes[axis_count++], err))
        return false;
    for (size_t i = 0; i + 1 < recipe->lists.len; i += 2)
        axes[axis_count++] = axis_of_list(recipe->lists.at[i], recipe->lists.at[i + 1], arena);
    size_t count = recipe->commands.len;
    for (size_t i = 0; i < axis_count; i++) {
        for (size_t k = 0; k < i; k++)
            if (strcmp(axes[i].name, axes[k].name) == 0)
                return hl_fail(err, HL_ERR_USAGE, "two parameters are called %s", axes[i].name);
        count *= axes[i].count;
        if (count > HL_MOST_SUBJECTS)
            return refuse_size(err);
    }
    if (recipe->names.len > count)
        return hl_fail(err, HL_ERR_USAGE, "there are more names than commands");
    size_t first = recipe->reference != NULL;
    count += first;
    if (!check_hooks("--setup", recipe->setups, count, err) ||
        !check_hooks("--prepare", recipe->prepares, count, err) ||
        !check_hooks("--conclude", recipe->concludes, count, err) ||
        !check_hooks("--cleanup", recipe->cleanups, count, err))
        return false;
    *out = (hl_subjects){HL_ARENA_NEW(arena, hl_subject_spec, count), count};
    const char *name = recipe->reference_name ? recipe->reference_name : recipe->reference;
    for (size_t i = 0; i < count; i++) {
        out->at[i] = i < first ? (hl_subject_spec){recipe->reference, name, name}
                               : describe(recipe, axes, axis_count, i - first, arena);
        add_hooks(recipe, i, &out->at[i], arena);
    }
    number_twins(out, arena);
    return true;
}
