#include "measure/observe.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"
#include "exec/machine.h"
#include "exec/process_tree.h"
#include "measure/protocol.h"

#define TICK_S 0.05
#define LEAST_REPORT_GAP_S 0.01

enum { CHUNK = 65536 };

typedef struct {
    const hl_observation_request *request;
    hl_observation *out;
    hl_process_tree tree;
    double start_s;
    hl_protocol heard;
} watcher;

static double now_s(void)
{
    return (double)hl_clock_ns() / 1e9;
}

/* Returns how many bytes came: 0 at the end of the output, and -1 if there are none for now. */
static ssize_t listen_to(watcher *self, int output)
{
    char chunk[CHUNK];
    ssize_t count = read(output, chunk, sizeof chunk);
    if (count >= 0)
        hl_protocol_hear(&self->heard, (hl_str){chunk, (size_t)count}, now_s() - self->start_s);
    return count;
}

/* A count is paired with the CPU time of the moment when it came, or not used at all. */
static void note_report(watcher *self, bool is_last)
{
    hl_launch_samples *samples = &self->out->samples;
    double time_s = now_s() - self->start_s;
    self->heard.is_news = false;
    if (!samples->reports.len ||
        (is_last ? self->heard.operations != HL_LAST(samples->reports).operations
                 : time_s - HL_LAST(samples->reports).time_s >= LEAST_REPORT_GAP_S))
        HL_PUSH(samples->reports,
                (hl_progress_sample){time_s, hl_process_tree_read(&self->tree, false).cpu_s,
                                     self->heard.operations});
}

static bool has_ended(pid_t program)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)program, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid &&
           (info.si_code != CLD_STOPPED || info.si_status == SIGTTIN || info.si_status == SIGTTOU);
}

static bool attend(void *context, pid_t program, pid_t group, int output)
{
    watcher *self = context;
    hl_launch_samples *samples = &self->out->samples;
    hl_process_tree_leave_out(&self->tree, group);
    fcntl(output, F_SETFL, O_NONBLOCK);
    int64_t stop_after_ns = self->request->stop_after_ns;
    double stop_s = stop_after_ns ? (double)stop_after_ns / 1e9 : INFINITY;
    struct pollfd watched = {output, POLLIN};
    for (double next_tick_s = TICK_S; !has_ended(program);) {
        double time_s = now_s() - self->start_s;
        if (time_s >= next_tick_s || time_s >= stop_s) {
            hl_tree_usage reading = hl_process_tree_read(&self->tree, true);
            HL_PUSH(samples->ticks, (hl_usage_sample){time_s, reading.cpu_s, reading.background_s,
                                                      reading.resident_bytes});
            next_tick_s = time_s + TICK_S;
        }
        samples->dismissed = time_s >= stop_s;
        if (samples->dismissed)
            return true;
        /* The pipe closes a moment before the program can be waited for. */
        int wait_ms = watched.fd < 0 ? 1 : (int)ceil(1000 * (fmin(next_tick_s, stop_s) - time_s));
        if (poll(&watched, 1, wait_ms) > 0 && listen_to(self, output) == 0)
            watched.fd = -1;
        if (self->heard.is_news)
            note_report(self, false);
    }
    for (int chunks = 0; chunks < 64 && listen_to(self, output) > 0; chunks++)
        continue;
    if (!isnan(self->heard.operations))
        note_report(self, true);
    return false;
}

bool hl_observe(const hl_observation_request *request, hl_observation *out, hl_error *err)
{
    *out = (hl_observation){0};
    hl_launcher *launcher;
    if (!hl_launcher_open(&launcher, err))
        return false;
    watcher self = {request, out, {request->background}, .heard = hl_protocol_begin()};
    hl_launch_request launch = request->launch;
    launch.output = HL_OUTPUT_PIPE;
    launch.attend = attend;
    launch.attendant = &self;
    hl_launch_result result;
    hl_process_tree_begin(&self.tree);
    hl_load_mark load = hl_load_now();
    self.start_s = now_s();
    bool ok = hl_launch(launcher, &launch, &result, err);
    out->samples.cpu_s = hl_process_tree_end(&self.tree);
    out->samples.other_cores = hl_load_since(load) * (double)sysconf(_SC_NPROCESSORS_ONLN);
    out->samples.first_s = self.heard.first_s;
    hl_buf_add(&out->check, hl_buf_str(&self.heard.check));
    out->samples.wall_s = result.wall_s;
    out->samples.peak_bytes = result.peak_bytes;
    out->exit_code = out->samples.dismissed ? 0 : result.exit_code;
    hl_launcher_close(launcher);
    if (ok && self.heard.fault.kind) {
        *err = self.heard.fault;
        ok = false;
    }
    hl_protocol_free(&self.heard);
    return ok;
}

void hl_observation_free(hl_observation *observation)
{
    free(observation->samples.reports.at);
    free(observation->samples.ticks.at);
    hl_buf_free(&observation->check);
}
