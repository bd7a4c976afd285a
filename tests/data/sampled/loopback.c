/* Preloaded into a server that has no option for its address, so that it listens on loopback. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET)
        ((struct sockaddr_in *)address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address->sa_family == AF_INET6) /* ::ffff:127.0.0.1 */
        ((struct sockaddr_in6 *)address)->sin6_addr =
            (struct in6_addr){{{[10] = 0xff, 0xff, 127, 0, 0, 1}}};
    return syscall(SYS_bind, fd, address, size);
}
