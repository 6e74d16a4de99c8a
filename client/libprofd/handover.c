#include "client/libprofd/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define DEFAULT_SOCKET "/run/profd/socket"

static void log_debug(const char *what, const char *subject, const char *why)
{
    const char *wanted = secure_getenv("PROFD_DEBUG");
    if (!wanted || !wanted[0] || strcmp(wanted, "0") == 0)
        return;
    const char *words[] = {"libprofd: ", what, subject, ": ", why, "\n"};
    struct iovec parts[sizeof words / sizeof *words];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        parts[i] = (struct iovec){(char *)words[i], strlen(words[i])};
    int saved = errno;
    (void)!writev(STDERR_FILENO, parts, sizeof parts / sizeof *parts);
    errno = saved;
}

void profd_handover_log(const char *what, const char *why)
{
    log_debug(what, "", why);
}

static const char *errno_text(void)
{
    return strerrordesc_np(errno) ?: "unknown error";
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + length;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    int saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

int profd_handover_connect(void)
{
    const char *path = secure_getenv("PROFD_SOCKET");
    if (!path || !path[0])
        path = DEFAULT_SOCKET;
    int fd = connect_to(path);
    if (fd < 0)
        log_debug("calls do nothing until profd answers at ", path, errno_text());
    return fd;
}

/* Checks RLIMIT_FSIZE first, because exceeding it would kill the program with SIGXFSZ. */
static bool set_size(int fd)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct mark_ring)) {
        errno = EFBIG;
        return false;
    }
    return ftruncate(fd, sizeof(struct mark_ring)) == 0 &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

struct mark_ring *profd_handover_create(struct mark_ring *address, int *fd)
{
    struct mark_ring *ring = MAP_FAILED;
    *fd = memfd_create("profd-marks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd >= 0 && set_size(*fd))
        ring = mmap(address, sizeof *ring, PROT_READ | PROT_WRITE,
                    MAP_SHARED | (address ? MAP_FIXED : 0), *fd, 0);
    if (ring == MAP_FAILED) {
        profd_handover_log("cannot make a ring", errno_text());
        return NULL;
    }
    ring->version = MARK_RING_VERSION;
    return ring;
}

struct mark_ring *profd_handover_detach(struct mark_ring *ring)
{
    if (!ring)
        return NULL;
    int saved = errno;
    /* The memory must stay writable: if a signal handler called fork(), the libprofd call that it
     * interrupted goes on writing here. */
    if (mmap(ring, sizeof *ring, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
        munmap(ring, sizeof *ring);
        ring = NULL;
    }
    errno = saved;
    return ring;
}

int64_t profd_handover_clock_offset_ns(void)
{
    char text[128] = "";
    int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    (void)!read(fd, text, sizeof text - 1);
    close(fd);
    char *next = strstr(text, "boottime");
    if (!next)
        return 0;
    int64_t seconds = strtoll(next + strlen("boottime"), &next, 10);
    return seconds * 1000000000 + strtoll(next, NULL, 10);
}

bool profd_handover_send(int socket_fd, int ring_fd)
{
    /* These bytes are a length prefix and then a protobuf Request whose `ring` field (number 6) is
     * empty. See proto/request.proto. */
    char request[] = {2, 6 << 3 | 2, 0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof ring_fd)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){request, sizeof request},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof ring_fd);
    memcpy(CMSG_DATA(rights), &ring_fd, sizeof ring_fd);
    if (sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof request)
        return true;
    profd_handover_log("cannot hand the ring to profd", errno_text());
    return false;
}
