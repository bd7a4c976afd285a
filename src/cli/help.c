#include "cli/help.h"

#include "read/read.h"

enum { WIDTH = 100, SUMMARY_COLUMN = 15, FLAG_HELP_COLUMN = 28 };

/* Breaks `text` at its spaces into lines of the help's width, which begin at column `indent`. The
 * first goes on from where `out` ends, if there is room. */
static void add_wrapped(hl_buf *out, hl_str text, size_t indent)
{
    size_t line = hl_str_find_last_byte(hl_buf_str(out), '\n') + 1;
    bool needs_line = out->len > line && out->len - line + 1 >= indent;
    hl_str word;
    for (; hl_str_split(&text, ' ', &word); needs_line = false) {
        if (needs_line || out->len - line + 1 + word.len > WIDTH) {
            hl_buf_add_byte(out, '\n');
            line = out->len;
        }
        size_t column = out->len - line;
        hl_buf_repeat(out, ' ', column < indent ? indent - column : 1);
        hl_buf_add(out, word);
    }
    hl_buf_add_byte(out, '\n');
}

void hl_list_formats(const char *separator, hl_buf *out)
{
    for (size_t i = 0; hl_format_name(i); i++)
        hl_buf_printf(out, "%s%s", i ? separator : "", hl_format_name(i));
}

static void list_commands(const hl_command *const *commands, hl_buf *out)
{
    hl_buf_add_text(out, "\nCommands:\n");
    for (; *commands; commands++)
        hl_buf_printf(out, "  %-*s%s\n", SUMMARY_COLUMN - 2, hl_command_word(*commands),
                      (*commands)->summary);
}

void hl_describe_program(hl_buf *out)
{
    hl_buf_add_text(out, "hotlap " HL_PURPOSE ".\n\n"
                         "Usage: hotlap COMMAND [FLAGS] [FILE...]\n"
                         "       hotlap FILE            the same as `hotlap show FILE`\n");
    list_commands(hl_commands, out);
    hl_buf_add_text(
        out, "\nFormats, told from their content and also read from gzip, zstd or a pipe:\n");
    HL_AUTO(hl_buf) formats = {0};
    hl_list_formats(", ", &formats);
    add_wrapped(out, hl_buf_str(&formats), 2);
    hl_buf_add_text(out, "\nExamples:\n"
                         "  hotlap record -o profile.pb.gz -- ./program\n"
                         "  hotlap flame profile.pb.gz -o flame.svg\n"
                         "  hotlap bench './old input' './new input'\n\n"
                         "`hotlap COMMAND --help` has each command's flags and examples.\n"
                         "Exit status: " HL_EXIT_STATUSES ".\n");
}

static void list_flags(const hl_flag_group *groups, hl_buf *out)
{
    for (const hl_flag_group *group = groups; group->flags; group++) {
        if (group->title)
            hl_buf_printf(out, "\n%s:\n", group->title);
        for (const hl_flag *flag = group->flags; flag->names; flag++) {
            if (!flag->help)
                continue;
            hl_buf_printf(out, "  %s%s%s", flag->names, flag->value ? " " : "",
                          flag->value ? flag->value : "");
            add_wrapped(out, hl_str_of(flag->help), FLAG_HELP_COLUMN);
        }
    }
}

void hl_describe_command(const hl_command *command, hl_buf *out)
{
    hl_buf_printf(out, "Usage: hotlap %s %s\n\n%s\n\nExamples:\n%s", command->name, command->usage,
                  command->description, command->examples);
    if (!command->subcommands) {
        list_flags(command->groups, out);
        return;
    }
    list_commands(command->subcommands, out);
    hl_buf_printf(out, "\n`hotlap %s COMMAND --help` has each one's flags and examples.\n",
                  command->name);
}
