/* The separate debug files that workers have been given for one module. One on our own root is
 * pinned, so that its deletion is noticed. One on another mount is copied, or else borrowed. */
#pragma once

#include "daemon/modules/files/copy-cache.h"
#include "daemon/modules/files/debug-search.h"
#include "daemon/modules/files/file-mapper.h"
#include "daemon/modules/files/opened-file.h"
#include "daemon/os/blocking-pool.h"

/* Its owner sets the first five, and zeros the rest. */
struct debug_files {
    struct blocking_pool *pool;
    uint64_t queue_key;
    struct copy_cache *cache;
    struct copy_charge *charge;
    const struct file_version *module_version;

    bool has_large_file;  /* one on another mount is too large to copy */
    bool may_have_missed; /* a search was stuck, or the module's own folder was out of reach */
    GSList *held;
    GSList *queries;
};

/* Ignores `search->root_fd`: it looks in our root and in `user`'s. Calls `done` later, from the
 * loop. */
void debug_files_open(struct debug_files *files, const struct debug_search *search,
                      const struct file_mapper *mapper, bool may_borrow, file_opened *done,
                      void *context);

unsigned debug_files_count_descriptors(const struct debug_files *files);
bool debug_files_has_deleted(const struct debug_files *files);
/* Closes the path fds and the copies. The owner refunds the charge. */
void debug_files_close(struct debug_files *files);
/* Only when no job will be finished any more. */
void debug_files_clear(struct debug_files *files);
