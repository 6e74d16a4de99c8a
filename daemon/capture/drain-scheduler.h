/* Decides when the event loop drains the rings: soon enough that no record is lost, with few
 * wake-ups, and without starving the rest of the loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <systemd/sd-event.h>

enum ring_kind {
    RING_KIND_SAMPLES,
    RING_KIND_SIDEBAND,
    RING_KIND_WAITS,
};

struct drain_callbacks {
    /* Drains every ring, and returns the boot time at which it began. */
    int64_t (*drain)(void *context);
    /* Whether any sideband ring has an unread record. */
    bool (*has_sideband)(void *context);
    void *context;
};

struct drain_scheduler *drain_scheduler_new(sd_event *loop, struct drain_callbacks callbacks,
                                            GError **error);
void drain_scheduler_free(struct drain_scheduler *scheduler);

/* Borrows `fd` until drain_scheduler_remove_ring(). Closing the descriptor is not enough, because
 * BPF's maps keep a perf event open. */
void drain_scheduler_add_ring(struct drain_scheduler *scheduler, enum ring_kind kind, int fd);
void drain_scheduler_remove_ring(struct drain_scheduler *scheduler, enum ring_kind kind, int fd);

/* Adds a drain after `delay_ms`, and more at growing intervals for about a second. */
void drain_scheduler_drain_soon(struct drain_scheduler *scheduler, unsigned delay_ms);
