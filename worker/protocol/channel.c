#include "worker/protocol/channel.h"

#include <string.h>
#include <sys/socket.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int socket_fd, const ProtobufCMessage *message, int fd)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    framing_append(bytes, message);

    struct iovec rest = {bytes->data, bytes->len};
    struct msghdr packet = {.msg_iov = &rest, .msg_iovlen = 1};
    union descriptor_space space = {.bytes = {0}};
    if (fd >= 0) {
        space.header.cmsg_len = CMSG_LEN(sizeof fd);
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&space.header), &fd, sizeof fd);
        packet.msg_control = &space;
        packet.msg_controllen = sizeof space;
    }
    while (rest.iov_len > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket_fd, &packet, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - sent};
        packet.msg_controllen = 0;
    }
    return true;
}

ssize_t channel_receive(int socket_fd, struct framing *framing, int *fd)
{
    char bytes[64 << 10];
    struct iovec all = {bytes, sizeof bytes};
    union descriptor_space space;
    struct msghdr packet = {
        .msg_iov = &all,
        .msg_iovlen = 1,
        .msg_control = fd ? &space : NULL,
        .msg_controllen = fd ? sizeof space : 0,
    };
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &packet, MSG_CMSG_CLOEXEC));
    if (size <= 0)
        return size;

    struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
    if (fd && header && header->cmsg_type == SCM_RIGHTS) {
        fd_close(fd);
        memcpy(fd, CMSG_DATA(header), sizeof *fd);
    }
    framing_feed(framing, bytes, size);
    return size;
}

const void *channel_await(int socket_fd, struct framing *framing, int *fd)
{
    for (;;) {
        g_autoptr(GError) error = NULL;
        const void *message = framing_next(framing, &error);
        if (message || error || channel_receive(socket_fd, framing, fd) <= 0)
            return message;
    }
}
