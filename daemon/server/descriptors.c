#include "daemon/server/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* While this many wait to be closed, no more are taken. */
#define CLOSING_MAX 256

struct descriptors {
    GThreadPool *closers;
};

static void close_one(void *fd_plus_one, void *)
{
    close(GPOINTER_TO_INT(fd_plus_one) - 1);
}

struct descriptors *descriptors_new(void)
{
    return g_new0(struct descriptors, 1);
}

void descriptors_free(struct descriptors *descriptors)
{
    if (descriptors->closers)
        g_thread_pool_free(descriptors->closers, TRUE, FALSE);
    g_free(descriptors);
}

bool descriptors_is_next(int socket_fd)
{
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    return recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_PEEK) > 0 &&
           message.msg_flags & MSG_CTRUNC;
}

ssize_t descriptors_receive(struct descriptors *descriptors, int socket_fd, void *bytes,
                            size_t size, int *fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *fd)];
    bool has_room =
        !descriptors->closers || g_thread_pool_unprocessed(descriptors->closers) < CLOSING_MAX;
    struct msghdr message = {
        .msg_iov = &(struct iovec){bytes, size},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = has_room ? CMSG_LEN(sizeof *fd) : 0, /* padding would admit a second */
    };
    *fd = -1;
    ssize_t received = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = received < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return received;
}

void descriptors_close(struct descriptors *descriptors, int fd)
{
    if (fd < 0)
        return;
    if (fcntl(fd, F_GET_SEALS) >= 0) {
        close(fd);
        return;
    }
    if (!descriptors->closers)
        descriptors->closers = g_thread_pool_new(close_one, NULL, 4, FALSE, NULL);
    g_thread_pool_push(descriptors->closers, GINT_TO_POINTER(fd + 1), NULL);
}
