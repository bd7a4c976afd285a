#include "exec/words.h"

#include "exec/process.h"
#include "io/escape.h"

/* Takes one word from `*at`. False if a quote is left open. */
static bool take_word(const char **at, hl_buf *word)
{
    char quote = 0;
    const char *c = *at;
    for (; *c && (quote || !hl_is_blank(*c)); c++) {
        if (*c == quote) {
            quote = 0;
        } else if (!quote && (*c == '\'' || *c == '"')) {
            quote = *c;
        } else if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("$`\"\\\n", c[1])))) {
            if (*++c != '\n')
                hl_buf_add_byte(word, *c);
        } else {
            hl_buf_add_byte(word, *c);
        }
    }
    *at = c;
    return !quote;
}

/* False if a quote is left open. */
static bool split(const char *text, hl_arena *arena, hl_paths *out)
{
    hl_paths_add_all(arena, out, NULL); /* Even an empty vector has its null. */
    bool ok = true;
    for (const char *at = text; ok && *at;) {
        if (hl_is_blank(*at) || (at[0] == '\\' && at[1] == '\n')) {
            at++;
            continue;
        }
        hl_buf word = {0};
        ok = take_word(&at, &word);
        hl_paths_add(arena, out, hl_str_from_buf(arena, &word).ptr);
    }
    return ok;
}

const char *const *hl_words_of(hl_arena *arena, const char *text)
{
    hl_paths words = {0};
    split(text, arena, &words);
    return words.at;
}

bool hl_argv_of(const char *shell, const char *line, hl_arena *arena, const char *const **out,
                hl_error *err)
{
    return hl_argv_in(NULL, shell, line, arena, out, err);
}

bool hl_argv_in(const char *const *environment, const char *shell, const char *line,
                hl_arena *arena, const char *const **out, hl_error *err)
{
    const char *text = shell ? shell : line;
    hl_paths argv = {0};
    if (!split(text, arena, &argv))
        return hl_fail(err, HL_ERR_USAGE, "`%s` leaves a quote open", text);
    if (argv.len == 0)
        return hl_fail(err, HL_ERR_USAGE, "the %s is empty", shell ? "shell" : "command");
    const char *name = argv.at[0];
    argv.at[0] = strchr(name, '/') ? name : hl_find_program(arena, environment, name);
    if (!argv.at[0])
        return hl_fail(err, HL_ERR_CHILD, "there is no program called %s on PATH", name);
    if (shell)
        hl_paths_add_all(arena, &argv, (const char *[]){"-c", line, NULL});
    *out = argv.at;
    return true;
}

const char *hl_shell_line(hl_arena *arena, const char *const *words)
{
    hl_buf line = {0};
    for (size_t i = 0; words[i]; i++) {
        hl_buf_add_text(&line, i ? " " : "");
        hl_escape_shell(&line, hl_str_of(words[i]));
    }
    return hl_str_from_buf(arena, &line).ptr;
}

const char *hl_quoted(hl_arena *arena, const char *word)
{
    return hl_shell_line(arena, (const char *[]){word, NULL});
}

const char *hl_replaced(hl_arena *arena, const char *text, const char *old, const char *new)
{
    hl_buf result = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        hl_buf_printf(&result, "%.*s%s", (int)(at - text), text, new);
    hl_buf_add_text(&result, text);
    return hl_str_from_buf(arena, &result).ptr;
}

const char *hl_path_of_word(hl_arena *arena, const char *const *environment, const char *folder,
                            const char *word)
{
    const char *home = hl_environment_value(environment, HL_S("HOME"));
    return home && hl_str_starts(hl_str_of(word), HL_S("~/")) ? hl_path_join(arena, home, word + 2)
                                                              : hl_path_from(arena, folder, word);
}

char hl_open_quote(hl_str text)
{
    char quote = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\\' && quote != '\'')
            i++;
        else if (c == quote)
            quote = 0;
        else if (!quote && (c == '\'' || c == '"'))
            quote = c;
    }
    return quote;
}

bool hl_next_variable(const char **text, hl_str *name)
{
    for (const char *at; (at = strchr(*text, '$'));) {
        *name = (hl_str){at += 1 + (at[1] == '{'), 0};
        while (hl_is_alnum(at[name->len]) || at[name->len] == '_')
            name->len++;
        *text = at + name->len;
        if (name->len)
            return true;
    }
    return false;
}

static void add_pieces(const char *text, hl_arena *arena, hl_paths *out)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, " \t\n'\"`<>|&;()=,:");
        if (length)
            hl_paths_add(arena, out, hl_str_copy(arena, (hl_str){text, length}).ptr);
    }
}

void hl_add_possible_paths(const char *line, hl_arena *arena, hl_paths *out)
{
    HL_AUTO(hl_buf) word = {0};
    for (const char *at = line; *at; at += *at != '\0') {
        word.len = 0;
        take_word(&at, &word);
        if (!word.len)
            continue;
        const char *whole = hl_str_copy(arena, hl_buf_str(&word)).ptr;
        hl_paths_add(arena, out, whole);
        add_pieces(whole, arena, out);
    }
}
