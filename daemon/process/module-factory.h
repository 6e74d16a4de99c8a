/* How a process gets the modules for its mappings, without knowing the layers that make them. */
#pragma once

#include "daemon/capture/kernel-event.h"
#include "daemon/process/identity.h"
#include "daemon/process/module-ref.h"

/* The anonymous memory in which one process runs generated code. */
struct anonymous_memory {
    uint32_t pid;
    /* The remaining fields are set only if the memory is a copy that the process got by a fork. */
    int64_t forked_ns;
    const struct module *parent_code;    /* the module of the parent's generated code, or NULL */
    const struct module *ancestors_code; /* the parent's own `inherited_code`, or NULL */
};

/* Each function returns a new reference, and never fails or blocks. */
struct module_factory {
    /* `event` is a KERNEL_EVENT_MAPPING of the process `identity`. */
    struct module *(*for_file)(void *context, const struct identity *identity,
                               const struct kernel_event *event);
    struct module *(*for_vdso)(void *context, bool is_32_bit);
    /* Offsets in this module are addresses. */
    struct module *(*for_anonymous)(void *context, const struct anonymous_memory *memory);
    void *context;
};
