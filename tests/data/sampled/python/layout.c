/* Prints each of hotlap's offsets that differs from the headers that this is compiled with. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "symbol/python/versions.c"

#define SAME(ours, theirs)                                                                     \
    if ((size_t)(ours) != (size_t)(theirs))                                                    \
    faults += printf("%s is %zu, and %s is %zu\n", #ours, (size_t)(ours), #theirs, (size_t)(theirs))
#define FIELD(ours, type, field) SAME(layout->ours, offsetof(type, field))

int main(void)
{
    const hl_python_layout *layout = hl_python_layout_of(PY_MINOR_VERSION);
    int faults = 0;
    SAME(layout->minor, PY_MINOR_VERSION);
#if PY_MINOR_VERSION >= 13
    SAME(0, offsetof(_PyRuntimeState, debug_offsets));
    FIELD(first_interpreter, _Py_DebugOffsets, runtime_state.interpreters_head);
    FIELD(next_interpreter, _Py_DebugOffsets, interpreter_state.next);
    FIELD(first_thread, _Py_DebugOffsets, interpreter_state.threads_head);
    SAME(layout->c_frame, 0);
    FIELD(current_frame, PyThreadState, current_frame);
    FIELD(code, _PyInterpreterFrame, f_executable);
    FIELD(instruction, _PyInterpreterFrame, instr_ptr);
#else
    FIELD(first_interpreter, _PyRuntimeState, interpreters.head);
    FIELD(next_interpreter, PyInterpreterState, next);
#endif
#if PY_MINOR_VERSION >= 10 && PY_MINOR_VERSION <= 12
    FIELD(c_frame, PyThreadState, cframe);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    FIELD(first_thread, PyInterpreterState, threads.head);
    FIELD(current_frame, _PyCFrame, current_frame);
    FIELD(code, _PyInterpreterFrame, f_code);
    FIELD(instruction, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION >= 11
    FIELD(caller, _PyInterpreterFrame, previous);
    FIELD(owner, _PyInterpreterFrame, owner);
    FIELD(name, PyCodeObject, co_qualname);
    FIELD(first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(bytecode, PyCodeObject, co_code_adaptive);
    SAME(HL_PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#else
    FIELD(first_thread, PyInterpreterState, tstate_head);
    FIELD(current_frame, PyThreadState, frame);
    FIELD(caller, PyFrameObject, f_back);
    FIELD(code, PyFrameObject, f_code);
    FIELD(instruction, PyFrameObject, f_lasti);
    FIELD(name, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION == 9
    FIELD(line_table, PyCodeObject, co_lnotab);
#else
    FIELD(line_table, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION == 11
    SAME(HL_PYTHON_IS_ENTRY, offsetof(_PyInterpreterFrame, is_entry));
#elif PY_MINOR_VERSION >= 14
    SAME(HL_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
    SAME(HL_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_CSTACK);
#endif
    FIELD(next_thread, PyThreadState, next);
    FIELD(thread_id, PyThreadState, thread_id);
    FIELD(flags, PyCodeObject, co_flags);
    FIELD(file, PyCodeObject, co_filename);
    FIELD(first_line, PyCodeObject, co_firstlineno);
    SAME(layout->ascii_text, sizeof(PyASCIIObject));
    SAME(layout->wide_text, sizeof(PyCompactUnicodeObject));
    SAME(HL_PYTHON_OB_TYPE, offsetof(PyObject, ob_type));
    SAME(HL_PYTHON_OB_SIZE, offsetof(PyVarObject, ob_size));
    SAME(HL_PYTHON_OB_SIZE, offsetof(PyASCIIObject, length));
    SAME(HL_PYTHON_TP_NAME, offsetof(PyTypeObject, tp_name));
    SAME(HL_PYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    SAME(HL_PYTHON_STR_STATE, offsetof(PyASCIIObject, state));
    return faults != 0;
}
