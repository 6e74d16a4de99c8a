/* What one ring has said: its marks and regions, until they are stored, and its suspensions. Thread
 * ids are the program's own, and mean nothing outside this mark buffer. */
#pragma once

#include "common/stream/batch.h"
#include "daemon/marks/ring-reader.h"

/* What may still be taken in this second. */
struct allowance {
    int64_t cells;
    int64_t entries;
    int64_t names; /* different ones */
};

/* What the mark buffers of one user draw on together. */
struct share {
    struct allowance allowance;
    int64_t budget;   /* of history, in entries; a name takes some too */
    uint32_t buffers; /* these three count what is held now */
    uint32_t open_regions;
    uint32_t threads;
};

struct mark_buffer_entry {
    enum event_kind kind; /* a mark or a region */
    uint32_t tid;
    int64_t time_ns;
    int64_t duration_ns;
    const char *name;
};

/* Borrows `user`. */
struct mark_buffer *mark_buffer_new(struct share *user);
void mark_buffer_free(struct mark_buffer *buffer);

/* Reads the ring, within a ring's allowance and that of its user. Returns the cells it took. */
uint32_t mark_buffer_read(struct mark_buffer *buffer, struct ring_reader *reader);
void mark_buffer_renew_allowance(struct mark_buffer *buffer);

bool mark_buffer_is_suspended(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns);
/* When that may next change, or INT64_MAX. */
int64_t mark_buffer_next_change_ns(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns);

/* struct diary_entry */
const GArray *mark_buffer_entries(const struct mark_buffer *buffer);
/* Forgets the entries, and the suspensions that ended before `time_ns`. Returns how many records
 * were past a limit, or read too late for their samples, since the last call. */
uint64_t mark_buffer_reset(struct mark_buffer *buffer, int64_t time_ns);
