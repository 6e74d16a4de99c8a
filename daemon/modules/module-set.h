/* Owns all modules, frees the unused ones, and shares one memory limit fairly among users. */
#pragma once

#include "daemon/modules/file-id.h"
#include "daemon/modules/module.h"

struct module_listener {
    /* The module has new pending lookups of this `need`. The listener gets a reference to the
     * module, and must finish the lookups and then call module_unschedule(). */
    void (*wanted)(void *context, struct module *module, enum need need);
    /* Workers must close the module's file: the module is about to be freed, or has closed it. */
    void (*closed)(void *context, struct module *module);
    /* Some locations have gained rules or names. */
    void (*progress)(void *context);
    void *context;
    /* A location whose lookup had ended without a name has one now. */
    void (*named)(void *context, const struct location *location);
};

struct module_set *module_set_new(struct module_listener listener);
/* Frees every module, with or without references, and does not call the listener. */
void module_set_free(struct module_set *set);

/* Sets the function that completes the description of a file that holds a language's runtime. */
typedef void runtime_file_handler(void *context, struct module *module);
void module_set_on_runtime_file(struct module_set *set, runtime_file_handler *handler,
                                void *context);

/* Returns a reference to a new module, which is charged to `uid`. */
struct module *module_set_add(struct module_set *set, enum module_kind kind, const char *path,
                              uint32_t uid);
/* Returns a reference to a new module whose locations get neither rules nor names. */
struct module *module_set_add_unreadable(struct module_set *set, enum module_kind kind,
                                         const char *path, uint32_t uid);

/* Whether the user may have more modules, locations and source lines. */
bool module_set_has_room(struct module_set *set, uint32_t uid);
/* Whether the module's existing locations may get rules and symbols. The limit is higher than that
 * of module_set_has_room(). */
bool module_has_room_for_symbols(const struct module *module);
/* Whether the modules take so much memory that only what is in use should be kept. */
bool module_set_is_short_of_memory(const struct module_set *set);
/* Recomputes the size of the module's cache, and charges it to `uid` from now on. */
void module_charge(struct module *module, uint32_t uid);

/* Frees the modules that have been unused for long enough, or all unused ones if memory is short.
 */
void module_set_sweep(struct module_set *set, int64_t now_ns);
/* One round of location_cache_evict() over all modules. */
void module_set_evict_locations(struct module_set *set);

/* Frees the module's `source` now, rather than with the module. */
void module_free_source(struct module *module);

/* Each calls the listener. */
void module_notify_wanted(struct module *module, enum need need);
void module_notify_closed(struct module *module);
void location_notify_named(const struct location *location);
void module_set_notify_progress(struct module_set *set);
/* Calls the runtime_file_handler, if there is one. */
void module_notify_runtime_file(struct module *module);
