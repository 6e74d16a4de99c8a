/*
 * A module is anything that holds code: a mapped file, the vDSO, the kernel, the anonymous
 * memory of one process, or a script.
 */
#pragma once

#include "common/runtime-id.h"
#include "daemon/modules/location-cache.h"
#include "daemon/modules/pending-lookups.h"
#include "daemon/process/module-ref.h"

/* The fields mean what they do in struct module_entry. */
struct module_description {
    enum module_kind kind;
    const char *path;     /* as its processes see it, without " (deleted)" */
    const char *build_id; /* NULL until a worker has read the file, or if the file has none */
    const char *segments; /* NULL until a worker has read the file */
    uint64_t file_id;     /* the same for an unchanged file in every run of the daemon */
    int64_t modified_ns;
    uint32_t owner_uid;
    enum language language;
    const char *unread_reason;
};

struct module {
    struct module_refcount references; /* must come first */
    /* Each frame in the module must go through symbolizer_identify() first. */
    bool needs_identifying;
    struct location_cache cache;
    struct module_description description;
    bool is_described; /* the description is final */
    /* For a file that holds a language's runtime: which one, and its version as the runtime's own
     * code in the worker numbers it. */
    enum runtime_id runtime;
    uint32_t runtime_version;
    GBytes *runtime_symbols; /* for HotSpot and V8: a JitSymbols, which only workers read */
    /* A placeholder stands for a mapped file until symbolizer_identify() says which file it is. */
    bool is_placeholder;

    struct pending_lookups pending[NEED_COUNT];
    bool has_failed_lookups;  /* some lookups failed for a reason that may pass */
    bool are_lines_too_large; /* its source lines are left out, because they do not fit in memory */
    bool has_debug_file;      /* a worker has been given one */

    struct module_set *set;
    uint64_t id;          /* never used twice, and never 0 */
    int64_t linger_ns;    /* how long the set keeps it after its last reference has gone */
    unsigned close_count; /* how often module_notify_closed() has been called */
    uint32_t first_uid;   /* the user who is charged for the struct: the first one to map it */
    uint32_t uid;         /* the user who is charged for `cache`: for a file, its owner */

    /* The state of whoever created the module: a file, a BPF program or a runtime. */
    void *source;
    GDestroyNotify free_source;
};

/* The result of symbolizer_identify(): the module that a frame really lies in. */
struct identification {
    struct module *module; /* NULL while the file is being examined; not a new reference */
    bool is_final;         /* false if the file was not found, so a later call may do better */
};
