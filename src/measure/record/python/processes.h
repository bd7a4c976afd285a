/* processes.h: which running processes have a CPython, and where. Any thread may call these. */
#ifndef HL_RECORD_PYTHON_PROCESSES_H
#define HL_RECORD_PYTHON_PROCESSES_H

#include "symbol/python/versions.h"

typedef struct hl_python_processes hl_python_processes;

typedef struct {
    hl_python python;
    uint32_t serial; /* Differs for each process, and after an exec. 0 if it has no Python. */
} hl_python_process;

hl_python_processes *hl_python_processes_new(void);
void hl_python_processes_free(hl_python_processes *all);

/* Looks at the process the first time, and after it was forgotten. */
hl_python_process hl_python_process_of(hl_python_processes *all, uint32_t pid);
/* For a process that is new or has called exec; or with `unless_found`, one that may have loaded an
 * interpreter. */
void hl_python_process_forget(hl_python_processes *all, uint32_t pid, bool unless_found);

#endif
