/* Works out why a thread is off the CPU, from its state, its system call and that call's file. */
#pragma once

#include <asm/unistd.h>
#include <linux/magic.h>

#include "common/wait-reason.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400 /* with TASK_UNINTERRUPTIBLE: a kernel thread that has no work */
#define TASK_FROZEN 0x8000

#define FILE_TYPE_BITS 0170000
#define FILE_TYPE_FIFO 0010000
#define FILE_TYPE_CHARACTER 0020000
#define FILE_TYPE_SOCKET 0140000

static __always_inline int is_runnable_state(unsigned int state)
{
    return !state || state & TASK_WAKING;
}

static __always_inline enum wait_reason reason_of_inode(struct inode *inode)
{
    if (!inode)
        return WAIT_OTHER;
    switch (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_BITS) {
    case FILE_TYPE_FIFO:
        return WAIT_PIPE;
    case FILE_TYPE_SOCKET:
        return WAIT_NETWORK;
    case FILE_TYPE_CHARACTER:
        return WAIT_OTHER;
    default:
        break;
    }
    switch (BPF_CORE_READ(inode, i_sb, s_magic)) {
    case ANON_INODE_FS_MAGIC: /* eventfd, timerfd, signalfd, inotify */
        return WAIT_POLL;
    case PROC_SUPER_MAGIC: /* these hand out events through what look like plain files */
    case SYSFS_MAGIC:
    case DEBUGFS_MAGIC:
    case TRACEFS_MAGIC:
        return WAIT_OTHER;
    default:
        return WAIT_DISK;
    }
}

static __always_inline enum wait_reason reason_of_descriptor(struct task_struct *task, __u32 fd)
{
    struct fdtable *table = task->files->fdt;
    struct file *file = 0;
    if (fd < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return reason_of_inode(BPF_CORE_READ(file, f_inode));
}

/* A call that was stopped and continued keeps its arguments, but not its number. The kernel's
 * record of how to go on begins with the first argument for a futex and for a poll. */
static __always_inline enum wait_reason reason_of_restart(struct task_struct *task,
                                                          const struct saved_registers *user)
{
    __u64 first = system_call_argument(user, 0);
    if ((__u64)BPF_CORE_READ(task, restart_block.futex.uaddr) != first || first < 4096)
        return WAIT_SLEEP;
    __u32 value = BPF_CORE_READ(task, restart_block.futex.val);
    return value == (__u32)system_call_argument(user, 2) ? WAIT_LOCK : WAIT_POLL;
}

/* These calls wait for one thing, whatever else the kernel notes about the thread. */
static __always_inline enum wait_reason reason_of_waiting_call(struct task_struct *task,
                                                               const struct saved_registers *user)
{
    switch (system_call_number(user)) {
    case __NR_futex:
    case __NR_futex_waitv:
    case __NR_flock:
    case __NR_fcntl:
    case __NR_semop:
    case __NR_semtimedop:
        return WAIT_LOCK;
#ifdef __NR_pause
    case __NR_pause:
#endif
    case __NR_nanosleep:
    case __NR_clock_nanosleep:
    case __NR_rt_sigsuspend:
    case __NR_rt_sigtimedwait:
        return WAIT_SLEEP;
#ifdef __NR_select
    case __NR_select:
#endif
    case __NR_pselect6:
        return (__u32)system_call_argument(user, 0) ? WAIT_POLL : WAIT_SLEEP;
#ifdef __NR_poll
    case __NR_poll:
#endif
    case __NR_ppoll:
        return (__u32)system_call_argument(user, 1) ? WAIT_POLL : WAIT_SLEEP;
#ifdef __NR_epoll_wait
    case __NR_epoll_wait:
#endif
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2:
    case __NR_io_getevents:
    case __NR_io_pgetevents:
    case __NR_io_uring_enter:
        return WAIT_POLL;
#ifdef __NR_vfork
    case __NR_vfork:
#endif
    case __NR_clone:
    case __NR_clone3:
    case __NR_wait4:
    case __NR_waitid:
        return WAIT_CHILD;
    case __NR_restart_syscall:
        return reason_of_restart(task, user);
    default:
        return WAIT_OTHER;
    }
}

#ifdef __NR_open
#define CASES_OF_OLD_FILE_CALLS \
    case __NR_open:             \
    case __NR_creat:            \
    case __NR_stat:             \
    case __NR_lstat:            \
    case __NR_access:           \
    case __NR_rename:           \
    case __NR_unlink:           \
    case __NR_mkdir:            \
    case __NR_rmdir:            \
    case __NR_link:             \
    case __NR_symlink:          \
    case __NR_readlink:         \
    case __NR_chmod:            \
    case __NR_chown:            \
    case __NR_lchown:           \
    case __NR_getdents:
#else
#define CASES_OF_OLD_FILE_CALLS
#endif

static __always_inline enum wait_reason reason_of_other_call(struct task_struct *task,
                                                             const struct saved_registers *user)
{
    // clang-format off
    switch (system_call_number(user)) {
    case __NR_read: case __NR_readv: case __NR_pread64: case __NR_preadv: case __NR_preadv2:
    case __NR_write: case __NR_writev: case __NR_pwrite64: case __NR_pwritev: case __NR_pwritev2:
    case __NR_sendfile: case __NR_splice: case __NR_tee: case __NR_vmsplice: case __NR_ioctl:
        return reason_of_descriptor(task, system_call_argument(user, 0));
    case __NR_accept: case __NR_accept4: case __NR_connect: case __NR_recvfrom: case __NR_recvmsg:
    case __NR_recvmmsg: case __NR_sendto: case __NR_sendmsg: case __NR_sendmmsg:
        return WAIT_NETWORK;
    case __NR_msgrcv: case __NR_msgsnd: case __NR_mq_timedreceive: case __NR_mq_timedsend:
        return WAIT_PIPE;
    case __NR_mmap: case __NR_munmap: case __NR_mremap: case __NR_mprotect: case __NR_madvise:
    case __NR_brk: case __NR_mlock: case __NR_mlock2: case __NR_mlockall:
        return WAIT_PAGE;
    CASES_OF_OLD_FILE_CALLS
    case __NR_openat: case __NR_openat2: case __NR_close: case __NR_fstat: case __NR_newfstatat:
    case __NR_statx: case __NR_statfs: case __NR_fstatfs: case __NR_faccessat: case __NR_faccessat2:
    case __NR_renameat: case __NR_renameat2: case __NR_unlinkat: case __NR_mkdirat: case __NR_linkat:
    case __NR_symlinkat: case __NR_readlinkat: case __NR_fchmod: case __NR_fchmodat:
    case __NR_fchown: case __NR_fchownat: case __NR_utimensat: case __NR_getdents64: case __NR_chdir:
    case __NR_truncate: case __NR_ftruncate: case __NR_fallocate: case __NR_lseek: case __NR_fsync:
    case __NR_fdatasync: case __NR_sync: case __NR_syncfs: case __NR_sync_file_range: case __NR_msync:
    case __NR_copy_file_range: case __NR_readahead: case __NR_fadvise64: case __NR_io_submit:
    case __NR_getxattr: case __NR_lgetxattr: case __NR_fgetxattr: case __NR_setxattr:
    case __NR_fsetxattr: case __NR_execve: case __NR_execveat: case __NR_mount: case __NR_umount2: {
        /* Opening a named pipe waits for its other end. */
        struct inode *opened = BPF_CORE_READ(task, nameidata, path.dentry, d_inode);
        return opened ? reason_of_inode(opened) : WAIT_DISK;
    }
    default:
        return system_call_number(user) < 0 ? WAIT_PAGE : WAIT_OTHER;
    }
    // clang-format on
}

/* Returns a hash of the place where the thread left its program: the same for waits with the same
 * instruction and depth of stack. */
static __noinline __u64 find_wait_cause(struct task_struct *task, int is_preempted,
                                        struct wait_cause *cause)
{
    unsigned int state = task->__state;
    if (is_preempted || is_runnable_state(state)) {
        *cause = (struct wait_cause){WAIT_CPU, 0};
        return 0;
    }
    struct saved_registers user;
    bpf_probe_read_kernel(&user, sizeof user, (void *)bpf_task_pt_regs(task));
    int is_halted = state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) ||
                    BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
    int is_known_call =
        !is_halted && user.ip && !(task->flags & PF_KTHREAD) && !is_32_bit_code(&user);
    enum wait_reason reason = is_known_call ? reason_of_waiting_call(task, &user) : WAIT_OTHER;
    if (reason == WAIT_OTHER && bpf_core_field_exists(task->in_memstall) &&
        BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall))
        reason = WAIT_PAGE;
    if (reason == WAIT_OTHER && is_known_call)
        reason = reason_of_other_call(task, &user);
    if (reason != WAIT_PAGE && reason != WAIT_POLL &&
        BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        reason = WAIT_DISK;
    cause->reason = reason;
    cause->is_held =
        is_halted || (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    return (user.sp ^ user.ip << 17) * 16 + reason;
}
