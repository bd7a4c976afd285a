#include "measure/record/command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/proc.h"
#include "io/signals.h"

enum { GRACE_MS = 2000, POLL_MS = 10 };

bool hl_command_prepare(const hl_record_request *request, const char *const *environment,
                        hl_recorded_command *out, hl_error *err)
{
    int input = request->input ? open(request->input, O_RDONLY | O_CLOEXEC) : -1;
    int output = request->output
                     ? open(request->output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
                     : -1;
    hl_child_request how = {
        request->argv,
        environment,
        request->folder,
        request->confinement,
        {request->input ? input : STDIN_FILENO, request->output ? output : STDOUT_FILENO,
         request->output ? output : STDERR_FILENO},
        .searches_path = true,
        .dies_with_hotlap = true,
        .is_held = true,
    };
    *out = (hl_recorded_command){0};
    bool ok = (how.streams[0] >= 0 && how.streams[1] >= 0 && hl_child_start(&how, &out->child)) ||
              hl_fail_errno(err, "cannot start %s", request->argv[0]);
    hl_interrupts_forward(out->child.pid);
    hl_close(&input);
    hl_close(&output);
    return ok;
}

bool hl_command_release(const hl_record_request *request, hl_recorded_command *command,
                        hl_error *err)
{
    hl_child_release(&command->child);
    int cause = hl_child_close(&command->child);
    return !cause ||
           hl_fail(err, HL_ERR_CHILD, "cannot start %s: %s", request->argv[0], strerror(cause));
}

static bool reap(hl_recorded_command *command, int options)
{
    int status = 0;
    struct rusage usage = {0};
    if (command->child.pid == 0 || wait4(command->child.pid, &status, options, &usage) == 0)
        return command->child.pid == 0;
    hl_interrupts_forward(0);
    command->child.pid = 0;
    command->exit_code = hl_exit_code(status);
    command->peak_resident_bytes = (uint64_t)usage.ru_maxrss * 1024;
    return true;
}

bool hl_command_has_ended(hl_recorded_command *command)
{
    return reap(command, WNOHANG);
}

static void signal_tree(pid_t pid, int number)
{
    hl_ids tree = {0};
    hl_proc_add_process(&tree, (uint32_t)pid);
    hl_proc_add_descendants(&tree);
    for (size_t i = 0; i < tree.len; i++)
        kill((pid_t)tree.at[i], number);
    free(tree.at);
}

void hl_command_end(hl_recorded_command *command)
{
    if (command->child.pid == 0)
        return;
    hl_child_close(&command->child);
    signal_tree(command->child.pid, SIGTERM);
    for (int64_t limit = hl_clock_ms() + GRACE_MS; hl_clock_ms() < limit;) {
        if (hl_command_has_ended(command))
            return;
        poll(NULL, 0, POLL_MS);
    }
    signal_tree(command->child.pid, SIGKILL);
    reap(command, 0);
}
