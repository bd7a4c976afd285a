/* Manual pages in roff, from the tables that also give --help. */
#include "cli/help.h"
#include "io/files.h"

/* Keeps roff from reading the text as requests or escapes, or setting its ASCII as typography. */
static void add_escaped(hl_buf *out, const char *text)
{
    for (; *text; text++) {
        bool starts_line = !out->len || out->ptr[out->len - 1] == '\n';
        if (*text == '.' && starts_line)
            hl_buf_add_text(out, "\\&.");
        else if (*text == '\\')
            hl_buf_add_text(out, "\\e");
        else if (*text == '-')
            hl_buf_add_text(out, "\\-");
        else if (*text == '\'')
            hl_buf_add_text(out, "\\(aq");
        else if (*text == '`')
            hl_buf_add_text(out, "\\(ga");
        else if (*text == '\n' && starts_line)
            hl_buf_add_text(out, ".sp\n");
        else
            hl_buf_add_byte(out, *text);
    }
}

static void add_line(hl_buf *out, const char *request, const char *text)
{
    hl_buf_add_text(out, request);
    add_escaped(out, text);
    if (out->ptr[out->len - 1] != '\n')
        hl_buf_add_byte(out, '\n');
}

/* As in "hotlap-pgo-show". Null is the program. */
static const char *page_of(hl_arena *arena, const hl_command *command)
{
    if (!command)
        return "hotlap";
    hl_str name = hl_str_printf(arena, "hotlap-%s", command->name);
    char *space = strchr(name.ptr, ' ');
    if (space)
        *space = '-';
    return name.ptr;
}

static void add_head(hl_buf *out, const char *page, const char *summary, const char *usage)
{
    hl_buf_add_text(out, ".TH ");
    for (const char *at = page; *at; at++)
        hl_buf_add_byte(out, (char)(hl_is_alpha(*at) ? *at - 'a' + 'A' : *at));
    hl_buf_add_text(out, " 1 \"\" \"hotlap " HL_VERSION "\"\n.nh\n.ad l\n.SH NAME\n");
    add_escaped(out, page);
    add_line(out, " \\- ", summary);
    add_line(out, ".SH SYNOPSIS\n.nf\n\\fBhotlap\\fR ", usage);
    hl_buf_add_text(out, ".fi\n");
}

static void add_commands(hl_buf *out, hl_arena *arena, const hl_command *const *commands)
{
    hl_buf_add_text(out, ".SH COMMANDS\n");
    for (; *commands; commands++) {
        hl_buf_printf(out, ".TP\n.BR %s (1)\n", page_of(arena, *commands));
        add_line(out, "", (*commands)->summary);
    }
}

static void add_flags(hl_buf *out, const hl_flag_group *groups)
{
    hl_buf_add_text(out, ".SH OPTIONS\n");
    for (const hl_flag_group *group = groups; group->flags; group++) {
        if (group->title)
            add_line(out, ".SS ", group->title);
        for (const hl_flag *flag = group->flags; flag->names; flag++) {
            if (!flag->help)
                continue;
            hl_buf_add_text(out, ".TP\n\\fB");
            add_escaped(out, flag->names);
            if (flag->value) {
                hl_buf_add_text(out, "\\fR \\fI");
                add_escaped(out, flag->value);
            }
            add_line(out, "\\fR\n", flag->help);
        }
    }
}

static void add_program(hl_buf *out, hl_arena *arena)
{
    add_head(out, "hotlap", HL_PURPOSE, "COMMAND [FLAGS] [FILE...]");
    add_line(out, ".SH DESCRIPTION\n",
             "Given a profile, a trace or benchmark results, hotlap says where the time goes.\n"
             "Given two, it says what changed and whether that is more than noise.\n"
             "It also records profiles, times commands and drives profile-guided builds.\n"
             "With a file in place of a command, it runs `hotlap show`.");
    add_commands(out, arena, hl_commands);
    HL_AUTO(hl_buf) formats = {0};
    hl_list_formats(",\n", &formats);
    add_line(
        out,
        ".SH FORMATS\nThey are told from their content, and also read from gzip, zstd or a pipe:\n",
        hl_buf_cstr(&formats));
    add_line(out, ".SH ENVIRONMENT\n.TP\n.B BROWSER\n", "The command that --open runs.");
    add_line(out, ".TP\n.B NO_COLOR\n", "Turns colour off.");
    add_line(out, ".TP\n.B HOTLAP_MEMORY_LIMIT\n", "The bytes of memory to read a trace within.");
    add_line(out, ".TP\n.B TMPDIR\n", "Where temporary files go.");
    add_line(out, ".SH EXIT STATUS\n", HL_EXIT_STATUSES ".");
}

static void add_command(hl_buf *out, hl_arena *arena, const hl_command *command)
{
    add_head(out, page_of(arena, command), command->summary,
             hl_cstr_printf(arena, "%s %s", command->name, command->usage));
    add_line(out, ".SH DESCRIPTION\n", command->description);
    if (command->subcommands)
        add_commands(out, arena, command->subcommands);
    else
        add_flags(out, command->groups);
    add_line(out, ".SH EXAMPLES\n.nf\n", command->examples);
    hl_buf_add_text(out, ".fi\n.SH SEE ALSO\n.BR hotlap (1)\n");
}

/* Null is the program. */
static bool write_page(const hl_command *command, const char *folder, hl_arena *arena,
                       hl_error *err)
{
    hl_buf page = {0};
    if (command)
        add_command(&page, arena, command);
    else
        add_program(&page, arena);
    const char *path = hl_cstr_printf(arena, "%s/%s.1", folder, page_of(arena, command));
    return hl_write_file(path, hl_str_from_buf(arena, &page), err);
}

static bool run(void *arguments, hl_error *err)
{
    hl_job *job = arguments;
    if (job->operands.len != 1)
        return hl_fail(err, HL_ERR_USAGE, "name one folder for the pages");
    const char *folder = job->operands.at[0];
    bool ok = hl_make_folders(folder, err) && write_page(NULL, folder, &job->arena, err);
    for (size_t i = 0; ok && hl_command_at(i); i++)
        ok = write_page(hl_command_at(i), folder, &job->arena, err);
    return ok;
}

const hl_command hl_command_manual = {
    .name = "manual",
    .usage = "FOLDER",
    .summary = "Write the manual pages",
    .description = "Writes hotlap.1, and a page for each command. `make install` does this too.",
    .examples = "  hotlap manual man1\n"
                "  hotlap manual share/man/man1\n",
    .groups = (const hl_flag_group[]){{0}},
    .size = sizeof(hl_job),
    .run = run,
};
