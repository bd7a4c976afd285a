/* embed LIBPYTHON ARGUMENT...: loads the interpreter only when it is running, as PyInstaller does. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    int (*python_main)(int, char **) = library ? dlsym(library, "Py_BytesMain") : 0;
    return python_main && python_main(argc - 1, argv + 1) == 0 ? 0 : 1;
}
