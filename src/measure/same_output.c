#include "measure/same_output.h"

#include <stdio.h>

enum { CONTEXT = 30 };

/* Completes an excerpt of a line from `next`, which was just read, and what follows it. */
static void add_rest(hl_buf *text, hl_str before, int next, FILE *file)
{
    if (next == EOF && before.len == 0) {
        hl_buf_add_text(text, "nothing");
        return;
    }
    hl_buf_printf(text, "\"%.*s", HL_STR_ARG(before));
    for (int i = 0; i < CONTEXT && next != EOF && next != '\n'; i++, next = getc(file))
        hl_buf_add_byte(text, (char)(next ? next : '?'));
    hl_buf_add_text(text, next == EOF ? "\" with no newline" : "\"");
}

static bool compare(FILE *base, FILE *new, hl_error *err)
{
    char before[2 * CONTEXT];
    size_t kept = 0;
    unsigned long long line = 1;
    int a = getc_unlocked(base);
    int b = getc_unlocked(new);
    for (; a == b && a != EOF; a = getc_unlocked(base), b = getc_unlocked(new)) {
        if (kept == sizeof before)
            memcpy(before, before + CONTEXT, kept = CONTEXT);
        before[kept] = (char)(a ? a : '?');
        kept = a == '\n' ? 0 : kept + 1;
        line += a == '\n';
    }
    if (ferror(base) || ferror(new))
        return hl_fail_errno(err, "cannot read the output back");
    if (a == b)
        return true;
    hl_buf text = {0};
    add_rest(&text, (hl_str){before, kept}, a, base);
    hl_buf_add_text(&text, " against ");
    add_rest(&text, (hl_str){before, kept}, b, new);
    hl_error_set(err, HL_ERR_CHILD, "their output differs at line %llu: %s", line,
                 hl_buf_cstr(&text));
    hl_buf_free(&text);
    return false;
}

bool hl_same_output(const char *base_path, const char *new_path, hl_error *err)
{
    FILE *base = fopen(base_path, "rb");
    FILE *new = fopen(new_path, "rb");
    bool ok =
        base && new ? compare(base, new, err) : hl_fail_errno(err, "cannot read the output back");
    if (base)
        fclose(base);
    if (new)
        fclose(new);
    return ok;
}
