#include "measure/record/priority.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The scheduler before Linux 6.6 favours any thread that has slept. */
static bool favours_sleepers(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.6") < 0;
}

/* From Linux 6.12, any thread that asks for a short slice is run sooner after it wakes; older
 * kernels ignore that. Only root is granted a larger share or a real-time priority. */
bool hl_run_promptly(bool is_brief)
{
    const int32_t highest_priority = -20;
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return false;
    attributes.runtime_ns = HL_TURN_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    attributes.nice = highest_priority;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    if (is_brief && pthread_setschedparam(pthread_self(), SCHED_FIFO,
                                          &(struct sched_param){.sched_priority = 1}) == 0)
        return true;
    return (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
            attributes.runtime_ns == HL_TURN_NS) ||
           favours_sleepers();
}

static void *try_running_promptly(void *answer)
{
    *(bool *)answer = hl_run_promptly(true);
    return NULL;
}

bool hl_can_run_promptly(void)
{
    bool answer = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, try_running_promptly, &answer) == 0)
        pthread_join(thread, NULL);
    return answer;
}
