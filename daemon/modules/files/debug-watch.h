/*
 * Notices that one module has a new debug file. The watch remembers what the workers asked for and
 * which files there were. A "check" repeats those searches, and reads nothing but attributes.
 *
 * Only a sample in the module starts a check, so an idle machine is never woken. Unlike inotify,
 * this needs no folder to exist yet, and works in any process's root and on any file system.
 */
#pragma once

#include "daemon/modules/files/debug-search.h"
#include "daemon/modules/files/file-mapper.h"
#include "daemon/os/blocking-pool.h"
#include "daemon/os/rate-limit.h"

enum check_need {
    CHECK_NOT_DUE,
    CHECK_DUE,
    CHECK_URGENT, /* samples wait for the check */
};

/* The owner sets the first four fields and zeros the rest. */
struct debug_watch {
    struct blocking_pool *pool;
    uint64_t queue_key;
    void (*checked)(void *owner, bool has_new_file); /* called from the event loop */
    void *owner;
    struct rate_limit renewals; /* a module that replaces another inherits this */

    /* Private. */
    GArray *searches;
    unsigned unlisted_count; /* searches that await debug_watch_set_seen() */
    enum check_need due;
    enum check_need running;
    unsigned frame_count; /* since the check became due */
    int64_t checked_ns;   /* when the latest check began */
    bool was_slow;
    struct rate_limit runs;
};

/* Call it only when the watch's job cannot finish any more. */
void debug_watch_clear(struct debug_watch *watch);

/* Returns the number of the added search, or -1 if the watch has this search already, or has no
 * room for it. */
int debug_watch_add(struct debug_watch *watch, const struct debug_search *search);
/* `seen` must have been listed before a worker read any of those files. It is NULL if the search
 * timed out. */
void debug_watch_set_seen(struct debug_watch *watch, int number,
                          const struct debug_candidates *seen);

/* Each may make a check due: time has passed, a process has mapped the module, or a client has
 * begun to record. */
void debug_watch_note_time(struct debug_watch *watch, int64_t now_ns);
void debug_watch_note_mapping(struct debug_watch *watch, int64_t mapped_ns);
void debug_watch_note_recording(struct debug_watch *watch);

/* True while debug_watch_note_frame() must be called for each frame in the module. */
bool debug_watch_wants_frames(const struct debug_watch *watch);
/* Returns true if it has started a check, in the daemon's root and that of `mapper`. */
bool debug_watch_note_frame(struct debug_watch *watch, const struct file_mapper *mapper);
bool debug_watch_holds_samples(const struct debug_watch *watch);
