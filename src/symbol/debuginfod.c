#include "symbol/debuginfod.h"

#include <pthread.h>
#include <unistd.h>

#include "symbol/library.h"

typedef int finder(void *client, const char *build_id, int size, char **path);

static struct {
    void *(*begin)(void);
    finder *find_debuginfo, *find_executable;
} debuginfod;
static const char *obstacle;

static void load(void)
{
    if (hl_str_trim(hl_str_of(getenv("DEBUGINFOD_URLS"))).len == 0)
        obstacle = "set DEBUGINFOD_URLS to your distribution's server";
    else if (hl_library_load("libdebuginfod.so.1",
                             "debuginfod_begin debuginfod_find_debuginfo "
                             "debuginfod_find_executable",
                             &debuginfod) != HL_LIBRARY_LOADED)
        obstacle = "install libdebuginfod (libdebuginfod1 on Debian)";
}

const char *hl_debuginfod_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return obstacle;
}

char *hl_debuginfod_fetch(hl_fetched_kind kind, hl_str build_id)
{
    /* The library's first use starts libcurl and makes the cache, neither safely on two threads. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (build_id.len == 0 || hl_debuginfod_obstacle())
        return NULL;
    finder *find =
        kind == HL_FETCH_PROGRAM ? debuginfod.find_executable : debuginfod.find_debuginfo;
    char *path = NULL;
    pthread_mutex_lock(&lock);
    static void *client; /* It keeps its connections. */
    if (!client)
        client = debuginfod.begin();
    int fd = client ? find(client, build_id.ptr, (int)build_id.len, &path) : -1;
    pthread_mutex_unlock(&lock);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
