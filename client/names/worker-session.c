#include "client/names/worker-session.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/error.h"
#include "worker/protocol/channel.h"
#include "worker/protocol/launch.h"

struct worker_session {
    struct worker_starter *starter;
    pid_t pid;
    int socket_fd;
    struct framing *replies;
};

/* A killed worker can stay stuck in a hung file system, so nothing waits for it. */
static void reap(struct worker_starter *starter)
{
    for (GSList *link = starter->unreaped, *next; link; link = next) {
        next = link->next;
        if (waitpid(GPOINTER_TO_INT(link->data), NULL, WNOHANG) != 0)
            starter->unreaped = g_slist_delete_link(starter->unreaped, link);
    }
}

void worker_starter_clear(struct worker_starter *starter)
{
    reap(starter);
    g_clear_slist(&starter->unreaped, NULL);
    g_clear_pointer(&starter->program, worker_program_free);
    g_clear_error(&starter->error);
}

/* A worker may take a quarter of the machine's memory. */
static size_t heap_bytes(void)
{
    size_t machine_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return MIN(machine_bytes / 4, WORKER_HEAP_MAX_BYTES);
}

struct worker_session *worker_session_new(struct worker_starter *starter)
{
    reap(starter);
    if (!starter->program && !starter->error)
        starter->program = worker_program_open(&starter->error);
    if (starter->error)
        return NULL;
    int socket_fd;
    pid_t pid = worker_program_start(starter->program, WORKER_ROLE_LINES, heap_bytes(), &socket_fd,
                                     &starter->error);
    if (pid < 0)
        return NULL;

    /* A worker that stops reading must not block us. */
    fcntl(socket_fd, F_SETFL, O_NONBLOCK);
    struct worker_session *session = g_new(struct worker_session, 1);
    *session = (struct worker_session){
        starter, pid, socket_fd,
        framing_new(&profd__worker_reply__descriptor, WORKER_MESSAGE_MAX_BYTES)};
    return session;
}

void worker_session_free(struct worker_session *session)
{
    struct worker_starter *starter = session->starter;
    kill(session->pid, SIGKILL);
    starter->unreaped = g_slist_prepend(starter->unreaped, GINT_TO_POINTER(session->pid));
    close(session->socket_fd);
    framing_free(session->replies);
    g_free(session);
}

static const Profd__WorkerReply *await_reply(struct worker_session *session,
                                             const struct worker_call *call, GError **error)
{
    for (;;) {
        g_autoptr(GError) malformed = NULL;
        const Profd__WorkerReply *reply = framing_next(session->replies, &malformed);
        if (reply && reply->lacks_memory)
            return error_set(error, ERROR_DAMAGED, "needs over %zu MiB of memory to read",
                             heap_bytes() >> 20);
        if (reply)
            return reply;
        if (!malformed && (clock_boot_ns() > call->deadline_ns ||
                           !waiter_wait(call->waiter, session->socket_fd, call->deadline_ns)))
            return error_set(error, ERROR_CUT_SHORT, "was not read to its end");
        if (malformed || channel_receive(session->socket_fd, session->replies, NULL) <= 0)
            return error_set(error, ERROR_DAMAGED, "may be damaged: its reader crashed");
    }
}

const Profd__WorkerReply *worker_session_call(struct worker_session *session,
                                              const struct worker_call *call, GError **error)
{
    static const Profd__WorkerRequest answer = PROFD__WORKER_REQUEST__INIT;
    bool is_sent = channel_send(session->socket_fd, &call->request->base, call->fd);
    while (is_sent) {
        const Profd__WorkerReply *reply = await_reply(session, call, error);
        if (!reply || !reply->query)
            return reply;
        const Profd__WorkerDebugQuery *query = reply->query;
        scoped_fd int fd =
            call->find ? call->find(call->context, query->kind, query->name, query->index) : -1;
        is_sent = channel_send(session->socket_fd, &answer.base, fd);
    }
    return error_set(error, ERROR_DAMAGED, "may be damaged: its reader crashed");
}
