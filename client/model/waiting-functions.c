#include "client/model/waiting-functions.h"

#include <glib.h>

#include "common/wait-reason.h"

/* glibc has several names for one function. */
#define LIBC(names) "_*(GI_+)?(libc_)?(" names ")(64)?(@.*)?"

static const char *const expressions[] = {
    [MEANING_IDLE] = "^(" LIBC(
        "accept4?|pause|sigsuspend|sigwait(info)?|sigtimedwait") "|"
                                                                 "java\\.util\\.concurrent\\.("
                                                                 "ThreadPoolExecutor\\.getTask|"
                                                                 "ForkJoinPool\\.awaitWork)|"
                                                                 "sun\\.nio\\.ch\\.(NioSocketImpl|"
                                                                 "ServerSocketChannelImpl)\\."
                                                                 "accept|"
                                                                 "runtime\\.(findRunnable|"
                                                                 "findrunnable|stopm|stoplockedm|"
                                                                 "sysmon|templateThread|"
                                                                 "notetsleepg))$",
    [MEANING_LOOP] = "^(uv__io_poll|aeApiPoll|ngx_epoll_process_events)$",
    [MEANING_HELD_UP] = "^(" LIBC("pthread_(mutex|rwlock)_(timed|clock)?(rd|wr)?lock|lll_lock_wait("
                                  "_private)?|"
                                  "connect|getaddrinfo|send(to|msg|mmsg|file)?|p?writev?|flock|"
                                  "lockf|fcntl") "|"
                                                 "java\\.util\\.concurrent\\.locks\\.Reentrant\\w*"
                                                 "Lock([.$]\\w+Lock)?\\.lock\\w*|"
                                                 "ObjectMonitor::enter\\w*|take_gil|PyEval_"
                                                 "RestoreThread|"
                                                 "std::sys::.*::(lock|read|write)_contended|"
                                                 "parking_lot::raw_\\w+::.*::lock_\\w*slow)$",
};

enum wait_meaning waiting_function_meaning(const char *name)
{
    static GRegex *compiled[G_N_ELEMENTS(expressions)];
    for (size_t meaning = MEANING_IDLE; *name && meaning < G_N_ELEMENTS(expressions); meaning++) {
        if (g_once_init_enter(&compiled[meaning]))
            g_once_init_leave(&compiled[meaning],
                              g_regex_new(expressions[meaning], G_REGEX_RAW, 0, NULL));
        if (g_regex_match(compiled[meaning], name, 0, NULL))
            return meaning;
    }
    return MEANING_NONE;
}

bool waiting_function_sleeps(const char *name)
{
    return g_str_has_prefix(name, "java.lang.Thread.sleep");
}

unsigned waiting_program_idle_reasons(const char *name)
{
    if (g_strv_contains((const char *const[]){"sh", "bash", "dash", "zsh", "make", NULL}, name))
        return 1 << WAIT_CHILD | 1 << WAIT_PIPE;
    if (g_str_has_prefix(name, "profd-"))
        return 1 << WAIT_NETWORK;
    return g_str_equal(name, "sleep") ? 1 << WAIT_SLEEP : 0;
}
