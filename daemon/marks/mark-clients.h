/* The programs that have handed over a ring. A ring speaks only for the process that connected,
 * until that execs, and within its user's share of the daemon. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/marks/mark-buffer.h"
#include "daemon/marks/thread-id-map.h"
#include "daemon/process/process-table.h"

struct sender {
    uint32_t pid; /* these two by the kernel's word */
    uint32_t uid;
    struct identity *identity; /* NULL until the process table has caught up with it */
    int64_t since_ns;
    int64_t until_ns; /* of its exec or its next ring; INT64_MAX before */
    struct diary *diary;
    struct roster *roster;
    uint64_t lost;            /* for the recorder to take */
    uint32_t told_generation; /* the recorder's: in which its connection was told */

    struct ring_reader *reader; /* NULL once the last of it has been read */
    struct sender *earlier;     /* with the same pid */
    int64_t read_ns;
};

/* Borrows both. */
struct senders *senders_new(sd_event *loop, const struct process_table *processes);
void senders_free(struct senders *senders);

/* Borrows `ring_fd`. In each of these, the process table is as of `known_ns`. */
bool senders_add(struct senders *senders, uint32_t pid, uint32_t uid, int ring_fd, int64_t known_ns,
                 GError **error);
/* Reads every ring up to now. */
void senders_read(struct senders *senders, int64_t known_ns);
/* Forgets the senders that have been gone for so long that no sample of them can come. */
void senders_sweep(struct senders *senders, int64_t known_ns);
void senders_note_exec(struct senders *senders, uint32_t pid, int64_t time_ns);

/* The one that speaks for that process at that time, or NULL. */
struct sender *senders_find(const struct senders *senders, uint32_t pid, int64_t start_ns,
                            uint32_t uid, int64_t time_ns);
/* When the answer to that may next change, or INT64_MAX. */
int64_t senders_next_change_ns(const struct senders *senders, uint32_t pid, int64_t time_ns);
/* struct sender, oldest first. */
const GPtrArray *senders_all(const struct senders *senders);
/* Its process, or NULL if that has been forgotten. */
const struct process *senders_process(const struct senders *senders, const struct sender *sender);
