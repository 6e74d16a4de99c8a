/* Runs the walk of walk.h in the kernel. It remembers each process's layout, and which code objects
 * the daemon has been sent. */
#pragma once

#include "daemon/capture/bpf/python/find.h"
#include "daemon/capture/bpf/python/frames.h"
#include "daemon/capture/bpf/scratch.h"
#include "daemon/capture/bpf/task.h"

#define PYTHON_KNOWN_PROCESSES 2048
#define PYTHON_OTHER_THREADS 4096
/* A thread that was not Python's is searched again at one sample in this many, in case a page was
 * not resident. */
#define PYTHON_SEARCH_AGAIN_ODDS 32
#define PYTHON_SENT_SETS (1 << 16)
/* A process uses only this many of the sets, so it can displace few of the others' ids. */
#define PYTHON_SENT_SETS_OF_PROCESS (1 << 12)
/* Reading a code object takes up to half of this, so a walk leaves the thread at least half of its
 * time at any rate of sampling. */
#define PYTHON_PERIOD_NS_FOR_EACH_READ 900
/* Reading these takes about as long as copying so many bytes of stack. */
#define PYTHON_CODE_COST_BYTES 768
#define PYTHON_FRAME_COST_BYTES 96

/* Random, and set before loading. Without it, a process could choose its code ids, and make those
 * of another process count as sent. */
const volatile __u64 python_secret = 0;
/* Set before loading. The benchmark clears it, to measure what the search costs other programs. */
const volatile __u8 reads_python = 1;

/* No table has a lock. An entry that is lost, or torn by two writers, is only made again. */
struct python_process {
    __u64 check; /* a hash of the process's key and the other fields */
    __u64 code_type;
    __u64 layout_index;
};

struct python_tables {
    struct python_process processes[PYTHON_KNOWN_PROCESSES];
    __u64 other_threads[PYTHON_OTHER_THREADS]; /* their python_hash_keys() */
    __u64 sent[PYTHON_SENT_SETS][2];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct python_tables);
} python_tables SEC(".maps");

struct python_reader {
    struct python_walker walker; /* must come first */
    struct scratch *scratch;
    struct python_tables *tables;
    void *context;
    struct task_struct *task;
    __u64 is_remote;
};

static __always_inline struct python_reader *python_reader_of(struct python_walker *walker)
{
    return (struct python_reader *)walker;
}

static __always_inline long python_read(struct python_walker *walker, void *to, __u32 size,
                                        __u64 address)
{
    struct python_reader *reader = python_reader_of(walker);
    return read_user(to, size, address, reader->task, reader->is_remote != 0);
}

static __always_inline __u64 *python_sent_set(struct python_reader *reader, __u64 id)
{
    __u64 index = reader->walker.walk->process_key + id % PYTHON_SENT_SETS_OF_PROCESS;
    return reader->tables->sent[index % PYTHON_SENT_SETS];
}

static __always_inline int python_was_sent(struct python_walker *walker, __u64 id)
{
    struct python_reader *reader = python_reader_of(walker);
    const __u64 *set = python_sent_set(reader, id);
    __u64 mark = id ^ reader->scratch->python_epoch;
    return set[0] == mark || set[1] == mark;
}

static __always_inline void python_describe_files(struct python_code_record *code,
                                                  struct task_struct *task, int level)
{
    struct upid *number = number_at(BPF_CORE_READ(task, thread_pid), level);
    struct fs_struct *first = BPF_CORE_READ(number, ns, child_reaper, fs);
    struct fs_struct *own = BPF_CORE_READ(task, fs);
    /* A mount belongs to one namespace, so this compares the namespaces too. */
    int is_like_first = BPF_CORE_READ(own, root.mnt) == BPF_CORE_READ(first, root.mnt) &&
                        BPF_CORE_READ(own, root.dentry) == BPF_CORE_READ(first, root.dentry);
    code->mount_namespace = is_like_first ? 0 : BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum) ?: 1;
    code->root = BPF_CORE_READ(own, root.dentry, d_inode, i_ino);
    code->working_directory = BPF_CORE_READ(own, pwd.dentry, d_inode, i_ino);
}

static __always_inline __u64 python_switch_count(struct task_struct *task)
{
    return task->nvcsw + task->nivcsw + BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __noinline void python_send_code(struct python_walker *walker, __u64 bytes)
{
    struct python_reader *reader = python_reader_of(walker);
    struct scratch *scratch = reader->scratch;
    struct python_code_record *code = walker->code;
    /* If a sleeping thread has woken meanwhile, it may have freed the object while it was copied.
     */
    if (reader->is_remote && python_switch_count(reader->task) != scratch->python_switch_count)
        return;
    python_describe_files(code, reader->task, scratch->level);
    if (send_runtime_data(reader->context, scratch, RUNTIME_PYTHON, bytes))
        return;
    /* A text whose page is not resident may be readable later. It may also never be, so the code
     * counts as sent after eight tries on average. */
    if (!(code->name.width && code->file.width && code->lines.width) && bpf_get_prandom_u32() % 8)
        return;
    __u64 *set = python_sent_set(reader, code->id);
    set[1] = set[0];
    set[0] = code->id ^ scratch->python_epoch;
}

static __always_inline __u64 python_check_of(const struct python_walk *walk)
{
    return python_mix(python_mix(walk->process_key, walk->code_type), walk->layout_index);
}

static __always_inline void python_recall(struct python_walk *walk,
                                          const struct python_process *known)
{
    walk->layout_index = known->layout_index;
    walk->code_type = known->code_type;
    if (known->check != python_check_of(walk))
        walk->code_type = 0;
    else
        python_set_layout(walk, walk->layout_index);
}

/* Like python_find_thread(), but spares other programs the search for as long as their keys keep
 * their values. */
static __always_inline int python_find_thread_once(struct python_reader *reader)
{
    struct python_walk *walk = reader->walker.walk;
    walk->keys_hash = walk->code_type ? 0 : python_hash_keys(&reader->walker);
    __u64 *other = &reader->tables->other_threads[walk->keys_hash % PYTHON_OTHER_THREADS];
    if (walk->keys_hash && *other == walk->keys_hash &&
        bpf_get_prandom_u32() % PYTHON_SEARCH_AGAIN_ODDS)
        return 0;
    if (python_find_thread(&reader->walker))
        return 1;
    if (walk->keys_hash && !walk->has_near_miss)
        *other = walk->keys_hash;
    return 0;
}

/* If the task is running Python, this sends its new code objects, and sets the record's section.
 * The record must already describe the task, and have its registers. */
static __noinline void read_python_section(void *context, struct task_struct *task,
                                           struct scratch *scratch, int is_remote)
{
    struct capture_record *record = &scratch->record;
    struct python_walk *walk = &scratch->python;
    struct python_section *section = scratch_section(scratch);
    struct python_reader reader = {
        .walker = {walk, section, scratch_runtime_data(scratch)},
        .scratch = scratch,
        .context = context,
        .task = task,
        .is_remote = is_remote,
    };
    __u32 zero = 0;
    walk->thread_pointer = thread_pointer(&task->thread);
    if (!python_thread_has_keys(&reader.walker) ||
        !(reader.tables = bpf_map_lookup_elem(&python_tables, &zero)))
        return;

    __u64 key = python_mix(python_secret, record->task.start_ns);
    key = python_mix(key, (__u64)record->task.pid << 32 | record->task.uid);
    walk->process_key = key = python_mix(key, task->self_exec_id);
    struct python_process *known = &reader.tables->processes[key % PYTHON_KNOWN_PROCESSES];
    python_recall(walk, known);
    if (!python_find_thread_once(&reader))
        return;

    /* Each process has a phase of its own, so that they do not all send their code at once. */
    scratch->python_epoch = (bpf_ktime_get_boot_ns() + (key >> 8)) / PYTHON_RESEND_NS;
    walk->code_reads_max =
        at_most(scratch->period_ns / PYTHON_PERIOD_NS_FOR_EACH_READ, PYTHON_CODE_READS_MAX);
    if (is_remote)
        scratch->python_switch_count = task->nvcsw + task->nivcsw;
    python_walk_frames(&reader.walker);
    scratch->section_cost_bytes =
        (walk->code_reads_max - walk->code_reads_left) * PYTHON_CODE_COST_BYTES +
        section->count * PYTHON_FRAME_COST_BYTES;
    /* The process may have unloaded libpython, and loaded it elsewhere. */
    if (section->status == PYTHON_TORN && !python_is_code_type(&reader.walker, walk->code_type))
        known->check = 0;
    else if (known->check != python_check_of(walk))
        *known =
            (struct python_process){python_check_of(walk), walk->code_type, walk->layout_index};
    if (walk->layout.minor >= 12)
        read_user(section->near_ip, sizeof section->near_ip,
                  record->registers[REGISTER_IP] - sizeof section->near_ip / 2, task, is_remote);
    else
        __builtin_memset(section->near_ip, 0, sizeof section->near_ip);
    record->runtime_kind = RUNTIME_PYTHON;
    scratch->section_bytes = sizeof *section + section->count * sizeof section->frames[0];
}
