// A library with operators of its own. With WITH_MALLOC it also replaces malloc and, like jemalloc,
// does not call that from new.
#include <cstddef>
#include <new>

extern "C" void *__libc_malloc(size_t);
extern "C" void *__libc_memalign(size_t, size_t);
extern "C" void __libc_free(void *);

static int calls;

static void *take(size_t size)
{
    calls++;
    void *block = __libc_malloc(size);
    return block ? block : throw std::bad_alloc();
}

void *operator new(size_t size) { return take(size); }
void *operator new[](size_t size) { return take(size); }
void *operator new[](size_t size, const std::nothrow_t &) noexcept { return __libc_malloc(size); }
void *operator new(size_t size, std::align_val_t to) { return __libc_memalign(size_t(to), size); }
void operator delete(void *block, size_t, std::align_val_t) noexcept { __libc_free(block); }

#ifdef WITH_MALLOC
extern "C" void *malloc(size_t size) { return __libc_malloc(size); }
#endif

extern "C" int uses_own_new()
{
    char *volatile block = new char;
    return block ? calls : 0;
}
