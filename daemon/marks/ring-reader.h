/* Reads one program's ring. All of it is foreign input, and may change while it is read: a value
 * is loaded once, and checked before it is used. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/mark-ring.h"

/* Its time is on our clock, and no later than now. */
struct mark_record {
    enum mark_kind kind;
    uint32_t tid;
    uint32_t depth;
    int64_t time_ns;
    char name[MARK_NAME_MAX_BYTES + 1];
};

typedef void mark_handler(void *context, const struct mark_record *record);

/* Maps the memfd, which it does not keep. */
struct ring_reader *ring_reader_new(int fd, GError **error);
/* Tells the program to look for another daemon. */
void ring_reader_free(struct ring_reader *reader);

int64_t ring_reader_created_ns(const struct ring_reader *reader);
/* What the program says was left in its previous ring. */
uint64_t ring_reader_unread_before(const struct ring_reader *reader);

/* Renews the ring's lease, and hands over what is new in about `max_cells`: a thread's records in
 * their order, then changes of suspension that found no room. Returns the cells that it took. */
uint32_t ring_reader_read(struct ring_reader *reader, uint32_t max_cells, mark_handler *handler,
                          void *context);
/* Records that were dropped or made no sense, since the last call. `is_last` adds those unread. */
uint64_t ring_reader_take_lost(struct ring_reader *reader, bool is_last);
