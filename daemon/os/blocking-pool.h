/*
 * Runs what may block, such as any call on a FUSE or NFS file, in threads. A thread cannot be made
 * to return, so one that overruns is abandoned. Jobs run in lanes of a few threads each, so that a
 * stuck mount fills only its own.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <systemd/sd-event.h>

struct job_type {
    void (*run)(void *data); /* in a thread: it may touch nothing but `data` */
    /* In the loop, never inside background_start(). `data` is NULL when time ran out. Optional. */
    void (*finish)(void *context, void *data);
    void (*free)(void *data); /* in either */
    unsigned limit_s;
};

struct blocking_pool *blocking_pool_new(sd_event *loop, GError **error);
/* Waits for no thread, and finishes no job. */
void blocking_pool_free(struct blocking_pool *pool);

/* Takes `data`. Jobs with one `key` share a lane. */
void blocking_pool_start(struct blocking_pool *pool, uint64_t key, const struct job_type *type,
                         void *data, void *context);

/* Closes *fd, unless it is negative, and sets it to -1. Closing can block too. */
void blocking_pool_close(struct blocking_pool *pool, uint64_t key, int *fd);
