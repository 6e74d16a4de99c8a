#include "daemon/os/procfs/process.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/scoped.h"

/* The start time's index in /proc/PID/stat, counted from the field after the name. */
#define STAT_START_FIELD 19
#define STAT_CODE_FIELD 23
/* The kernel allows 32 levels of PID namespaces below the initial one. */
#define NAMESPACE_LEVELS_MAX 33

char *procfs_path(uint32_t pid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *file = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return pid ? g_strdup_printf("/proc/%u/%s", pid, file) : g_strconcat("/proc/self/", file, NULL);
}

/* Reads /proc/PID/`file`. Returns NULL on failure, and for PID 0 (the idle task has no folder). */
static char *read_text(uint32_t pid, const char *file)
{
    g_autofree char *path = procfs_path(pid, "%s", file);
    char *text = NULL;
    return pid && g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static GArray *list_numbers(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint32_t number = g_ascii_strtoull(name, NULL, 10);
        if (g_ascii_isdigit(*name))
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs_list_processes(void)
{
    return list_numbers("/proc");
}

GArray *procfs_list_fds(uint32_t pid)
{
    g_autofree char *path = procfs_path(pid, "fd");
    return list_numbers(path);
}

/* Returns the text that follows `label`, or an empty string. */
static const char *after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

/* Parses the numbers that follow `label`, each after a tab. Returns how many there are. */
static size_t parse_numbers(const char *text, const char *label, uint32_t *numbers, size_t room)
{
    char *next = (char *)after(text, label);
    size_t count = 0;
    while (*next == '\t' && count < room)
        numbers[count++] = g_ascii_strtoull(next, &next, 10);
    return count;
}

/* The kernel escapes a newline and a backslash in the name, and nothing else. */
static void parse_name(const char *text, char name[PROCFS_NAME_BYTES])
{
    const char *next = after(text, "Name:\t");
    for (size_t i = 0; i < PROCFS_NAME_BYTES - 1 && *next && *next != '\n'; i++, next++) {
        bool is_escape = next[0] == '\\' && next[1];
        next += is_escape;
        name[i] = (char)(is_escape && *next == 'n' ? '\n' : *next);
    }
}

/* Older kernels have no Kthread line, but only a kernel thread can ignore SIGKILL or SIGSTOP. */
static bool is_kernel_thread(const char *text)
{
    uint64_t ignored = g_ascii_strtoull(after(text, "\nSigIgn:\t"), NULL, 16);
    return *after(text, "\nKthread:\t") == '1' ||
           ignored & (1u << (SIGKILL - 1) | 1u << (SIGSTOP - 1));
}

static bool read_status(uint32_t pid, const char *file, struct procfs_status *status)
{
    *status = (struct procfs_status){0};
    g_autofree char *text = read_text(pid, file);
    uint32_t uids[4];
    uint32_t pids[NAMESPACE_LEVELS_MAX] = {0};
    uint32_t tids[1 + PROCFS_NESTED_MAX] = {0};
    if (!text || parse_numbers(text, "\nUid:", uids, 4) != 4 ||
        !parse_numbers(text, "\nTgid:", &status->pid, 1))
        return false;
    status->real_uid = uids[0];
    status->effective_uid = uids[1];
    status->saved_uid = uids[2];
    status->file_uid = uids[3];
    parse_name(text, status->name);
    parse_numbers(text, "\nPPid:", &status->parent_pid, 1);

    size_t levels = parse_numbers(text, "\nNStgid:", pids, G_N_ELEMENTS(pids));
    parse_numbers(text, "\nNSpid:", tids, G_N_ELEMENTS(tids));
    status->nesting = levels ? levels - 1 : 0;
    status->innermost_pid = levels ? pids[levels - 1] : status->pid;
    memcpy(status->nested_pids, pids + 1, sizeof status->nested_pids);
    memcpy(status->nested_tids, tids + 1, sizeof status->nested_tids);

    char state = *after(text, "\nState:\t");
    status->is_runnable = state == 'R';
    status->has_memory = strstr(text, "\nVmSize:");
    /* A thread gives up its memory early in its exit, long before it becomes a zombie. */
    status->is_exiting = state == 'Z' || (!status->has_memory && !is_kernel_thread(text));
    return true;
}

bool procfs_read_status(uint32_t tid, struct procfs_status *status)
{
    return read_status(tid, "status", status);
}

bool procfs_read_thread_status(uint32_t pid, uint32_t tid, struct procfs_status *status)
{
    g_autofree char *file = g_strdup_printf("task/%u/status", tid);
    return read_status(pid, file, status);
}

enum procfs_dumpable procfs_read_dumpable(const struct procfs_status *status)
{
    /* The files of a process that is not dumpable, or has no memory, belong to root. */
    g_autofree char *path = procfs_path(status->pid, "status");
    struct stat file;
    if (!status->has_memory || stat(path, &file) < 0)
        return PROCFS_DUMPABLE_UNKNOWN;
    uint32_t uid = status->effective_uid;
    return status->real_uid == uid && status->saved_uid == uid && file.st_uid == uid
               ? PROCFS_DUMPABLE
               : PROCFS_NOT_DUMPABLE;
}

static void read_namespaces(uint32_t pid, uint32_t nesting, struct procfs_origin *origin)
{
    g_autofree char *path = procfs_path(pid, "ns/pid");
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat namespace;
    for (uint32_t level = nesting; level > 0 && fstat(fd, &namespace) == 0; level--) {
        if (level == nesting)
            origin->innermost_namespace = namespace.st_ino;
        if (level <= PROCFS_NESTED_MAX)
            origin->namespaces[level - 1] = namespace.st_ino;
        int parent = ioctl(fd, NS_GET_PARENT);
        fd_close(&fd);
        fd = parent;
    }
}

bool procfs_read_origin(uint32_t pid, uint32_t nesting, struct procfs_origin *origin)
{
    *origin = (struct procfs_origin){0};
    if (nesting)
        read_namespaces(pid, nesting, origin);
    g_autofree char *text = read_text(pid, "stat");
    /* The name, in parentheses, may itself hold spaces and parentheses. */
    const char *name_end = text ? strrchr(text, ')') : NULL;
    if (!name_end || !name_end[1])
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", STAT_CODE_FIELD + 3);
    if (g_strv_length(fields) <= STAT_START_FIELD)
        return false;
    origin->start_ns = (int64_t)(g_ascii_strtoull(fields[STAT_START_FIELD], NULL, 10) *
                                 (NS_PER_S / sysconf(_SC_CLK_TCK)));
    if (g_strv_length(fields) > STAT_CODE_FIELD + 1) {
        origin->code_start = g_ascii_strtoull(fields[STAT_CODE_FIELD], NULL, 10);
        origin->code_end = g_ascii_strtoull(fields[STAT_CODE_FIELD + 1], NULL, 10);
    }
    return true;
}

void procfs_read_cgroups(uint32_t pid, char *paths[CGROUP_VERSIONS])
{
    paths[CGROUP_V1] = paths[CGROUP_V2] = NULL;
    g_autofree char *text = read_text(pid, "cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *controllers = *line + strspn(*line, G_CSET_DIGITS);
        if (g_str_has_prefix(*line, "0::") && !paths[CGROUP_V2])
            paths[CGROUP_V2] = g_strdup(*line + strlen("0::"));
        else if (g_str_has_prefix(controllers, ":pids:") && !paths[CGROUP_V1])
            paths[CGROUP_V1] = g_strdup(controllers + strlen(":pids:"));
    }
}

GArray *procfs_read_threads(uint32_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct procfs_thread));
    g_autofree char *folder = procfs_path(pid, "task");
    g_autoptr(GArray) tids = list_numbers(folder);
    for (size_t i = 0; i < tids->len; i++) {
        struct procfs_thread thread = {.tid = g_array_index(tids, uint32_t, i)};
        struct procfs_status status;
        if (!procfs_read_thread_status(pid, thread.tid, &status) || status.is_exiting)
            continue;
        memcpy(thread.name, status.name, sizeof thread.name);
        g_array_append_val(threads, thread);
    }
    return threads;
}

struct procfs_memory procfs_read_memory(uint32_t pid)
{
    g_autofree char *text = read_text(pid, "statm");
    size_t resident_pages;
    size_t file_pages;
    if (!text || sscanf(text, "%*u %zu %zu", &resident_pages, &file_pages) != 2)
        return (struct procfs_memory){0};
#ifdef __SANITIZE_ADDRESS__
    /* AddressSanitizer's shadow memory and quarantine alone would exceed the memory budget. */
    file_pages = resident_pages;
#endif
    return (struct procfs_memory){resident_pages * getpagesize(),
                                  (resident_pages - file_pages) * getpagesize()};
}

char *procfs_read_fd_path(uint32_t pid, int fd)
{
    g_autofree char *path = procfs_path(pid, "fd/%d", fd);
    return g_file_read_link(path, NULL);
}

int procfs_open_fd(uint32_t pid, int fd)
{
    g_autofree char *path = procfs_path(pid, "fd/%d", fd);
    return open(path, O_PATH | O_CLOEXEC);
}

int procfs_open_root(uint32_t pid)
{
    g_autofree char *path = procfs_path(pid, "root");
    return pid ? open(path, O_PATH | O_CLOEXEC) : -1;
}
