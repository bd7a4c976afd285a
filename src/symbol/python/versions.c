#include "symbol/python/versions.h"

const hl_python_layout *hl_python_layout_of(unsigned minor)
{
    /* clang-format off */
    static const hl_python_layout layouts[] = {
    /*       interpreter   thread           frame            code                             str */
        { 9, 32,  0,  8,   8, 176,  0, 24,  24, 32, 104,  0, 36, 112, 104, 40, 120,   0,   0, 48, 72},
        {10, 32,  0,  8,   8, 176, 48, 24,  24, 32,  96,  0, 36, 112, 104, 40, 120,   0,   0, 48, 72},
        {11, 40,  0, 16,   8, 152, 56,  8,  48, 32,  56, 69, 48, 128, 112, 72, 136, 168, 184, 48, 72},
        {12, 40,  0, 72,   8, 136, 56,  0,   8,  0,  56, 70, 48, 128, 112, 68, 136, 176, 192, 40, 56},
        {13, 40, 64, 72,   8, 152,  0, 72,   8,  0,  56, 70, 48, 128, 112, 68, 136, 184, 200, 40, 56},
        {14, 40, 64, 72,   8, 152,  0, 72,   8,  0,  56, 74, 48, 128, 112, 68, 136, 192, 208, 40, 56},
    };
    /* clang-format on */
    bool is_known = minor >= HL_PYTHON_OLDEST && minor <= HL_PYTHON_NEWEST;
    return is_known ? &layouts[minor - HL_PYTHON_OLDEST] : NULL;
}

/* As PY_VERSION_HEX. Py_Version came with 3.11; the two before it are told by what they added. */
static bool find_version(hl_python_symbol_finder *find, void *context,
                         const hl_python_memory *memory, uint64_t *version)
{
    uint64_t address = find(context, "Py_Version");
    if (address)
        return hl_python_word(memory, address, version);
    *version = 0;
    if (find(context, "Py_NewRef"))
        *version = 0x030a00f0;
    else if (find(context, "PyCMethod_New"))
        *version = 0x030900f0;
    return true;
}

bool hl_python_identify(hl_python_symbol_finder *find, void *context,
                        const hl_python_memory *memory, hl_python *out)
{
    enum { LEVEL = 0xf0, CANDIDATE = 0xc0 }; /* Structures still change in alphas and betas. */
    if (!find(context, HL_PYTHON_LANDMARK))
        return false;
    uint64_t version;
    *out = (hl_python){HL_PYTHON_NO_ACCESS, .runtime = find(context, "_PyRuntime"),
                       .code_type = find(context, "PyCode_Type")};
    if (!find_version(find, context, memory, &version))
        return true;
    out->minor = (uint8_t)(version >> 16);
    const hl_python_layout *layout = hl_python_layout_of(out->minor);
    if (!layout || version >> 24 != 3 || (version & LEVEL) < CANDIDATE || !out->runtime)
        out->support = HL_PYTHON_UNKNOWN_VERSION;
    else if (find(context, "_Py_DecRefShared"))
        out->support = HL_PYTHON_FREE_THREADED;
    else if (find(context, "_Py_NegativeRefcount") ||
             (out->minor <= 12 && find(context, "_Py_ForgetReference"))) /* Py_TRACE_REFS. */
        out->support = HL_PYTHON_DEBUG_BUILD;
    else
        out->support = HL_PYTHON_READABLE;
    out->layout = out->support == HL_PYTHON_READABLE ? layout : NULL;
    return true;
}
