#include "daemon/server/peer-fds.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The most descriptors that the kernel lets one message carry. */
#define MESSAGE_DESCRIPTORS_MAX 253
/* While this many descriptors wait to be closed, no more are received. */
#define USER_CLOSING_MAX 256
#define ALL_CLOSING_MAX 4096
#define SOCKETS_CLOSING_MAX 1024
/* For each of the two queue types. It is far below the service's TasksMax, so that a user with many
 * uids cannot leave history without a thread. */
#define THREADS_MAX 256
#define INTERRUPT_INTERVAL_NS 1000000
/* Freeing more memory than this takes too long for the event loop. */
#define QUICK_MEMORY_MAX_BYTES (4 << 20)

/* Peers' sockets are closed in other queues than received descriptors. A received FUSE file can
 * block its queue for good, because no signal interrupts its flush. Sockets must not wait behind
 * it, because even a user who is refused can keep connecting. */
static const struct queue_type received_queue = {.max_threads = 1,
                                                 .max_threads_in_all = THREADS_MAX};
static const struct queue_type socket_queue = {.max_threads = 1, .max_threads_in_all = THREADS_MAX};

static void on_interrupt(int)
{
}

/* Closes the descriptor while a timer keeps signalling this thread. The signal interrupts the close
 * of a socket with SO_LINGER, even one that is queued as an unread descriptor inside the socket
 * that is being closed. */
static void run_close(void *fd)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = gettid();
    struct timespec interval = {.tv_nsec = INTERRUPT_INTERVAL_NS};
    timer_t timer = NULL;
    bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);
    fd_close(fd);
    if (has_timer)
        timer_delete(timer);
    pthread_sigmask(SIG_BLOCK, &interrupt, NULL);
}

static const struct job_type close_received = {
    .run = run_close, .free = g_free, .queue = &received_queue};
static const struct job_type close_socket = {
    .run = run_close, .free = g_free, .queue = &socket_queue};

static void close_later(struct blocking_pool *pool, const struct job_type *type,
                        const struct peer *peer, int fd)
{
    blocking_pool_start(pool, peer->uid, type, g_memdup2(&fd, sizeof fd), NULL);
}

static ssize_t peek(int socket_fd, void *bytes, size_t size, bool *has_descriptors)
{
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size}, .msg_iovlen = 1};
    ssize_t seen = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_PEEK);
    *has_descriptors = seen > 0 && message.msg_flags & MSG_CTRUNC;
    return seen;
}

bool peer_fds_is_next(int socket_fd)
{
    char byte = 0;
    bool has_descriptors = false;
    peek(socket_fd, &byte, 1, &has_descriptors);
    return has_descriptors;
}

static bool has_room(struct blocking_pool *pool, const struct peer *peer)
{
    return blocking_pool_count(pool, &received_queue, peer->uid) < USER_CLOSING_MAX &&
           (peer->privileged || blocking_pool_count_all(pool, &received_queue) < ALL_CLOSING_MAX);
}

ssize_t peer_fds_receive(struct blocking_pool *pool, const struct peer *peer, int socket_fd,
                         void *bytes, size_t size, int *fd)
{
    if (fd)
        *fd = -1;
    if (!has_room(pool, peer)) {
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
    /* The kernel would close, in this thread, any descriptor that did not fit in the buffer. */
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
            close_later(pool, &close_received, peer, fds[i]);
    }
    return received;
}

void peer_fds_close(struct blocking_pool *pool, const struct peer *peer, int fd)
{
    if (fd < 0)
        return;
    /* libprofd's rings are plain memory, which closes quickly. They skip the queue, because many
     * programs may start at once. */
    struct stat file;
    if (fcntl(fd, F_GET_SEALS) >= 0 && fstat(fd, &file) == 0 &&
        file.st_blocks <= QUICK_MEMORY_MAX_BYTES / S_BLKSIZE)
        close(fd);
    else
        close_later(pool, &close_received, peer, fd);
}

void peer_fds_hang_up(struct blocking_pool *pool, const struct peer *peer, int socket_fd)
{
    /* Nothing arrives after the shutdown, and a socket with no unread bytes holds no descriptors.
     */
    int unread_bytes = 0;
    if (shutdown(socket_fd, SHUT_RDWR) == 0 && ioctl(socket_fd, FIONREAD, &unread_bytes) == 0 &&
        !unread_bytes)
        close(socket_fd);
    else
        close_later(pool, &close_socket, peer, socket_fd);
}

bool peer_fds_can_accept(struct blocking_pool *pool)
{
    return blocking_pool_count_all(pool, &socket_queue) < SOCKETS_CLOSING_MAX;
}
