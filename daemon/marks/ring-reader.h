/* Reads one program's mark ring (common/mark-ring.h). The ring is untrusted input and may change
 * while it is read, so each value is loaded once and checked before it is used. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/mark-ring.h"

/* A checked record. `time_ns` is on the daemon's clock, and is never in the future. */
struct mark_record {
    enum mark_kind kind;
    uint32_t tid;
    uint32_t depth;
    int64_t time_ns;
    char name[MARK_NAME_MAX_BYTES + 1];
};

typedef void mark_handler(void *context, const struct mark_record *record);

/* Maps the ring's memfd. Borrows `fd`. */
struct ring_reader *ring_reader_new(int fd, GError **error);
/* Also sets the ring's `expires_ns` to 0, so that the program tries to reconnect. */
void ring_reader_free(struct ring_reader *reader);

int64_t ring_reader_created_ns(const struct ring_reader *reader);
/* Returns how many records the program says were left unread in its previous ring. */
uint64_t ring_reader_unread_before(const struct ring_reader *reader);

/* Extends the ring's `expires_ns`, reads at most `max_cells` new cells, and calls `handler` for
 * each record. Each thread's records come in order. The suspends and resumes in the spill slots
 * (struct mark_spill) come last. Returns the work done, in cells. */
uint32_t ring_reader_read(struct ring_reader *reader, uint32_t max_cells, mark_handler *handler,
                          void *context);
/* Returns how many records were dropped or malformed since the last call. With `is_last`, the count
 * includes an estimate of the records that are still unread. */
uint64_t ring_reader_take_lost(struct ring_reader *reader, bool is_last);
