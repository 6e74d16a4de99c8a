/* Resources that are freed when their variable leaves scope, so that functions can return early. */
#pragma once

#include <errno.h>
#include <unistd.h>

/* scoped(segment) current = segment_open(...); needs DEFINE_SCOPED(segment, segment_free). */
#define scoped(type) __attribute__((cleanup(type##_leave_scope))) struct type *

#define DEFINE_SCOPED(type, release)                             \
    static inline void type##_leave_scope(struct type **pointer) \
    {                                                            \
        if (*pointer)                                            \
            release(*pointer);                                   \
    }

/* scoped_fd int fd = open(...); g_steal_fd() hands it on. */
#define scoped_fd __attribute__((cleanup(fd_close)))

/* Closes *fd unless it is negative, sets it to -1, and keeps errno. */
static inline void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
