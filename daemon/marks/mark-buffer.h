/* Holds what the daemon has read from one mark ring: the marks and regions that are not stored yet,
 * and the recent suspensions. It also enforces the quotas. Thread ids are those of the program's
 * PID namespace, and mean nothing outside this buffer. */
#pragma once

#include "common/stream/batch.h"
#include "daemon/marks/ring-reader.h"

/* What is left of the current second's quota: ring cells to read, and marks and regions ("entries")
 * to keep. */
struct mark_quota {
    int64_t cells;
    int64_t entries;
    int64_t names; /* distinct names */
};

/* The limits that all mark buffers of one user share. */
struct mark_account {
    struct mark_quota quota;
    int64_t history_credit; /* how many more entries may go into history; names cost credit too */

    /* The user's current totals. `threads` counts the threads that have a struct suspension. */
    uint32_t buffers;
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
struct mark_buffer *mark_buffer_new(struct mark_account *user);
void mark_buffer_free(struct mark_buffer *buffer);

/* Reads the ring, within the buffer's quota and its user's. Returns the work done, in cells. */
uint32_t mark_buffer_read(struct mark_buffer *buffer, struct ring_reader *reader);
void mark_buffer_refill_quota(struct mark_buffer *buffer);

bool mark_buffer_is_suspended(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns);
/* Whether the process or any of its threads has suspended or resumed after the time that the last
 * mark_buffer_reset() was given. */
bool mark_buffer_has_recent_change(struct mark_buffer *buffer);
/* Returns the next time at which the thread's suspension may change, or INT64_MAX. */
int64_t mark_buffer_next_change_ns(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns);

/* Returns an array of struct mark_buffer_entry, which is valid until mark_buffer_reset(). */
const GArray *mark_buffer_entries(const struct mark_buffer *buffer);
/* Drops the entries, and the suspensions that ended before `time_ns`. Returns how many records were
 * lost since the last call. That counts records that exceeded a quota or a limit, and suspends and
 * resumes that were read after their samples had been stored. */
uint64_t mark_buffer_reset(struct mark_buffer *buffer, int64_t time_ns);
