// Names that a demangler can get wrong: templates, operators, lambdas and local classes.
#include <cstdlib>

#define APART __attribute__((noipa))

static volatile long sink;
static long rounds;

#define SPIN for (long i = 0; i < rounds; i++) sink = sink + i

namespace {
struct Shape {
    APART Shape() { SPIN; }
    APART ~Shape() { SPIN; }
    APART bool operator<(const Shape &) const { SPIN; return true; }
    APART void operator()(int) && { SPIN; }
    APART operator unsigned long() const { SPIN; return 1; }
    template <class T> APART Shape &operator<<(T) { SPIN; return *this; }
};
} // namespace

namespace geometry {
template <class T, int N> APART const T *scale(T (*)(int)) { SPIN; return nullptr; }
template <class F> APART auto apply(F f) -> decltype(f(1)) { return f(1) + 1; }
} // namespace geometry

APART static void run(const char *)
{
    Shape shape;
    sink = shape < shape;
    sink = static_cast<unsigned long>(shape << 1.5);
    static_cast<Shape &&>(shape)(1);
    geometry::scale<unsigned long, 3>(nullptr);
    geometry::apply([](int x) APART { SPIN; return x; });
}

int main(int, char **argv)
{
    rounds = std::atol(argv[1]);
    run(argv[0]);
}
