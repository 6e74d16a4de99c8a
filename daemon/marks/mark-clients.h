/* The programs that use libprofd. Each client is one mark ring that a program has sent. A ring's
 * records apply only to the process that connected, only until that process execs, and only within
 * its user's quota. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/marks/mark-buffer.h"
#include "daemon/marks/thread-id-map.h"
#include "daemon/process/process-table.h"

struct mark_client {
    uint32_t pid; /* pid and uid come from the socket's peer credentials */
    uint32_t uid;
    struct identity *identity; /* NULL until the process appears in the process table */
    int64_t since_ns;
    int64_t until_ns; /* when the process called exec or sent another ring; INT64_MAX until then */
    struct mark_buffer *buffer;
    struct thread_id_map *thread_ids;
    uint64_t lost; /* counts lost records; the pipeline reports and clears it */
    /* Whether its EVENT_CONNECT has been added to a batch. See mark_clients_reset_reported(). */
    bool is_reported;

    struct ring_reader *reader;  /* NULL after the ring's final read */
    struct mark_client *earlier; /* the previous client with the same pid */
    int64_t read_ns;
};

/* Borrows both arguments. */
struct mark_clients *mark_clients_new(sd_event *loop, const struct process_table *processes);
void mark_clients_free(struct mark_clients *clients);
DEFINE_SCOPED(mark_clients, mark_clients_free)

/* Sets the callback that mark_clients_collect() calls, which may be NULL. The callback must pass
 * every newly arrived ring to mark_clients_add(). */
void mark_clients_set_source(struct mark_clients *clients, void (*source)(void *context),
                             void *context);
/* Adds the rings that have arrived, by calling the callback of mark_clients_set_source(). */
void mark_clients_collect(struct mark_clients *clients);
/* `on_added` is called for each new client. It should arrange for mark_clients_match() to be called
 * soon. */
void mark_clients_listen(struct mark_clients *clients, void (*on_added)(void *context),
                         void *context);

/* Adds the ring that the process `pid` of the user `uid` has sent. Borrows `ring_fd`. */
bool mark_clients_add(struct mark_clients *clients, uint32_t pid, uint32_t uid, int ring_fd,
                      GError **error);
/* Clears `is_reported` in every client. */
void mark_clients_reset_reported(struct mark_clients *clients);

/* In the next three functions, `known_ns` is the time up to which the process table is current. */

/* Finds the process of each new client. */
void mark_clients_match(struct mark_clients *clients, int64_t known_ns);
/* Reads every ring up to now. */
void mark_clients_read(struct mark_clients *clients, int64_t known_ns);
/* Frees the clients that ended so long ago that none of their samples can still arrive. */
void mark_clients_sweep(struct mark_clients *clients, int64_t known_ns);
void mark_clients_note_exec(struct mark_clients *clients, uint32_t pid, int64_t time_ns);

/* Returns the client whose records apply to the process at `time_ns`, or NULL. */
struct mark_client *mark_clients_find(const struct mark_clients *clients, uint32_t pid,
                                      int64_t start_ns, uint32_t uid, int64_t time_ns);
/* Returns the next time at which the result of mark_clients_find() may change, or INT64_MAX. */
int64_t mark_clients_next_change_ns(const struct mark_clients *clients, uint32_t pid,
                                    int64_t time_ns);
/* Returns the set of PIDs for which mark_buffer_has_recent_change(), or NULL if it is empty. */
GHashTable *mark_clients_list_suspending(const struct mark_clients *clients);
/* Returns every struct mark_client, oldest first. */
const GPtrArray *mark_clients_all(const struct mark_clients *clients);
/* Returns the client's process, or NULL if it is not in the process table. */
const struct process *mark_clients_process(const struct mark_clients *clients,
                                           const struct mark_client *client);
