/*
 * Opens one module's separate debug files for workers, and tracks them. For a file on the daemon's
 * own root, a path fd is kept, so that its deletion is noticed. A file on another mount is copied,
 * or else borrowed. own-root.h and file-module.h define these terms.
 */
#pragma once

#include "daemon/modules/files/copy-cache.h"
#include "daemon/modules/files/debug-watch.h"
#include "daemon/modules/files/file-mapper.h"
#include "daemon/modules/files/opened-file.h"
#include "daemon/os/blocking-pool.h"

/* The owner sets the first eight fields and zeros the rest. */
struct debug_files {
    struct blocking_pool *pool;
    uint64_t queue_key;
    struct copy_cache *cache;
    struct copy_charge *charge;
    struct debug_watch *watch;
    const struct file_version *module_version;
    uint32_t first_uid; /* the first user to run the module */
    /* Where the module was last inspected. Each container of one image has its own device. */
    uint64_t latest_device;

    bool has_large_file;  /* a debug file on another mount is too large to copy */
    bool may_have_missed; /* a search timed out, or could not reach the module's folder */
    GSList *held;
    GSList *queries;
};

/* Searches the daemon's root and the root of `mapper`, and ignores `search->root_fd`. Calls `done`
 * later, from the event loop. */
void debug_files_open(struct debug_files *files, const struct debug_search *search,
                      const struct file_mapper *mapper, bool may_borrow, file_opened *done,
                      void *context);

unsigned debug_files_count_descriptors(const struct debug_files *files);
bool debug_files_has_deleted(const struct debug_files *files);
/* Closes the path fds of the files that have been written to. Returns true if there was one. */
bool debug_files_forget_rewritten(struct debug_files *files);
/* Closes the path fds and the copies. The owner refunds the charge. */
void debug_files_close(struct debug_files *files);
/* Frees everything. Call it only when none of its jobs can finish any more. */
void debug_files_clear(struct debug_files *files);
