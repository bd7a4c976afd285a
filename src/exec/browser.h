/* browser.h: showing a file in the user's web browser. */
#ifndef HL_BROWSER_H
#define HL_BROWSER_H

#include "base/base.h"

/* Tries each command in $BROWSER, which has ":" between them, or without that the desktop's own
 * opener. The file takes the place of a command's %s, or else follows it. The browser outlives
 * hotlap. */
bool hl_open_in_browser(const char *path, hl_error *err);

#endif
