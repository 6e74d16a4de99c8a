/* Resources that are freed when their variable leaves scope, so that functions can return early. */
#pragma once

#include <errno.h>
#include <unistd.h>

/* Usage: `scoped(segment) current = segment_open(...);`. The type needs `DEFINE_SCOPED(segment,
 * segment_free)`. */
#define scoped(type) __attribute__((cleanup(type##_leave_scope))) struct type *

#define DEFINE_SCOPED(type, release)                             \
    static inline void type##_leave_scope(struct type **pointer) \
    {                                                            \
        if (*pointer)                                            \
            release(*pointer);                                   \
    }

/* Usage: `scoped_fd int fd = open(...);`. g_steal_fd() takes the descriptor out of the scope. */
#define scoped_fd __attribute__((cleanup(fd_close)))

/* Closes *fd unless it is negative, sets *fd to -1, and preserves errno. */
static inline void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
