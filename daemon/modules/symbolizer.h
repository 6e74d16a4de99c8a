/* Keeps the modules, and gets their locations' rules and names from the sandboxed workers. */
#pragma once

#include <glib.h>
#include <systemd/sd-event.h>

#include "daemon/modules/files/mapped-file.h"
#include "daemon/modules/module.h"
#include "daemon/os/blocking-pool.h"
#include "daemon/process/module-factory.h"

struct symbolizer_usage {
    uint64_t workers_cpu_ns;       /* with workers that have ended */
    uint64_t workers_memory_bytes; /* with the copies of files that they read */
    uint32_t workers_killed;
};

struct symbolizer_listener {
    /* Called from the event loop, never from inside a call to the symbolizer, after files have been
     * identified or locations have gained rules or names. */
    void (*progress)(void *context);
    /* A file has been mapped whose mount may go with its process. Its samples should be read within
     * `delay_ms`, and again from time to time, so that it is copied while it is there. Optional. */
    void (*read_soon)(void *context, unsigned delay_ms);
    void *context;
};

/* The caller has blocked SIGCHLD and ignores SIGPIPE. */
struct symbolizer *symbolizer_new(sd_event *loop, struct blocking_pool *pool,
                                  struct symbolizer_listener listener, GError **error);
/* Ends the workers. Every reference to a module has been given back, and the event loop
 * will not run again before the pool is freed. */
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_SCOPED(symbolizer, symbolizer_free)

/* Each returns a new reference, and never fails or blocks. A file's may be a placeholder. */
struct module *symbolizer_map_file(struct symbolizer *symbolizer, const struct mapped_file *file);
struct module *symbolizer_map_vdso(struct symbolizer *symbolizer, bool is_32_bit);
/* For the process table. Borrows the symbolizer. */
struct module_factory symbolizer_module_factory(struct symbolizer *symbolizer);

/* A sample has met a placeholder, or a new address of any module, in `user`'s mapping of it. A
 * module that is no placeholder is itself, and its file is reached through `user` from now on. */
struct identification symbolizer_identify(struct module *module, const struct file_user *user);

/* The locations of kernel addresses. Valid until the next sweep, unless their module is held. */
struct location *symbolizer_kernel_location(struct symbolizer *symbolizer, uint64_t address);
/* Kernel code outside the core, such as a BPF program, has come (with a `name`) or gone (NULL). */
void symbolizer_kernel_changed(struct symbolizer *symbolizer, uint64_t address, uint32_t size,
                               const char *name);
/* Such changes may have been missed. */
void symbolizer_kernel_rescan(struct symbolizer *symbolizer);
bool symbolizer_is_softirq(const struct symbolizer *symbolizer, const uint64_t *kernel_frames,
                           size_t count);

/* Rules and names are asked for in batches, a little after their locations appear. This asks at
 * once.
 */
void symbolizer_hurry_symbols(struct symbolizer *symbolizer);
/* For a reply that waits: lines too are read at once, and at the daemon's own priority. */
void symbolizer_hurry(struct symbolizer *symbolizer);

/* Call about once a second, holding no location of a module that you hold no reference to. Closes
 * files that are deleted or long unused, enforces the memory budget, and reads perf maps.
 * `memfd_bytes` is memory that the daemon holds outside its heap.
 */
void symbolizer_sweep(struct symbolizer *symbolizer, size_t memfd_bytes);

/* Drops the locations that have not been used for a few calls, and all those of generated code.
 * Of the locations that the caller holds, only those just passed to location_touch() survive. */
void symbolizer_evict_locations(struct symbolizer *symbolizer);

struct symbolizer_usage symbolizer_usage(const struct symbolizer *symbolizer);
