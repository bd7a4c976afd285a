/* The parsers whose commands would run the input, or take it from another program or the system. */
#include <math.h>
#include <unistd.h>

#include "analyze/runs/launch_samples.h"
#include "base/hash.h"
#include "cli/command.h"
#include "exec/machine.h"
#include "exec/process_tree.h"
#include "exec/task_store.h"
#include "exec/words.h"
#include "harness.h"
#include "io/proc.h"
#include "measure/launch_log.h"
#include "measure/protocol.h"
#include "measure/record/running.h"
#include "pgo/own_folder.h"
#include "pgo/program.h"
#include "pgo/reconfigure.h"
#include "pgo/shims.h"
#include "pgo/workload.h"
#include "read/inputs.h"
#include "read/stacks/jit/logs.h"
#include "symbol/python/threads.h"

typedef struct {
    hl_str input;
    int count;
    char **words; /* The parser's name, in the place of a program's, and what follows it. */
    hl_arena arena;
    hl_console console;
    hl_error err;
} trial;

static void program(trial *self)
{
    hl_program_inspect(INPUT_PATH, &(hl_program){0}, &self->err);
}

static void list(trial *self)
{
    hl_inputs inputs;
    stand_in_for(FOLDERS, self->input);
    hl_inputs_gather((const char *[]){"@" INPUT_PATH}, 1, NULL, &self->console.observer, &inputs,
                     &self->err);
    hl_inputs_free(&inputs);
}

/* The rest of the words are a command, whose tasks are in the folder `tasks`. */
static void replies(trial *self)
{
    hl_remove_tree("tasks", &self->err);
    stand_in_for(PROGRAMS, self->input);
    hl_main(self->count, self->words);
}

/* Heard at once and in pieces, the output must say the same. */
static void protocol(trial *self)
{
    hl_protocol whole = hl_protocol_begin();
    hl_protocol_hear(&whole, self->input, 0);
    hl_protocol_hear(&whole, HL_S(""), 0);
    hl_protocol heard = hl_protocol_begin();
    hl_launch_samples samples = {.wall_s = 1, .cpu_s = 1, .dismissed = self->input.len % 2};
    hl_str rest = self->input;
    for (size_t size = 1; size; rest = hl_str_from(rest, size)) {
        size = rest.len ? HL_MIN(rest.len, 1 + (size_t)(uint8_t)rest.ptr[0] % 32) : 0;
        samples.wall_s += 0.03;
        hl_protocol_hear(&heard, hl_str_slice(rest, 0, size), samples.wall_s);
        if (heard.is_news)
            HL_PUSH(samples.reports,
                    (hl_progress_sample){samples.wall_s, samples.wall_s, heard.operations});
        heard.is_news = false;
    }
    if (fmax(whole.operations, -1) != fmax(heard.operations, -1) ||
        isnan(whole.first_s) != isnan(heard.first_s) ||
        !hl_str_eq(hl_buf_str(&whole.check), hl_buf_str(&heard.check)) ||
        strcmp(whole.fault.message, heard.fault.message) != 0)
        abort();
    double figures[HL_LAUNCH_FIGURES];
    const char *unit;
    hl_launch_figures_of(&samples, (double)(self->input.len % 3), figures, &unit, &self->err);
    free(samples.reports.at);
    hl_protocol_free(&whole);
    hl_protocol_free(&heard);
}

static void shell_words(trial *self, const char *line)
{
    const char *const *argv;
    hl_paths programs = {0};
    hl_argv_of(NULL, line, &self->arena, &argv, &self->err);
    hl_workload_programs(&(hl_workload){.command = line}, &self->arena, &programs);
}

/* A command's name and its words, a line for each. Nothing is run. */
static void flags(trial *self)
{
    HL_VEC(char *) words = {0};
    for (hl_str rest = self->input, word; hl_str_split(&rest, '\n', &word);)
        HL_PUSH(words, (char *)hl_str_copy(&self->arena, word).ptr);
    HL_PUSH(words, NULL);
    const hl_command *command;
    for (size_t i = 0; words.len > 1 && (command = hl_command_at(i)); i++) {
        if (command->subcommands || strcmp(command->name, words.at[0]) != 0)
            continue;
        void *arguments = hl_alloc(1, command->size);
        if (command->defaults)
            memcpy(arguments, command->defaults, command->size);
        hl_operands operands = {0};
        (command->parse ? command->parse : hl_flags_parse)(command->groups, words.at + 1, arguments,
                                                           &operands, &(bool){false}, &self->err);
        if (operands.len)
            shell_words(self, operands.at[0]);
        if (command->release)
            command->release(arguments);
        free((void *)operands.at);
        free(arguments);
    }
    free((void *)words.at);
}

static void proc_maps(trial *self)
{
    hl_profile *profile = hl_profile_new();
    hl_perf_replay replay;
    hl_read_request request = {.observer = &self->console.observer};
    hl_perf_replay_init(&replay, &(hl_perf_origin){.request = &request}, profile);
    stand_in_for(SMALL_FILES, self->input);
    hl_introduce_process(&replay, (uint32_t)getpid());
    hl_proc_status_id(1, "Tgid:");
    hl_perf_replay_free(&replay);
    hl_profile_free(profile);
}

static bool read_input(void *context, uint64_t address, void *out, size_t size)
{
    const hl_str *input = context;
    return address <= input->len && size <= input->len - address &&
           memcpy(out, input->ptr + address, size);
}

/* The input is an interpreter's memory, from address 0. It is also taken as the agent's frames,
 * which a program can write over. */
static void python_memory(trial *self)
{
    hl_profile *profile = hl_profile_new();
    hl_perf_replay replay;
    hl_read_request request = {.observer = &self->console.observer};
    hl_perf_replay_init(&replay, &(hl_perf_origin){.request = &request}, profile);
    hl_perf_process *process = hl_perf_process_of(&replay.processes, 1);
    hl_perf_record record = {{HL_PERF_SAMPLE}, &(hl_perf_event){.fields = HL_SAMPLE_IP}};
    record.sample = (hl_perf_sample){.python.frames = self->input};
    hl_perf_replay_stack(&replay, process, &record);
    hl_python_memory memory = {read_input, &self->input};
    for (unsigned minor = HL_PYTHON_OLDEST; minor <= HL_PYTHON_NEWEST; minor++) {
        hl_python python = {HL_PYTHON_READABLE, (uint8_t)minor, hl_python_layout_of(minor)};
        char frames[4096];
        hl_python_find_thread(&python, &memory, 1, &(hl_python_thread){0});
        record.sample.python.frames =
            (hl_str){frames, hl_python_stack(&python, &memory, 8, NULL, frames, sizeof frames)};
        hl_perf_replay_stack(&replay, process, &record);
    }
    hl_perf_replay_finish(&replay, &self->err);
    hl_perf_replay_free(&replay);
    hl_profile_free(profile);
}

/* The tree is never ended, which would kill the processes that the input names. */
static void proc_stat(trial *self)
{
    static hl_process_tree tree;
    stand_in_for(SMALL_FILES, self->input);
    hl_load_since(hl_load_now());
    hl_process_tree_read(&tree, true);
}

static void stored_tasks(trial *self)
{
    hl_task_store store = {&self->arena, "tasks"};
    hl_launch_log log = {0};
    stand_in_for(SMALL_FILES, self->input);
    if (hl_store_get_failure(&store, "key", &self->err))
        hl_console_error(&self->console, self->err.message);
    hl_store_tell_notices(&store, "result", &self->console.observer);
    hl_launch_log_load("log", "host", &log, &self->err);
    for (size_t i = 0; i < log.lines.len; i++)
        hl_launch_line_worked(log.lines.at[i]);
    hl_launch_log_free(&log);
}

static void build_folder(trial *self)
{
    hl_shims_read("build", &self->arena);
    hl_own_folder_check(&self->arena, "build", &self->err);
    stand_in_for(SMALL_FILES, self->input);
    hl_reconfiguration_of("/app", "build", "/copy", "/dev/null", &self->arena);
}

static void add_piece(hl_jit_logs *logs, hl_jit_runtime runtime, hl_str log, size_t from, size_t to)
{
    hl_jit_piece piece = {0, from, 1 + runtime, .runtime = runtime, (uint32_t)(to - from)};
    hl_buf body = {0};
    hl_buf_add(&body, HL_BYTES_OF(piece));
    hl_buf_add(&body, hl_str_slice(log, from, to));
    hl_jit_logs_add(logs, hl_buf_str(&body));
    hl_buf_free(&body);
}

/* As both kinds of log, the second half first, and then each piece of code is named. */
static void jit_logs(trial *self)
{
    hl_jit_logs logs = {0};
    hl_profile *profile = hl_profile_new();
    hl_jit_frames frames = {0};
    stand_in_for(SMALL_FILES, self->input);
    hl_jit_logs_add(&logs, self->input);
    for (hl_jit_runtime runtime = HL_JIT_OF_V8; runtime <= HL_JIT_OF_JVM; runtime++) {
        add_piece(&logs, runtime, self->input, self->input.len / 2, self->input.len);
        add_piece(&logs, runtime, self->input, 0, self->input.len / 2);
    }
    for (uint32_t i = 0; i < logs.table.codes.len; i++)
        hl_jit_add_frames(&logs, hl_jit_place(i, self->input.len % 64), profile, &frames);
    uint32_t *ids = hl_alloc_ids(frames.len);
    hl_jit_intern_frames(&frames, profile, ids);
    free(ids);
    free(frames.at);
    hl_profile_free(profile);
    hl_jit_logs_free(&logs);
}

bool run_parser(int count, char **words, hl_str input)
{
    static const struct {
        const char *name;
        void (*run)(trial *self);
    } parsers[] = {
        {"program", program},
        {"list", list},
        {"replies", replies},
        {"protocol", protocol},
        {"flags", flags},
        {"jit-logs", jit_logs},
        {"proc-maps", proc_maps},
        {"proc-stat", proc_stat},
        {"python-memory", python_memory},
        {"stored-tasks", stored_tasks},
        {"build-folder", build_folder},
    };
    for (size_t i = 0; i < HL_COUNT(parsers); i++) {
        if (strcmp(words[1], parsers[i].name) != 0)
            continue;
        trial self = {input, count - 1, words + 1};
        hl_console_init(&self.console);
        parsers[i].run(&self);
        stand_in_for(NOTHING, HL_S(""));
        hl_arena_free(&self.arena);
        return true;
    }
    return false;
}
