#include "client/connection/interrupts.h"

#include <sys/signalfd.h>

#include "common/error.h"

struct interrupts *interrupts_catch(GError **error)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGQUIT);
    sigaddset(&caught, SIGTERM);
    /* Catch SIGHUP only if it is not ignored. signalfd also reports ignored signals, which would
     * defeat nohup. */
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&caught, SIGHUP);

    int fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot catch signals");

    struct interrupts *interrupts = g_new(struct interrupts, 1);
    interrupts->fd = fd;
    sigprocmask(SIG_BLOCK, &caught, &interrupts->earlier_mask);
    return interrupts;
}

void interrupts_free(struct interrupts *interrupts)
{
    if (!interrupts)
        return;
    struct interrupt dropped;
    while (interrupts_take(interrupts, &dropped))
        continue;
    sigprocmask(SIG_SETMASK, &interrupts->earlier_mask, NULL);
    close(interrupts->fd);
    g_free(interrupts);
}

bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt)
{
    struct signalfd_siginfo info;
    if (read(interrupts->fd, &info, sizeof info) != sizeof info)
        return false;
    *interrupt = (struct interrupt){
        .signal = info.ssi_signo,
        /* The terminal's signals have SI_KERNEL. So does a hang-up's SIGHUP, but that goes only to
         * the session leader and not to the whole process group. */
        .from_terminal = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP,
    };
    return true;
}
