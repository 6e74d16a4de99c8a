#include "client/names/fetcher.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* elfutils defines this from 0.186 on. */
#ifndef DEBUGINFOD_SONAME
#define DEBUGINFOD_SONAME "libdebuginfod.so.1"
#endif
#define LIBRARY_CALL(library, name) ((typeof(name) *)dlsym(library, #name))

static void send_report(const struct fetch_report *report, int flags)
{
    send(STDIN_FILENO, report, sizeof *report, MSG_NOSIGNAL | flags);
}

/* This never cancels: elfutils 0.188 would remember a cancelled file as missing. */
static int on_progress(debuginfod_client *client G_GNUC_UNUSED, long bytes, long total_bytes)
{
    static long earlier_bytes;
    /* Until a server answers, the total is 0 and `bytes` only counts calls. */
    if (total_bytes == 0 || bytes == earlier_bytes)
        return 0;
    earlier_bytes = bytes;
    alarm(FETCH_SILENCE_S);
    send_report(&(struct fetch_report){.bytes = bytes, .total_bytes = MAX(total_bytes, 0)},
                MSG_DONTWAIT);
    return 0;
}

static int fetch(void *library, debuginfod_client *client, const struct fetch_request *request,
                 char **path)
{
    const unsigned char *id = (const unsigned char *)request->build_id;
    switch (request->kind) {
    case FETCH_DEBUG_FILE:
        return LIBRARY_CALL(library, debuginfod_find_debuginfo)(client, id, 0, path);
    case FETCH_BINARY:
        return LIBRARY_CALL(library, debuginfod_find_executable)(client, id, 0, path);
    default:
        return LIBRARY_CALL(library, debuginfod_find_source)(client, id, 0, request->source_path,
                                                             path);
    }
}

/* The fetcher leaves the terminal's session and the working directory, since it may outlive the
 * command. A write past the limit on size fails, and the library then deletes the file. */
static bool detach(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    prctl(PR_SET_NAME, FETCHER_NAME);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FETCH_MAX_BYTES, FETCH_MAX_BYTES});
    return setsid() >= 0 && chdir("/") == 0;
}

void fetcher_run_if_called(const char *program_name)
{
    if (g_strcmp0(program_name, FETCHER_NAME) != 0)
        return;
    void *library = detach() ? dlopen(DEBUGINFOD_SONAME, RTLD_NOW) : NULL;
    debuginfod_client *client = library ? LIBRARY_CALL(library, debuginfod_begin)() : NULL;
    if (client)
        LIBRARY_CALL(library, debuginfod_set_progressfn)(client, on_progress);

    struct fetch_request request;
    while (recv(STDIN_FILENO, &request, sizeof request, 0) == sizeof request) {
        g_autofree char *path = NULL;
        alarm(FETCH_SILENCE_S);
        int fd = client ? fetch(library, client, &request, &path) : -ELIBACC;
        alarm(0);
        struct fetch_report report = {.is_final = true, .failure = fd < 0 ? -fd : 0};
        if (fd >= 0) {
            g_strlcpy(report.path, path, sizeof report.path);
            close(fd);
        }
        send_report(&report, 0);
    }
    _exit(0);
}
