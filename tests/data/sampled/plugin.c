/* A library whose one busy function is called NAME, and only ever appears as a caller. */
__attribute__((noinline)) void NAME(void (*burn)(double))
{
    burn(60);
    __asm__ volatile("");
}

void enter(void (*burn)(double)) { NAME(burn); }
