/* A busy program that exports what CPython does, and claims to be of VERSION. SIGN is one more
 * function, such as only a debug build has. */
#include <time.h>

const unsigned long Py_Version = VERSION;
char _PyRuntime[4096], PyCode_Type[512];

void SIGN(void)
{
}

void PyEval_EvalCode(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void)
{
    PyEval_EvalCode();
}
