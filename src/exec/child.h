/* child.h: the one way to start a child process.
 *
 * Three modules decide how to wait for one: process.h runs a helper to its end, launch.h times a
 * program, and measure/record/command.h lets one be sampled. */
#ifndef HL_CHILD_H
#define HL_CHILD_H

#include <sys/types.h>

#include "exec/confine.h"

enum { HL_NEW_GROUP = -1 };
/* How many of the last bytes that a program printed go into the message of its failure. */
enum { HL_KEPT_OUTPUT = 1200 };

typedef struct {
    const char *const *argv;           /* Ends with null. */
    const char *const *environment;    /* Null for hotlap's own. */
    const char *folder;                /* Null for the current one. */
    const hl_confinement *confinement; /* Null for none. It needs a `folder`. */
    int streams[3];                    /* Become its descriptors 0, 1 and 2, in that order. */
    pid_t group;           /* The process group to join: 0 for hotlap's, or HL_NEW_GROUP. */
    bool searches_path;    /* argv[0] is looked up on PATH. Linux only. */
    bool dies_with_hotlap; /* Even if hotlap is killed. Linux only. */
    bool is_held;          /* It waits just before its exec, until hl_child_release. */
} hl_child_request;

typedef struct {
    pid_t pid;
    int64_t started_ns; /* By hl_clock_ns, as late as can be. */
    int gate;           /* The socket on which a held child waits, or -1. */
    int *exec_errno;    /* In shared memory, where the child can set it. */
} hl_child;

/* False, with errno set, if no process could be made; for a failed exec see hl_child_close. It
 * does not allocate, so it may run under hl_cleanup_lock. The caller waits for `out->pid`. */
bool hl_child_start(const hl_child_request *request, hl_child *out);

/* Lets a held child go on, and returns when its exec has succeeded or failed. */
void hl_child_release(hl_child *child);

/* Frees what hl_child_start took; a child that is still held then exits. Once the child has been
 * waited for or released, the result is the errno that kept its program from starting, or 0. */
int hl_child_close(hl_child *child);

/* As fork, for a copy of hotlap that has no signal handlers and nothing to clean up. On Linux the
 * copy gets `death_signal`, unless that is 0, when hotlap ends. */
pid_t hl_fork(int death_signal);

/* Replaces this process with a program on PATH, and returns only if that fails. */
void hl_become(const char *const *argv, hl_error *err);

/* Whether descendants that lose their parent become hotlap's children. Linux only. */
void hl_adopt_orphans(bool on);

/* Waits for the child to end, and returns its status as waitpid gives it; -1 if there is none. */
int hl_wait_for(pid_t pid);

/* A status from waitpid as a shell gives it: the exit status, or 128 plus the fatal signal. */
int hl_exit_code(int status);

/* Adds to the message "; it printed: " and `printed` on one line, unless that is blank. */
void hl_add_printed(hl_error *err, hl_str printed);

#endif
