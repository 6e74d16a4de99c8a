/*
 * The entry to the modules layer. The symbolizer keeps the modules of files and of the kernel, and
 * fetches the unwind rules and the names of their locations, mostly from the sandboxed workers.
 */
#pragma once

#include <glib.h>
#include <systemd/sd-event.h>

#include "daemon/modules/files/mapped-file.h"
#include "daemon/modules/module.h"
#include "daemon/os/blocking-pool.h"

struct moved_code;

struct symbolizer_usage {
    uint64_t workers_cpu_ns;       /* includes workers that have ended */
    uint64_t workers_memory_bytes; /* includes the copies of files that they read */
    uint32_t workers_killed;
    /* These two mean what they do in the Status message. */
    uint32_t jit_workers;
    uint32_t processes_without_worker;
};

/* All functions are optional. */
struct symbolizer_listener {
    /* Files have been identified, or locations have gained rules or names. It is called from the
     * event loop, never from inside a call to the symbolizer. */
    void (*progress)(void *context);
    /* A file has been mapped whose mount may disappear with its process. The rings should be read
     * within `delay_ms`, and again from time to time, so that the file is copied in time. */
    void (*read_soon)(void *context, unsigned delay_ms);
    void *context;
    /* A location whose lookup had ended without a name has one now. */
    void (*named)(void *context, const struct location *location);
    /* Must apply all kernel events up to now. It is called from the event loop. */
    void (*read_rings)(void *context);
};

/* What a language runtime needs in order to keep modules and workers of its own. */
struct module_services {
    sd_event *loop;
    struct blocking_pool *pool;
    struct module_set *modules;
    struct copy_cache *copies;
    const struct worker_program *program;
    struct memory_budget *budget;
};

/* The caller must have blocked SIGCHLD, and must ignore SIGPIPE. */
struct symbolizer *symbolizer_new(sd_event *loop, struct blocking_pool *pool, GError **error);
/* Ends the workers. The caller must have dropped its references to modules, and must not run the
 * event loop again before it frees the blocking pool. */
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_SCOPED(symbolizer, symbolizer_free)

void symbolizer_listen(struct symbolizer *symbolizer, struct symbolizer_listener listener);
struct module_services symbolizer_services(struct symbolizer *symbolizer);

/* Each returns a new reference, and never fails or blocks. A file may get a placeholder. */
struct module *symbolizer_map_file(struct symbolizer *symbolizer, const struct mapped_file *file);
struct module *symbolizer_map_vdso(struct symbolizer *symbolizer, bool is_32_bit);

/* Call it when a sample has a frame in a placeholder, in a module that `needs_identifying`, or at a
 * new address of any module. Returns the real module. From now on, its file is reached through the
 * process `mapper`. */
struct identification symbolizer_identify(struct module *module, const struct file_mapper *mapper);
/* Call it next, with that real module. If an ELF image inside the module's file holds *offset, this
 * converts the offset and returns the image's module, or NULL if the sample must wait. Otherwise it
 * returns `module`. */
struct module *symbolizer_identify_image(struct module *module, const struct file_mapper *mapper,
                                         uint64_t *offset);

/* Call it when a frame at `address` of the process `identity` lies in a page of `moved` that is not
 * known to be the file's, and may yet be. `file` is the identified module of `moved->file`. Returns
 * true if the sample should wait for a comparison. */
bool symbolizer_compare_moved(struct symbolizer *symbolizer, struct moved_code *moved,
                              struct module *file, const struct identity *identity,
                              uint64_t address);

/* Makes the samples that follow use every debug file that is there now. */
void symbolizer_recheck_debug_files(struct symbolizer *symbolizer);

/* The result is valid until the next sweep, unless the caller takes a reference to its module. */
struct location *symbolizer_kernel_location(struct symbolizer *symbolizer, uint64_t address);
/* Kernel code such as a BPF program has been loaded under `name`, or unloaded if that is NULL. */
void symbolizer_kernel_changed(struct symbolizer *symbolizer, uint64_t address, uint32_t size,
                               const char *name);
/* Lists the kernel's BPF programs again. Call it when records of their loading may have been
 * lost. */
void symbolizer_kernel_rescan(struct symbolizer *symbolizer);
bool symbolizer_is_softirq(const struct symbolizer *symbolizer, const uint64_t *kernel_frames,
                           size_t count);

/* Rules and symbols are normally requested in batches, after a delay. This requests them now. */
void symbolizer_hurry_symbols(struct symbolizer *symbolizer);
/* Like symbolizer_hurry_symbols(), and also reads source lines at the daemon's own priority. Call
 * it when a client is waiting for a reply. */
void symbolizer_hurry(struct symbolizer *symbolizer);

/* Frees unused modules, closes deleted files and enforces the memory budget. Call it about once a
 * second. `extra_bytes` is memory that the daemon holds outside its heap. */
void symbolizer_sweep(struct symbolizer *symbolizer, size_t extra_bytes);
/* Drops the locations that have been idle for a few calls, those whose lookups failed, and those of
 * generated code. To keep any other location valid, first pass it to location_touch(). */
void symbolizer_evict_locations(struct symbolizer *symbolizer);

struct symbolizer_usage symbolizer_usage(const struct symbolizer *symbolizer);
