#include "daemon/os/fd-closer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The most that the kernel lets one message carry. */
#define MESSAGE_DESCRIPTORS_MAX 253
/* While this many wait to be closed, no more are taken. */
#define USER_CLOSING_MAX 256
#define ALL_CLOSING_MAX 4096
#define SOCKETS_CLOSING_MAX 1024
#define INTERRUPT_INTERVAL_NS 1000000
/* Giving back more memory than this takes a while. */
#define QUICK_MEMORY_MAX_BYTES (4 << 20)

/* One thread's queue. Each descriptor in it holds a reference. */
struct closer {
    GThreadPool *pool;
    int waiting;
};

/* Closers by user. Sockets have their own: they keep coming from a user who is refused, so they
 * must not queue behind a FUSE file, whose flush no signal ends. */
struct fd_closer {
    GHashTable *received;
    GHashTable *sockets;
};

static void on_interrupt(int)
{
}

/* A pending signal ends a socket's lingering, however deep in other sockets' queues it lies. */
static void close_impatiently(void *fd_plus_one, void *context)
{
    struct closer *closer = context;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = gettid();
    struct timespec interval = {.tv_nsec = INTERRUPT_INTERVAL_NS};
    timer_t timer = NULL;
    bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);
    close(GPOINTER_TO_INT(fd_plus_one) - 1);
    if (has_timer)
        timer_delete(timer);
    g_atomic_int_add(&closer->waiting, -1);
    g_atomic_rc_box_release(closer);
}

static void closer_free(void *pointer)
{
    struct closer *closer = pointer;
    g_thread_pool_free(closer->pool, FALSE, FALSE);
    g_atomic_rc_box_release(closer);
}

static int count_waiting(struct closer *closer)
{
    return closer ? g_atomic_int_get(&closer->waiting) : 0;
}

static int count_all_waiting(GHashTable *closers)
{
    int count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, closers);
    for (void *closer = NULL; g_hash_table_iter_next(&each, NULL, &closer);)
        count += count_waiting(closer);
    return count;
}

static gboolean is_idle(void *, void *closer, void *)
{
    return !count_waiting(closer);
}

static void close_later(GHashTable *closers, const struct peer *peer, int fd)
{
    struct closer *closer = g_hash_table_lookup(closers, GUINT_TO_POINTER(peer->uid));
    if (!closer) {
        g_hash_table_foreach_remove(closers, is_idle, NULL);
        closer = g_atomic_rc_box_new0(struct closer);
        closer->pool = g_thread_pool_new(close_impatiently, closer, 1, FALSE, NULL);
        g_hash_table_insert(closers, GUINT_TO_POINTER(peer->uid), closer);
    }
    closer = g_atomic_rc_box_acquire(closer);
    g_atomic_int_inc(&closer->waiting);
    g_thread_pool_push(closer->pool, GINT_TO_POINTER(fd + 1), NULL);
}

struct fd_closer *fd_closer_new(void)
{
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGRTMIN, &action, NULL);
    struct fd_closer *descriptors = g_new(struct fd_closer, 1);
    descriptors->received = g_hash_table_new_full(NULL, NULL, NULL, closer_free);
    descriptors->sockets = g_hash_table_new_full(NULL, NULL, NULL, closer_free);
    return descriptors;
}

void fd_closer_free(struct fd_closer *descriptors)
{
    g_hash_table_unref(descriptors->received);
    g_hash_table_unref(descriptors->sockets);
    g_free(descriptors);
}

static ssize_t peek(int socket_fd, void *bytes, size_t size, bool *has_descriptors)
{
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size}, .msg_iovlen = 1};
    ssize_t seen = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_PEEK);
    *has_descriptors = seen > 0 && message.msg_flags & MSG_CTRUNC;
    return seen;
}

bool fd_closer_is_next(int socket_fd)
{
    char byte = 0;
    bool has_descriptors = false;
    peek(socket_fd, &byte, 1, &has_descriptors);
    return has_descriptors;
}

static bool has_room(const struct fd_closer *descriptors, const struct peer *peer)
{
    struct closer *own = g_hash_table_lookup(descriptors->received, GUINT_TO_POINTER(peer->uid));
    return count_waiting(own) < USER_CLOSING_MAX &&
           (peer->privileged || count_all_waiting(descriptors->received) < ALL_CLOSING_MAX);
}

ssize_t fd_closer_receive(struct fd_closer *descriptors, const struct peer *peer, int socket_fd,
                          void *bytes, size_t size, int *fd)
{
    if (fd)
        *fd = -1;
    if (!has_room(descriptors, peer)) {
        bool has_descriptors = false;
        ssize_t seen = peek(socket_fd, bytes, size, &has_descriptors);
        if (has_descriptors) {
            errno = ETOOMANYREFS;
            return -1;
        }
        if (seen <= 0)
            return seen;
        size = seen;
    }
    /* Any that found no room here would be released by this thread. */
    int fds[MESSAGE_DESCRIPTORS_MAX];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = {
        .msg_iov = &(struct iovec){bytes, size},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = CMSG_LEN(sizeof fds),
    };
    ssize_t received = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = received < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return received;
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof *fds;
    memcpy(fds, CMSG_DATA(rights), count * sizeof *fds);
    for (size_t i = 0; i < count; i++) {
        if (fd && i == 0)
            *fd = fds[i];
        else
            close_later(descriptors->received, peer, fds[i]);
    }
    return received;
}

void fd_closer_close(struct fd_closer *descriptors, const struct peer *peer, int fd)
{
    if (fd < 0)
        return;
    /* A ring is plain memory, and many programs may start at once: rings take no place in line. */
    struct stat file;
    if (fcntl(fd, F_GET_SEALS) >= 0 && fstat(fd, &file) == 0 &&
        file.st_blocks <= QUICK_MEMORY_MAX_BYTES / S_BLKSIZE)
        close(fd);
    else
        close_later(descriptors->received, peer, fd);
}

void fd_closer_hang_up(struct fd_closer *descriptors, const struct peer *peer, int socket_fd)
{
    /* Nothing arrives after the shutdown, and no descriptor comes without a byte. */
    int unread_bytes = 0;
    if (shutdown(socket_fd, SHUT_RDWR) == 0 && ioctl(socket_fd, FIONREAD, &unread_bytes) == 0 &&
        !unread_bytes)
        close(socket_fd);
    else
        close_later(descriptors->sockets, peer, socket_fd);
}

bool fd_closer_can_accept(const struct fd_closer *descriptors)
{
    return count_all_waiting(descriptors->sockets) < SOCKETS_CLOSING_MAX;
}
