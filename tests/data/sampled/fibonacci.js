// Recursion that V8 compiles while it runs.
/* global process */
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
fibonacci(Number(process.argv[2]));
