/*
 * What the daemon knows about one language runtime, such as Go's.
 *
 * To add a runtime, give it an id in common/runtime-id.h, make a folder beside this file that
 * defines a `struct runtime`, and list that in runtimes.c. If some data is valid only at the moment
 * of the sample, read it in daemon/capture/bpf, and add it to the capture record as a runtime
 * section with the runtime's id. Parse the program's files in worker/, never here.
 */
#pragma once

#include "common/runtime-id.h"
#include "daemon/capture/bpf/jit-records.h"
#include "daemon/modules/symbolizer.h"
#include "daemon/process/module-factory.h"
#include "daemon/unwind/unwind.h"

/* What a runtime may ask of the sampler. It is all zeros in a replay, and must not be used in
 * `stop` or after `forget_sampler`. The functions are those of sampler.h. */
struct capture_control {
    struct sampler *sampler;
    void (*drain_soon)(struct sampler *sampler, unsigned delay_ms);
    bool (*set_jit_probe)(struct sampler *sampler, uint32_t pid, const struct jit_probe *probe);
};

struct runtime_services {
    struct module_services modules;
    bool has_sections; /* false without BPF */
    struct capture_control capture;
};

/* What a runtime makes of one sample's section. It is the first member of the runtime's own struct,
 * and lives for as long as the sample is pending. */
struct runtime_sample {
    enum runtime_id runtime;
    unsigned references;
    size_t bytes;
    void (*free)(struct runtime_sample *sample);
};

/* Both accept NULL. */
struct runtime_sample *runtime_sample_ref(struct runtime_sample *sample);
void runtime_sample_unref(struct runtime_sample *sample);
DEFINE_SCOPED(runtime_sample, runtime_sample_unref)

/* The sample that is being unwound. */
struct unwinding_sample {
    const struct identity *identity;
    int64_t exec_ns; /* as in struct process */
    const struct mapping_table *mappings;
    uint32_t tid;
    int64_t time_ns;                /* a moment at which the thread had this stack */
    int64_t cpu_ns;                 /* 0 for a wait */
    struct runtime_sample *section; /* what some runtime's `read_section` returned, or NULL */
    const struct unwind_hooks *hooks;
};

/* Every function is optional. `state` is what `start` returned. */
struct runtime {
    enum runtime_id id;
    void *(*start)(const struct runtime_services *services);
    void (*stop)(void *state);
    /* The sampler is about to be freed. Samples that are pending may still be unwound. */
    void (*forget_sampler)(void *state);

    /* Completes the description of a file in which a worker has recognised any runtime. */
    void (*describe_file)(void *state, struct module *module);

    /* Is offered a process's generated code. To claim the code, it returns a reference to a new
     * module, whose locations the runtime must then name. NULL leaves the code to the next
     * runtime. */
    struct module *(*claim_code)(void *state, const struct anonymous_memory *memory);

    /* Takes a KERNEL_EVENT_RUNTIME_DATA with this runtime's id. */
    void (*receive)(void *state, const struct kernel_event *event);
    /* Is called as soon as a sample with this runtime's section arrives. It may return NULL. */
    struct runtime_sample *(*read_section)(void *state, const struct kernel_event *event);

    /* Moves `cursor` towards the caller of a frame whose unwind rule has this runtime's id. After
     * RUNTIME_STEP_PENDING, the runtime must call module_set_notify_progress(). */
    enum runtime_step (*step)(void *state, const struct unwind_rule *rule,
                              const struct unwinding_sample *sample, struct unwind_cursor *cursor);
    /* Is offered each frame of generated code. RUNTIME_STEP_BY_RULE leaves it to the next runtime.
     */
    enum runtime_step (*step_generated)(void *state, const struct unwinding_sample *sample,
                                        struct unwind_cursor *cursor);

    /* Is offered each sample after it has been unwound, and may insert up to SPLICED_MAX_FRAMES
     * interpreted frames among the native ones. `is_whole` says whether those reach a root. */
    void (*splice)(void *state, const struct user_state *user,
                   const struct unwinding_sample *sample, bool is_whole, struct frame_list *frames);

    /* Names the pending locations of the runtime's modules. It is called about once a second. With
     * `is_urgent`, a reply or the end of a segment is waiting for the names, so the runtime must
     * finish those lookups or fail them. */
    void (*symbolize)(void *state, bool is_urgent);

    /* The process has ended, and all of its samples have arrived. */
    void (*forget_process)(void *state, uint32_t pid);
    /* Frees what is no longer needed. It is called about once a second. */
    void (*sweep)(void *state, int64_t now_ns);
    /* Is called before each symbolizer_evict_locations(), which see. */
    void (*evict)(void *state);
    /* Adds what the runtime's own workers use. */
    void (*add_usage)(void *state, struct symbolizer_usage *usage);
};
