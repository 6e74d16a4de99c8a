/* The programs that have handed over a ring. A ring speaks only for the process that connected,
 * until that execs, and within its user's share of the daemon. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/marks/mark-buffer.h"
#include "daemon/marks/thread-id-map.h"
#include "daemon/process/process-table.h"

struct mark_client {
    uint32_t pid; /* these two by the kernel's word */
    uint32_t uid;
    struct identity *identity; /* NULL until the process table has caught up with it */
    int64_t since_ns;
    int64_t until_ns; /* of its exec or its next ring; INT64_MAX before */
    struct mark_buffer *buffer;
    struct thread_id_map *thread_ids;
    uint64_t lost;            /* for the recorder to take */
    uint32_t told_generation; /* the recorder's: in which its connection was told */

    struct ring_reader *reader;  /* NULL once the last of it has been read */
    struct mark_client *earlier; /* with the same pid */
    int64_t read_ns;
};

/* Borrows both. */
struct mark_clients *mark_clients_new(sd_event *loop, const struct process_table *processes);
void mark_clients_free(struct mark_clients *clients);

/* Borrows `ring_fd`. In each of these, the process table is as of `known_ns`. */
bool mark_clients_add(struct mark_clients *clients, uint32_t pid, uint32_t uid, int ring_fd,
                      int64_t known_ns, GError **error);
/* Reads every ring up to now. */
void mark_clients_read(struct mark_clients *clients, int64_t known_ns);
/* Forgets the senders that have been gone for so long that no sample of them can come. */
void mark_clients_sweep(struct mark_clients *clients, int64_t known_ns);
void mark_clients_note_exec(struct mark_clients *clients, uint32_t pid, int64_t time_ns);

/* The one that speaks for that process at that time, or NULL. */
struct mark_client *mark_clients_find(const struct mark_clients *clients, uint32_t pid,
                                      int64_t start_ns, uint32_t uid, int64_t time_ns);
/* When the answer to that may next change, or INT64_MAX. */
int64_t mark_clients_next_change_ns(const struct mark_clients *clients, uint32_t pid,
                                    int64_t time_ns);
/* struct sender, oldest first. */
const GPtrArray *mark_clients_all(const struct mark_clients *clients);
/* Its process, or NULL if that has been forgotten. */
const struct process *mark_clients_process(const struct mark_clients *clients,
                                           const struct mark_client *client);
