// Leaks a thousand blocks from C.
package main

// #include <stdlib.h>
// void *volatile kept;
// __attribute__((noinline)) void from_c(void) { for (int i = 0; i < 1000; i++) kept = malloc(1001); }
import "C"

func main() { C.from_c() }
