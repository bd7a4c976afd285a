#include "exec/words.h"

#include "exec/process.h"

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

/* The vector has room for two more words before its null. */
static bool split(const char *text, hl_arena *arena, const char ***out, size_t *count)
{
    *out = HL_ARENA_NEW(arena, const char *, strlen(text) / 2 + 4);
    *count = 0;
    hl_buf word = {0};
    bool ok = true;
    for (const char *at = text; ok && *at;) {
        if (hl_is_blank(*at) || (at[0] == '\\' && at[1] == '\n')) {
            at++;
            continue;
        }
        word.len = 0;
        ok = take_word(&at, &word);
        (*out)[(*count)++] = hl_str_copy(arena, hl_buf_str(&word)).ptr;
    }
    hl_buf_free(&word);
    return ok;
}

const char *const *hl_words_of(hl_arena *arena, const char *text)
{
    const char **words;
    size_t count;
    split(text, arena, &words, &count);
    return words;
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
    const char **argv;
    size_t count;
    hl_buf word = {0};
    bool ok = split(text, arena, &argv, &count) ||
              hl_fail(err, HL_ERR_USAGE, "`%s` leaves a quote open", text);
    if (ok && count == 0)
        ok = hl_fail(err, HL_ERR_USAGE, "the %s is empty", shell ? "shell" : "command");
    if (ok && !strchr(argv[0], '/')) {
        ok = hl_find_program_in(environment, argv[0], &word) ||
             hl_fail(err, HL_ERR_CHILD, "there is no program called %s on PATH", argv[0]);
        argv[0] = hl_str_copy(arena, hl_buf_str(&word)).ptr;
    }
    hl_buf_free(&word);
    if (shell) {
        argv[count++] = "-c";
        argv[count] = line;
    }
    *out = argv;
    return ok;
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
        while (hl_is_alpha(at[name->len]) || hl_is_digit(at[name->len]) || at[name->len] == '_')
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
            HL_PUSH(*out, hl_str_copy(arena, (hl_str){text, length}).ptr);
    }
}

void hl_add_possible_paths(const char *line, hl_arena *arena, hl_paths *out)
{
    hl_buf word = {0};
    for (const char *at = line; *at; at += *at != '\0') {
        word.len = 0;
        take_word(&at, &word);
        if (!word.len)
            continue;
        const char *whole = hl_str_copy(arena, hl_buf_str(&word)).ptr;
        HL_PUSH(*out, whole);
        add_pieces(whole, arena, out);
    }
    hl_buf_free(&word);
}
