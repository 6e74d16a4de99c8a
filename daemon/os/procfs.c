#include "daemon/os/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/nsfs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/os/timed-call.h"

/* Of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_PARENT = 1,
    STAT_FLAGS = 6,
    STAT_START = 19
};

#define PF_EXITING 0x4
#define THREADS_PER_CALL 128

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static char *read_text(uint32_t pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, file);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

static GArray *list_numbers(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint32_t number = g_ascii_strtoull(name, NULL, 10);
        if (number)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

bool proc_is_ours(void)
{
    g_autofree char *status = read_text(getpid(), "status");
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    g_autofree char *one_level = g_strdup_printf("\nNSpid:\t%d\n", getpid());
    return status && self && (pid_t)g_ascii_strtoll(self, NULL, 10) == getpid() &&
           strstr(status, one_level);
}

GArray *proc_list(void)
{
    return list_numbers("/proc");
}

/* What we need of a stat file, which cannot be read while its process is inside exec. */
struct task_stat {
    bool is_read;
    bool is_exiting;
    uint32_t parent_pid;
    int64_t start_ns;
    char name[CAPTURE_NAME_BYTES];
};

static struct task_stat read_stat(uint32_t pid, const char *file)
{
    struct task_stat stat = {0};
    g_autofree char *text = read_text(pid, file);
    /* The name may itself hold spaces and parentheses. */
    char *opening = text ? strchr(text, '(') : NULL;
    char *closing = text ? strrchr(text, ')') : NULL;
    if (!opening || !closing || !closing[1])
        return stat;
    *closing = 0;
    g_auto(GStrv) fields = g_strsplit(closing + 2, " ", STAT_START + 2);
    if (g_strv_length(fields) <= STAT_START)
        return stat;
    stat.is_read = true;
    stat.is_exiting = g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & PF_EXITING;
    stat.parent_pid = g_ascii_strtoull(fields[STAT_PARENT], NULL, 10);
    stat.start_ns = (int64_t)(g_ascii_strtoull(fields[STAT_START], NULL, 10) *
                              (NS_PER_S / sysconf(_SC_CLK_TCK)));
    g_strlcpy(stat.name, opening + 1, sizeof stat.name);
    return stat;
}

/* The numbers on the line of /proc/PID/status that starts with `key`. Returns how many. */
static size_t status_numbers(const char *status, const char *key, uint32_t *numbers, size_t room)
{
    char *next = strstr(status, key);
    if (!next)
        return 0;
    next += strlen(key);
    size_t count = 0;
    while (*next == '\t' && count < room)
        numbers[count++] = g_ascii_strtoull(next, &next, 10);
    return count;
}

static bool has_memory(const char *status)
{
    return strstr(status, "\nVmSize:");
}

/* The same without the start, from files that never wait. `folder` is empty or ends in a slash. */
static struct task_stat read_stat_without_waiting(uint32_t pid, const char *folder)
{
    struct task_stat stat = {0};
    g_autofree char *name_file = g_strconcat(folder, "comm", NULL);
    g_autofree char *status_file = g_strconcat(folder, "status", NULL);
    g_autofree char *name = read_text(pid, name_file);
    g_autofree char *status = read_text(pid, status_file);
    if (!name || !status)
        return stat;
    stat.is_read = status_numbers(status, "\nPPid:", &stat.parent_pid, 1);
    stat.is_exiting = !has_memory(status);
    g_strlcpy(stat.name, name, MIN(strlen(name), sizeof stat.name)); /* without its newline */
    return stat;
}

/* For a call that reads files which wait for an exec of the process with this status. */
static bool call_unless_stuck(const char *status, void (*call)(void *data), void *data, size_t size)
{
    uint32_t real_uid = UINT32_MAX;
    status_numbers(status, "\nUid:", &real_uid, 1);
    if (real_uid != 0 || has_memory(status))
        return timed_call(real_uid, call, data, size);
    call(data); /* a kernel thread */
    return true;
}

struct nested_reading {
    uint32_t ids[33];
    size_t levels;
    struct capture_nested nested[CAPTURE_NESTED_MAX];
    uint32_t innermost; /* 0 if it cannot be read */
};

static struct nested_reading begin_nested_reading(const char *status)
{
    struct nested_reading reading = {0};
    reading.levels = status_numbers(status, "\nNStgid:", reading.ids, G_N_ELEMENTS(reading.ids));
    return reading;
}

static void run_nested_reading(void *data)
{
    struct nested_reading *reading = data;
    const uint32_t *ids = reading->ids;
    g_autofree char *path = g_strdup_printf("/proc/%u/ns/pid", ids[0]);
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat namespace;
    for (size_t level = reading->levels - 1; level > 0 && fstat(fd, &namespace) == 0; level--) {
        if (!reading->innermost)
            reading->innermost = namespace.st_ino;
        if (level <= CAPTURE_NESTED_MAX)
            reading->nested[level - 1] =
                (struct capture_nested){namespace.st_ino, ids[level], ids[level]};
        int parent = ioctl(fd, NS_GET_PARENT);
        fd_close(&fd);
        fd = parent;
    }
}

static void read_nested(const char *status, struct capture_task *task)
{
    struct nested_reading reading = begin_nested_reading(status);
    if (reading.levels > 1 &&
        call_unless_stuck(status, run_nested_reading, &reading, sizeof reading))
        memcpy(task->nested, reading.nested, sizeof task->nested);
}

bool proc_read_pid_namespace(uint32_t pid, uint32_t *pid_namespace)
{
    g_autofree char *status = read_text(pid, "status");
    if (!status)
        return false;
    struct nested_reading reading = begin_nested_reading(status);
    if (reading.levels > 1)
        call_unless_stuck(status, run_nested_reading, &reading, sizeof reading);
    *pid_namespace = reading.innermost;
    return reading.levels <= 1 || reading.innermost;
}

static bool read_owner(uint32_t pid, const char *status, struct capture_task *task)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
    uint32_t uids[3]; /* real, effective, saved */
    struct stat file;
    if (!status || stat(path, &file) < 0 || status_numbers(status, "\nUid:", uids, 3) != 3 ||
        !status_numbers(status, "\nTgid:", &task->pid, 1))
        return false;
    task->tid = pid;
    task->uid = uids[1];
    /* The files of a process that is not dumpable, or has no memory left, belong to root. */
    task->dumpable = uids[0] == uids[1] && uids[2] == uids[1] && file.st_uid == uids[1];
    if (!has_memory(status))
        task->dumpable = CAPTURE_DUMPABLE_UNKNOWN;
    return true;
}

bool proc_read_owner(uint32_t pid, struct capture_task *task)
{
    g_autofree char *status = read_text(pid, "status");
    return read_owner(pid, status, task);
}

static GRefString *read_cgroup(uint32_t pid)
{
    g_autofree char *text = read_text(pid, "cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "0::"))
            return g_ref_string_new_intern(*line + strlen("0::"));
    return NULL;
}

struct process_reading {
    uint32_t pid;
    struct task_stat stat;
};

static void run_process_reading(void *data)
{
    struct process_reading *reading = data;
    reading->stat = read_stat(reading->pid, "stat");
}

bool proc_read_process(uint32_t pid, struct proc_process *process)
{
    memset(process, 0, sizeof *process);
    g_autofree char *first_status = read_text(pid, "status");
    if (!first_status)
        return false;
    struct process_reading reading = {.pid = pid};
    process->has_start =
        call_unless_stuck(first_status, run_process_reading, &reading, sizeof reading);
    struct task_stat stat = process->has_start ? reading.stat : read_stat_without_waiting(pid, "");
    /* After the name, so that a new program never has the rights of the one before. */
    g_autofree char *status = stat.is_read ? read_text(pid, "status") : NULL;
    if (!read_owner(pid, status, &process->task))
        return false;
    read_nested(status, &process->task);
    memcpy(process->task.process_name, stat.name, sizeof stat.name);
    process->parent_pid = stat.parent_pid;
    process->task.start_ns = process->has_start ? stat.start_ns : clock_boot_ns();
    process->cgroup = read_cgroup(pid);
    return true;
}

void proc_process_clear(struct proc_process *process)
{
    g_clear_pointer(&process->cgroup, g_ref_string_release);
}

struct threads_reading {
    uint32_t pid;
    size_t count;
    uint32_t tids[THREADS_PER_CALL];
    struct task_stat stats[THREADS_PER_CALL];
};

static void run_threads_reading(void *data)
{
    struct threads_reading *reading = data;
    for (size_t i = 0; i < reading->count; i++) {
        g_autofree char *file = g_strdup_printf("task/%u/stat", reading->tids[i]);
        reading->stats[i] = read_stat(reading->pid, file);
    }
}

static void read_some_threads(const char *status, struct threads_reading *reading, GArray *threads)
{
    bool has_stats = call_unless_stuck(status, run_threads_reading, reading, sizeof *reading);
    for (size_t i = 0; i < reading->count; i++) {
        struct proc_thread thread = {.tid = reading->tids[i]};
        g_autofree char *folder = g_strdup_printf("task/%u/", thread.tid);
        struct task_stat stat =
            has_stats ? reading->stats[i] : read_stat_without_waiting(reading->pid, folder);
        memcpy(thread.name, stat.name, sizeof stat.name);
        /* Long before a thread is a zombie, its exit may have been told and its mappings gone. */
        if (stat.is_read && !stat.is_exiting)
            g_array_append_val(threads, thread);
    }
}

GArray *proc_read_threads(uint32_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct proc_thread));
    g_autofree char *folder = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GArray) tids = list_numbers(folder);
    g_autofree char *status = read_text(pid, "status");
    for (size_t first = 0; status && first < tids->len; first += THREADS_PER_CALL) {
        struct threads_reading reading = {.pid = pid,
                                          .count = MIN(tids->len - first, THREADS_PER_CALL)};
        memcpy(reading.tids, &g_array_index(tids, uint32_t, first),
               reading.count * sizeof(uint32_t));
        read_some_threads(status, &reading, threads);
    }
    return threads;
}

bool proc_read_nested_tids(uint32_t pid, uint32_t tid, uint32_t nested_tids[CAPTURE_NESTED_MAX])
{
    g_autofree char *file = g_strdup_printf("task/%u/status", tid);
    g_autofree char *status = read_text(pid, file);
    uint32_t ids[1 + CAPTURE_NESTED_MAX] = {0};
    if (!status || !status_numbers(status, "\nNSpid:", ids, G_N_ELEMENTS(ids)))
        return false;
    memcpy(nested_tids, ids + 1, sizeof ids - sizeof *ids);
    return true;
}

static bool parse_executable_mapping(const char *line, struct captured_mapping *mapping)
{
    char permissions[5] = "";
    unsigned major = 0;
    unsigned minor = 0;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
               &mapping->start, &mapping->end, permissions, &mapping->offset, &major, &minor,
               &mapping->inode, &path_at) != 7)
        return false;
    mapping->device = makedev(major, minor);
    mapping->is_shared = permissions[3] == 's';
    mapping->path = line + path_at;
    /* [vsyscall] is the kernel's, and no mapping of the process's own. */
    return permissions[2] == 'x' && mapping->start <= INT64_MAX;
}

static void free_path(void *mapping)
{
    g_free((char *)((struct captured_mapping *)mapping)->path);
}

GArray *proc_read_mappings(uint32_t pid, uint32_t tid)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct captured_mapping));
    g_array_set_clear_func(mappings, free_path);
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/maps", pid, tid);
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t room = 0;
    while (file && mappings->len < PROC_MAPPINGS_MAX && getline(&line, &room, file) > 0) {
        struct captured_mapping mapping = {0};
        if (!parse_executable_mapping(line, &mapping))
            continue;
        mapping.path = g_strndup(mapping.path, MIN(strcspn(mapping.path, "\n"), PATH_MAX));
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}
