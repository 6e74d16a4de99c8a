/*
 * Reference counts for modules. A module is a source of code that a process can map, such as a
 * file. The layer above defines `struct module`; a process only keeps its modules alive.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/scoped.h"

struct module;

/* The first member of every module. A module with no reference is freed later, by its owner. */
struct module_refcount {
    unsigned count;
    int64_t unused_since_ns; /* when its owner first saw a count of 0; else 0 */
};

static inline struct module *module_ref(struct module *module)
{
    struct module_refcount *references = (struct module_refcount *)module;
    references->count++;
    references->unused_since_ns = 0;
    return module;
}

static inline void module_unref(struct module *module)
{
    struct module_refcount *references = (struct module_refcount *)module;
    g_assert(references->count > 0);
    references->count--;
}
DEFINE_SCOPED(module, module_unref)
