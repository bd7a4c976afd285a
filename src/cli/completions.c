/* Scripts that complete hotlap's commands, flags and choices in bash, zsh and fish. */
#include "cli/help.h"

typedef struct {
    const char *name;
    const char *start, *end;
    /* For when the words so far are `before`, and one of `commands` comes next. */
    void (*add_commands)(hl_buf *out, const char *before, const hl_command *const *commands);
    void (*add_flags)(hl_buf *out, const hl_command *command);
} shell;

/* The flags that the help shows. All zero but `group` is the start. */
typedef struct {
    const hl_flag_group *group;
    const hl_flag *flag;
} flag_walk;

static bool next_flag(flag_walk *walk)
{
    for (; walk->group->flags; walk->group++, walk->flag = NULL)
        for (walk->flag = walk->flag ? walk->flag + 1 : walk->group->flags; walk->flag->names;
             walk->flag++)
            if (walk->flag->help)
                return true;
    return false;
}

static bool next_name(hl_str *names, hl_str *name)
{
    bool found = hl_str_split(names, ',', name);
    *name = found ? hl_str_trim(*name) : HL_S("");
    return found;
}

/* Capitals stand for the user's own value, as in "NAME|PID". */
static bool has_choices(const hl_flag *flag)
{
    return flag->add_values || (flag->value && strchr(flag->value, '|') && *flag->value >= 'a');
}

static void add_choices(hl_buf *out, const hl_flag *flag)
{
    if (flag->add_values) {
        flag->add_values(out);
        return;
    }
    for (const char *at = flag->value; *at; at++)
        hl_buf_add_byte(out, (char)(*at == '|' ? ' ' : *at));
}

/* The first sentence, for use between single quotes, with a backslash before each of `special`. */
static void add_hint(hl_buf *out, const char *text, const char *special)
{
    for (; *text && !(text[0] == '.' && (text[1] == ' ' || !text[1])); text++) {
        if (strchr(special, *text))
            hl_buf_add_byte(out, '\\');
        if (*text == '\'')
            hl_buf_add_text(out, "'\\'");
        hl_buf_add_byte(out, *text);
    }
}

static void add_bash_commands(hl_buf *out, const char *before, const hl_command *const *commands)
{
    hl_buf_printf(out, "    '%s ') words='", before);
    for (; *commands; commands++)
        hl_buf_printf(out, "%s ", hl_command_word(*commands));
    hl_buf_add_text(out, "' ;;\n");
}

static void add_bash_flags(hl_buf *out, const hl_command *command)
{
    hl_str name;
    hl_buf_printf(out, "    '%s '*)\n        case $last in\n", command->name);
    for (flag_walk walk = {command->groups}; next_flag(&walk);) {
        if (!walk.flag->value)
            continue;
        hl_buf_add_text(out, "        ");
        for (hl_str names = hl_str_of(walk.flag->names); next_name(&names, &name);)
            hl_buf_printf(out, "%.*s%s", HL_STR_ARG(name), names.len ? "|" : ") words='");
        if (has_choices(walk.flag))
            add_choices(out, walk.flag);
        hl_buf_add_text(out, "' ;;\n");
    }
    hl_buf_add_text(out, "        *) [[ $word == -* ]] && words='--help");
    for (flag_walk walk = {command->groups}; next_flag(&walk);)
        for (hl_str names = hl_str_of(walk.flag->names); next_name(&names, &name);)
            hl_buf_printf(out, " %.*s", HL_STR_ARG(name));
    hl_buf_add_text(out, "' ;;\n        esac ;;\n");
}

static void add_zsh_commands(hl_buf *out, const char *before, const hl_command *const *commands)
{
    hl_buf_printf(out, "    '%s ')\n        local -a known=(\n", before);
    for (; *commands; commands++) {
        hl_buf_printf(out, "            '%s:", hl_command_word(*commands));
        add_hint(out, (*commands)->summary, "\\");
        hl_buf_add_text(out, "'\n");
    }
    hl_buf_add_text(out, "        )\n        _describe command known || _files ;;\n");
}

static void add_zsh_flags(hl_buf *out, const hl_command *command)
{
    hl_buf_printf(out, "    '%s '*)\n        _arguments -S \\\n", command->name);
    for (flag_walk walk = {command->groups}; next_flag(&walk);) {
        hl_str name;
        for (hl_str names = hl_str_of(walk.flag->names); next_name(&names, &name);) {
            hl_buf_printf(out, "            '*%.*s[", HL_STR_ARG(name));
            add_hint(out, walk.flag->help, "\\[]:");
            hl_buf_add_byte(out, ']');
            if (has_choices(walk.flag)) {
                hl_buf_add_text(out, ":choice:(");
                add_choices(out, walk.flag);
                hl_buf_add_byte(out, ')');
            } else if (walk.flag->value) {
                hl_buf_add_text(out, ":value:_files");
            }
            hl_buf_add_text(out, "' \\\n");
        }
    }
    hl_buf_add_text(out, "            '*:file:_files' ;;\n");
}

static void add_fish_commands(hl_buf *out, const char *before, const hl_command *const *commands)
{
    for (; *commands; commands++) {
        hl_buf_printf(out, "complete -c hotlap -n '__hotlap_after \"%s \"' -a %s -d '", before,
                      hl_command_word(*commands));
        add_hint(out, (*commands)->summary, "\\");
        hl_buf_add_text(out, "'\n");
    }
}

static void add_fish_flags(hl_buf *out, const hl_command *command)
{
    for (flag_walk walk = {command->groups}; next_flag(&walk);) {
        hl_buf_printf(out, "complete -c hotlap -n '__hotlap_after \"%s *\"'", command->name);
        hl_str name;
        for (hl_str names = hl_str_of(walk.flag->names); next_name(&names, &name);) {
            bool is_long = hl_str_take(&name, HL_S("--"));
            hl_str_take(&name, HL_S("-"));
            hl_buf_printf(out, " -%c %.*s", is_long ? 'l' : 's', HL_STR_ARG(name));
        }
        if (has_choices(walk.flag)) {
            hl_buf_add_text(out, " -x -a '");
            add_choices(out, walk.flag);
            hl_buf_add_byte(out, '\'');
        } else if (walk.flag->value) {
            hl_buf_add_text(out, " -r");
        }
        hl_buf_add_text(out, " -d '");
        add_hint(out, walk.flag->help, "\\");
        hl_buf_add_text(out, "'\n");
    }
}

/* Each script matches the finished words after "hotlap", with a space after the last. */
static const shell shells[] = {
    {"bash",
     "_hotlap() {\n"
     "    local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
     "    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n",
     "    esac\n"
     "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
     "}\n"
     "complete -o default -F _hotlap hotlap\n",
     add_bash_commands, add_bash_flags},
    {"zsh",
     "#compdef hotlap\n"
     "_hotlap() {\n"
     "    case \"${words[2,CURRENT-1]} \" in\n",
     "    *) _files ;;\n"
     "    esac\n"
     "}\n"
     "if [[ $funcstack[1] == _hotlap ]]; then _hotlap \"$@\"; else compdef _hotlap hotlap; fi\n",
     add_zsh_commands, add_zsh_flags},
    {"fish",
     "function __hotlap_after\n"
     "    set -l words (commandline -opc)\n"
     "    set -e words[1]\n"
     "    string match -q -- $argv[1] \"$words \"\n"
     "end\n",
     "", add_fish_commands, add_fish_flags},
};

static void add_script(hl_buf *out, const shell *dialect)
{
    hl_buf_add_text(out, dialect->start);
    dialect->add_commands(out, "", hl_commands);
    dialect->add_commands(out, "help", hl_commands);
    for (size_t i = 0; hl_command_at(i); i++) {
        const hl_command *command = hl_command_at(i);
        if (command->subcommands)
            dialect->add_commands(out, command->name, command->subcommands);
        else
            dialect->add_flags(out, command);
    }
    hl_buf_add_text(out, dialect->end);
}

static bool run(void *context, hl_error *err)
{
    hl_job *job = context;
    for (size_t i = 0; job->operands.len == 1 && i < HL_COUNT(shells); i++) {
        if (strcmp(job->operands.at[0], shells[i].name) != 0)
            continue;
        if (!hl_job_open_output(job, err))
            return false;
        add_script(hl_sink_buf(job->sink), &shells[i]);
        return true;
    }
    return hl_fail(err, HL_ERR_USAGE, "name one shell: bash, zsh or fish");
}

const hl_command hl_command_completions = {
    .name = "completions",
    .usage = "bash|zsh|fish",
    .summary = "Print the script that completes hotlap's commands and flags in a shell",
    .description = "`make install` puts these where the shells find them. Without that, have the "
                   "shell's start-up\nfile read the script.",
    .examples = "  hotlap completions bash > hotlap.bash\n"
                "  hotlap completions fish > hotlap.fish\n",
    .groups = (const hl_flag_group[]){{0}},
    .size = sizeof(hl_job),
    .run = run,
};
