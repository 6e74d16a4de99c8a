#include "daemon/process/proc-reader.h"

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
#include "daemon/impatient.h"

/* Of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_PARENT = 1,
    STAT_FLAGS = 6,
    STAT_START = 19
};

#define PF_EXITING 0x4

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

struct stat_reading {
    uint32_t pid;
    char file[32];
    char text[1024];
};

static void run_stat_reading(void *data)
{
    struct stat_reading *reading = data;
    g_autofree char *text = read_text(reading->pid, reading->file);
    g_strlcpy(reading->text, text ? text : "", sizeof reading->text);
}

/* Returns the fields after the name, which may itself hold spaces and parentheses. `uid` is the
 * process's real one. */
static GStrv read_stat(uint32_t pid, uint32_t uid, const char *file, char name[CAPTURE_NAME_BYTES])
{
    struct stat_reading reading = {.pid = pid};
    g_strlcpy(reading.file, file, sizeof reading.file);
    impatient_call(uid, run_stat_reading, &reading, sizeof reading);
    char *opening = strchr(reading.text, '(');
    char *closing = strrchr(reading.text, ')');
    if (!opening || !closing || !closing[1])
        return NULL;
    *closing = 0;
    g_strlcpy(name, opening + 1, CAPTURE_NAME_BYTES);
    g_auto(GStrv) fields = g_strsplit(closing + 2, " ", STAT_START + 2);
    return g_strv_length(fields) > STAT_START ? g_steal_pointer(&fields) : NULL;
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

static uint32_t real_uid(const char *status)
{
    uint32_t uid = UINT32_MAX;
    if (status)
        status_numbers(status, "\nUid:", &uid, 1);
    return uid;
}

static uint32_t read_real_uid(uint32_t pid)
{
    g_autofree char *status = read_text(pid, "status");
    return real_uid(status);
}

struct nested_reading {
    uint32_t ids[33];
    size_t levels;
    struct capture_nested nested[CAPTURE_NESTED_MAX];
};

static void run_nested_reading(void *data)
{
    struct nested_reading *reading = data;
    const uint32_t *ids = reading->ids;
    g_autofree char *path = g_strdup_printf("/proc/%u/ns/pid", ids[0]);
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat namespace;
    for (size_t level = reading->levels - 1; level > 0 && fstat(fd, &namespace) == 0; level--) {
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
    struct nested_reading reading = {0};
    reading.levels = status_numbers(status, "\nNStgid:", reading.ids, G_N_ELEMENTS(reading.ids));
    if (reading.levels > 1 &&
        impatient_call(real_uid(status), run_nested_reading, &reading, sizeof reading))
        memcpy(task->nested, reading.nested, sizeof task->nested);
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
    if (!strstr(status, "\nVmSize:"))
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

bool proc_read_process(uint32_t pid, struct proc_process *process)
{
    memset(process, 0, sizeof *process);
    g_auto(GStrv) fields = read_stat(pid, read_real_uid(pid), "stat", process->task.process_name);
    /* After the name, so that a new program never has the rights of the one before. */
    g_autofree char *status = fields ? read_text(pid, "status") : NULL;
    if (!read_owner(pid, status, &process->task))
        return false;
    read_nested(status, &process->task);
    process->parent_pid = g_ascii_strtoull(fields[STAT_PARENT], NULL, 10);
    process->task.start_ns =
        g_ascii_strtoull(fields[STAT_START], NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
    process->cgroup = read_cgroup(pid);
    return true;
}

void proc_process_clear(struct proc_process *process)
{
    g_clear_pointer(&process->cgroup, g_ref_string_release);
}

GArray *proc_read_threads(uint32_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct proc_thread));
    g_autofree char *folder = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GArray) tids = list_numbers(folder);
    uint32_t uid = read_real_uid(pid);
    for (size_t i = 0; i < tids->len; i++) {
        struct proc_thread thread = {.tid = g_array_index(tids, uint32_t, i)};
        g_autofree char *file = g_strdup_printf("task/%u/stat", thread.tid);
        g_auto(GStrv) fields = read_stat(pid, uid, file, thread.name);
        /* Long before a thread is a zombie, its exit may have been told and its mappings gone. */
        if (fields && !(g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & PF_EXITING))
            g_array_append_val(threads, thread);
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

static bool parse_executable_mapping(const char *line, struct observed_mapping *mapping)
{
    char permissions[5];
    unsigned major = 0;
    unsigned minor = 0;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
               &mapping->start, &mapping->end, permissions, &mapping->offset, &major, &minor,
               &mapping->inode, &path_at) != 7)
        return false;
    mapping->device = makedev(major, minor);
    mapping->path = line + path_at;
    /* [vsyscall] is the kernel's, and no mapping of the process's own. */
    return permissions[2] == 'x' && mapping->start <= INT64_MAX;
}

static void free_path(void *mapping)
{
    g_free((char *)((struct observed_mapping *)mapping)->path);
}

GArray *proc_read_mappings(uint32_t pid, uint32_t tid)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct observed_mapping));
    g_array_set_clear_func(mappings, free_path);
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/maps", pid, tid);
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t room = 0;
    while (file && mappings->len < PROC_MAPPINGS_MAX && getline(&line, &room, file) > 0) {
        struct observed_mapping mapping = {0};
        if (!parse_executable_mapping(line, &mapping))
            continue;
        mapping.path = g_strndup(mapping.path, MIN(strcspn(mapping.path, "\n"), PATH_MAX));
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}
