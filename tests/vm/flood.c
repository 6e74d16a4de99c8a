/* flood SECONDS: sends datagrams to itself for that much CPU time, which is work for a softirq. */
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "../integration/programs/spin.h"

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof self;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(fd, (struct sockaddr *)&self, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&self, &size) < 0)
        return 1;
    while (thread_seconds() < seconds)
        sendto(fd, "", 1, 0, (struct sockaddr *)&self, size);
    return 0;
}
