#include "cli/console.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/threads.h"
#include "base/utf8.h"

enum { QUIET_START_MS = 1000, REFRESH_MS = 100, USUAL_WIDTH = 100, NARROWEST = 40, WIDEST = 160 };

static bool is_capable_terminal(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

static bool wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(refusal && refusal[0]);
}

static size_t width_of(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return USUAL_WIDTH;
    return HL_MIN(HL_MAX((size_t)size.ws_col, NARROWEST), WIDEST);
}

void hl_console_settle(hl_console *console)
{
    if (console->showing_progress)
        fputs("\r\x1b[K", stderr);
    console->showing_progress = false;
}

static void say(hl_console *console, const char *label, const char *colour, const char *message)
{
    hl_console_settle(console);
    HL_AUTO(hl_buf) line = {0};
    if (wants_colour(STDERR_FILENO))
        hl_buf_printf(&line, "hotlap: \x1b[%sm%s:\x1b[0m ", colour, label);
    else
        hl_buf_printf(&line, "hotlap: %s: ", label);
    hl_utf8_add_printable(&line, hl_str_of(message));
    fprintf(stderr, "%s\n", hl_buf_cstr(&line));
}

void hl_console_error(hl_console *console, const char *message)
{
    say(console, "error", "1;31", message);
}

static void on_notice(void *context, hl_notice_kind kind, const char *message)
{
    hl_console *console = context;
    if (console->transcript) {
        hl_utf8_add_printable(console->transcript, hl_notice_without_quotation(hl_str_of(message)));
        hl_buf_add_byte(console->transcript, '\n');
    }
    if (kind == HL_NOTICE_DAMAGE && console->strict) {
        if (console->damage.kind == HL_ERR_NONE)
            hl_error_set(&console->damage, HL_ERR_INPUT, "%s (an error under --strict)", message);
    } else if (!console->quiet) {
        say(console, kind == HL_NOTICE_CHOICE ? "note" : "warning",
            kind == HL_NOTICE_CHOICE ? "1" : "1;33", message);
    }
}

static void on_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    hl_console *console = context;
    if (!console->interactive || console->quiet || hl_clock_ms() < console->next_progress_ms)
        return;
    console->next_progress_ms = hl_clock_ms() + REFRESH_MS;
    console->showing_progress = true;
    HL_AUTO(hl_buf) name = {0};
    hl_utf8_add_printable(&name, hl_str_of(activity));
    hl_str shown = hl_utf8_tail(hl_buf_str(&name), width_of(STDERR_FILENO) - 24);
    fprintf(stderr, "\r%.*s", HL_STR_ARG(shown));
    if (total)
        fprintf(stderr, ": %.0f%% of %.0f MB", 100.0 * (double)done / (double)total,
                (double)total / 1e6);
    else if (done)
        fprintf(stderr, ": %.0f MB", (double)done / 1e6);
    fputs(" ...\x1b[K", stderr);
}

void hl_console_init(hl_console *console)
{
    *console = (hl_console){
        .observer = {on_notice, on_progress, console},
        .interactive = is_capable_terminal(STDERR_FILENO),
        .next_progress_ms = hl_clock_ms() + QUIET_START_MS,
    };
}

bool hl_console_can_redraw(void)
{
    return is_capable_terminal(STDOUT_FILENO);
}

hl_page hl_console_page(bool to_file)
{
    if (to_file || !isatty(STDOUT_FILENO))
        return (hl_page){.width = USUAL_WIDTH};
    return (hl_page){width_of(STDOUT_FILENO), true, wants_colour(STDOUT_FILENO)};
}
