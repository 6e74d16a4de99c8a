#include "daemon/os/procfs/command-line.h"

#include <fcntl.h>
#include <string.h>

#include "common/scoped.h"
#include "daemon/labels/programs.h"
#include "daemon/labels/screening.h"
#include "daemon/labels/titles.h"
#include "daemon/os/procfs/process.h"

/* It holds a title, or a program's path and its first argument. */
#define START_BYTES ((size_t)2 * OPERAND_MAX_BYTES)

/* A process may have renamed itself, so the name of its executable is tried too. */
static char *make_label(const struct procfs_status *status, const char *bytes, size_t size)
{
    char *label = label_from_arguments(bytes, size, status->name);
    if (label)
        return label;
    g_autofree char *link = procfs_path(status->pid, "exe");
    g_autofree char *executable = g_file_read_link(link, NULL);
    return executable ? label_from_arguments(bytes, size, path_base_name(executable)) : NULL;
}

static void read_arguments(int fd, const struct procfs_status *status, struct procfs_label *label)
{
    g_autofree char *bytes = g_malloc(ARGUMENTS_SCANNED_MAX_BYTES);
    ssize_t size = pread(fd, bytes, ARGUMENTS_SCANNED_MAX_BYTES, 0);
    if (size <= 0)
        return;
    g_autofree char *text = make_label(status, bytes, size);
    g_strlcpy(label->program, text ?: "", sizeof label->program);
    explicit_bzero(bytes, size);
}

bool procfs_read_label(uint32_t pid, struct procfs_label *label)
{
    *label = (struct procfs_label){0};
    g_autofree char *path = procfs_path(pid, "cmdline");
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct procfs_status status;
    if (fd < 0 || !procfs_read_status(pid, &status))
        return false;
    char start[START_BYTES];
    ssize_t size = read(fd, start, sizeof start);
    if (size <= 0)
        return false;
    if (is_titled_server(status.name))
        label->role = role_from_title(start, size);
    if (arguments_may_give_label(start, size))
        read_arguments(fd, &status, label);
    explicit_bzero(start, sizeof start);
    return true;
}
