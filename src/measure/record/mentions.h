/* mentions.h: a guess at what a command will run, for choices that must be made before it starts.
 */
#ifndef HL_RECORD_MENTIONS_H
#define HL_RECORD_MENTIONS_H

#include "measure/record.h"

/* Shells and build tools, which may start anything. */
#define HL_LAUNCHER_WORDS "sh bash dash zsh busybox make just task mise bazel bazelisk"

/* Whether the request's command, or the script that it starts with, has one of these words, which
 * have blanks between them. In the command, a word is a run of letters and digits. */
bool hl_command_mentions(const hl_record_request *request, const char *words);

#endif
