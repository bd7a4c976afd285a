/* A libFuzzer target that runs hotlap's own commands on each input, so that what a reader lets
 * through also reaches the analyses and the writers. tools/fuzz.py chooses the commands.
 *
 * HOTLAP_FUZZ_COMMANDS has a command on each line, where {} stands for the input's file. An input's
 * length picks the line, so a saved input reproduces its fault. In place of a command, a line may
 * name one of parsers.c. */
#include <unistd.h>

#include "harness.h"

enum { MOST_COMMANDS = 16, MOST_WORDS = 24 };

static char path[] = INPUT_PATH;
static char pair[] = "x=" INPUT_PATH;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct {
    char *words[MOST_WORDS + 1];
    int count;
} commands[MOST_COMMANDS];
static size_t command_count;

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    static char *text;
    (void)argc;
    const char *given = getenv("HOTLAP_FUZZ_COMMANDS");
    text = strdup(given ? given : "show {}");
    char name[] = "input-XXXXXX"; /* SQLite opens only a file that has a name. */
    dup2(mkstemp(name), INPUT);
    char *rest = text;
    for (char *line; command_count < MOST_COMMANDS && (line = strsep(&rest, "\n"));) {
        char **words = commands[command_count].words;
        int count = 0;
        words[count++] = (*argv)[0];
        for (char *word; count < MOST_WORDS && (word = strsep(&line, " "));)
            words[count++] = strcmp(word, "{}") == 0     ? path
                             : strcmp(word, "x={}") == 0 ? pair
                                                         : word;
        commands[command_count++].count = count;
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (ftruncate(INPUT, 0) != 0 || pwrite(INPUT, data, size, 0) != (ssize_t)size)
        abort();
    size_t pick = size % command_count;
    if (!run_parser(commands[pick].count, commands[pick].words, (hl_str){(const char *)data, size}))
        hl_main(commands[pick].count, commands[pick].words);
    return 0;
}
