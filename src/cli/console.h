/* console.h: warnings, errors and progress on standard error, and what the terminal is like. */
#ifndef HL_CONSOLE_H
#define HL_CONSOLE_H

#include "base/error.h"
#include "base/observer.h"
#include "write/document/document.h"

typedef struct {
    hl_observer observer; /* Points back here, so a console must not move. */
    bool quiet;           /* Say nothing but errors. */
    bool strict;          /* Keep the first damage in `damage`, and do not warn of it. */
    hl_error damage;
    hl_buf *transcript; /* If set, it gets a line for each notice, quiet or not. */

    char *const *argv; /* The command line, for a node that must run it again. */

    int exit_status; /* Of a command that succeeds: `record` passes on its program's. */
    bool interactive, showing_progress;
    int64_t next_progress_ms;
} hl_console;

void hl_console_init(hl_console *console);

/* Takes down the progress line, if one is up. */
void hl_console_settle(hl_console *console);
void hl_console_error(hl_console *console, const char *message);

/* Whether standard output is a terminal that can be cleared. */
bool hl_console_can_redraw(void);

/* How to lay out text that goes to standard output, or with `to_file` elsewhere. */
hl_page hl_console_page(bool to_file);

#endif
