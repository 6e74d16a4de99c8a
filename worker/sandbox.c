#include "worker/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/error.h"
#include "common/scoped.h"

#define NOBODY 65534

/* A sanitized build has no heap limit and keeps its standard error, because AddressSanitizer needs
 * terabytes of address space and writes its reports there. */
#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

static const int allowed_calls[] = {
    SCMP_SYS(read),         SCMP_SYS(pread64),
    SCMP_SYS(lseek),        SCMP_SYS(write),
    SCMP_SYS(writev),       SCMP_SYS(recvmsg),
    SCMP_SYS(sendmsg),      SCMP_SYS(close),
    SCMP_SYS(dup),          SCMP_SYS(fstat),
    SCMP_SYS(brk),          SCMP_SYS(munmap),
    SCMP_SYS(mremap),       SCMP_SYS(madvise),
    SCMP_SYS(futex),        SCMP_SYS(getpid),
    SCMP_SYS(gettid),       SCMP_SYS(getrandom),
    SCMP_SYS(getrusage),    SCMP_SYS(clock_gettime),
    SCMP_SYS(sched_yield),  SCMP_SYS(sysinfo),
    SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall),
    SCMP_SYS(sigaltstack),  SCMP_SYS(exit),
    SCMP_SYS(exit_group),
};

static bool limit_resources(size_t memory_bytes)
{
    /* Asks the OOM killer to choose this process first, because a worker is easy to replace. */
    scoped_fd int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0 && write(score, "1000", 4) < 0)
        return false;

    /* RLIMIT_DATA does not count files that are mapped read-only. */
    struct rlimit memory;
    if (getrlimit(RLIMIT_DATA, &memory) < 0)
        return false;
    memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_cur, memory_bytes);
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 &&
           (IS_SANITIZED || setrlimit(RLIMIT_DATA, &memory) == 0);
}

static bool drop_privileges(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
                           setresuid(NOBODY, NOBODY, NOBODY) < 0))
        return false;

    /* A parent that is not root may have passed on ambient capabilities. One that has none may be
     * in a service that is not allowed to call capset. */
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];
    bool has_none = syscall(SYS_capget, &header, held) == 0 && memcmp(held, none, sizeof none) == 0;
    return (has_none || syscall(SYS_capset, &header, none) == 0) && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static int allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, 1, &condition);
}

static bool add_rules(scmp_filter_ctx filter)
{
    int failed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(allowed_calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);

    static const int commands[] = {F_GETFD, F_SETFD, F_GETFL, F_DUPFD, F_DUPFD_CLOEXEC};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        failed |= allow_if(filter, SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, commands[i], 0));

    failed |= allow_if(filter, SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    failed |= allow_if(filter, SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    /* glibc implements fstat() and abort() with these two calls. */
    failed |= allow_if(filter, SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH, 0));
    failed |= allow_if(filter, SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, getpid(), 0));
    return !failed;
}

/* A refused call must not kill the process, because libdw calls open() and realpath() by itself.
 * Loading the filter also sets no_new_privs. */
static bool filter_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return false;
    bool is_loaded = add_rules(filter) && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return is_loaded;
}

bool sandbox_enter(pid_t parent, size_t memory_bytes, GError **error)
{
    if (!limit_resources(memory_bytes))
        return error_from_errno(error, "cannot limit a worker's memory");
    if (!drop_privileges())
        return error_from_errno(error,
                                "a worker needs CAP_SETUID and CAP_SETGID to drop root privileges");
    /* This must follow the change of uid, which clears the parent-death signal. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return error_set(error, ERROR_FAILED, "the process that started this worker has exited");
    if (!filter_calls())
        return error_from_errno(error, "a worker needs a kernel with seccomp filters");

    /* From here on, a malicious file could control the worker's output, which must not reach the
     * daemon's log. */
    if (!IS_SANITIZED && (close(STDERR_FILENO) < 0 || dup(STDOUT_FILENO) != STDERR_FILENO))
        return error_from_errno(error, "cannot redirect a worker's standard error");
    return true;
}
