/* reader.h: reading the Python stack of a thread from outside its process. A reader serves one
 * thread of hotlap's at a time. */
#ifndef HL_RECORD_PYTHON_READER_H
#define HL_RECORD_PYTHON_READER_H

#include "measure/record/python/processes.h"
#include "symbol/python/stack.h"

typedef struct hl_python_reader hl_python_reader;

hl_python_reader *hl_python_reader_new(void);
void hl_python_reader_free(hl_python_reader *reader);

/* The stack, as in symbol/python/stack.h. It lasts until the next call. */
hl_str hl_python_read_stack(hl_python_reader *reader, const hl_python_process *process,
                            uint32_t tid);

#endif
