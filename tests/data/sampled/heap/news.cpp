// Each form of new, with a size of its own.
#include <new>

struct alignas(128) Wide {
    char bytes[1280];
};
struct Plain {
    char bytes[1001];
};

void *volatile kept;

[[gnu::noipa]] void plain() { kept = new Plain; }
[[gnu::noipa]] void array() { kept = new char[1002]; }
[[gnu::noipa]] void quiet() { kept = new (std::nothrow) char[1003]; }
[[gnu::noipa]] void aligned() { kept = new Wide; }

int main()
{
    plain(), array(), quiet(), aligned();
    delete static_cast<Wide *>(kept);
    try {
        kept = new char[std::size_t(1) << 60];
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
