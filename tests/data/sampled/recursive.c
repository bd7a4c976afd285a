/* Direct and mutual recursion, with calls that can be counted by hand. */
static volatile long steps;

int odd(int n);

int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int even(int n)
{
    steps++;
    return n ? odd(n - 1) : 1;
}

int odd(int n)
{
    steps++;
    return n ? even(n - 1) : 0;
}

int main(void)
{
    fib(15);
    even(100);
    return 0;
}
