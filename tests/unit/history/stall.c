#include "tests/unit/history/stall.h"

static void block(struct archive *, void *data)
{
    scoped_fd int fd = GPOINTER_TO_INT(data);
    char byte;
    g_assert_cmpint(read(fd, &byte, 1), ==, 0);
}

static void ignore(void *, int64_t)
{
}

int stall_begin_after_tasks(struct store *store)
{
    static const struct store_task_type type = {block, ignore};
    int fds[2];
    g_assert_no_errno(pipe(fds));
    store_submit(store, &type, GINT_TO_POINTER(fds[0]));
    return fds[1];
}

int stall_begin(struct store *store)
{
    store_wait(store);
    return stall_begin_after_tasks(store);
}

void stall_wait_until_noticed(const struct store *store)
{
    while (!store_stalled_s(store))
        g_usleep(10000);
}
