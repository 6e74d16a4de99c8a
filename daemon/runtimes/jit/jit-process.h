/* One process that generates code: its sites, and the questions to its worker. */
#pragma once

#include "daemon/process/mapping-table.h"
#include "daemon/runtimes/jit/jit-workers.h"
#include "daemon/runtimes/jit/site-table.h"
#include "daemon/runtimes/runtime.h"

/* What all such processes share. */
struct jit_services {
    struct runtime_services runtime;
    struct jit_workers *workers;
    struct user_totals site_totals;
    uint32_t last_probe_id;
};

/* The file of a virtual machine, as one process has mapped it. */
struct vm_file {
    enum runtime_id runtime; /* RUNTIME_NONE for any other JIT */
    GBytes *symbols;
    uint64_t address; /* as in JitStart */
    bool is_erlang;
};

/* What the daemon knows about the virtual machine. See JitDescription. */
struct vm_facts {
    enum runtime_id runtime; /* RUNTIME_NONE once HotSpot has been refused */
    enum language language;
    bool is_erlang;
    const char *unread_reason; /* why its frames get no names at present, or NULL */
    bool was_unread;           /* it has had such a reason */
    uint64_t code_start;
    uint64_t code_end;
    uint64_t regexp_marker;
};

/* Takes a reference to `file.symbols`. */
struct jit_process *jit_process_new(struct jit_services *services,
                                    const struct unwinding_sample *sample, struct vm_file file);
void jit_process_free(struct jit_process *process);

/* Compares the program that the sample ran with this one: negative if that was an earlier one. */
int jit_process_compare(const struct jit_process *process, const struct unwinding_sample *sample);
const struct vm_facts *jit_process_facts(const struct jit_process *process);
struct site_table *jit_process_sites(const struct jit_process *process);

/* Call it before a sample looks up sites. Returns the sample's section, or NULL if it has none. */
const struct jit_section *jit_process_note_sample(struct jit_process *process,
                                                  const struct unwinding_sample *sample,
                                                  const struct user_state *user,
                                                  struct jit_section *copy);

/* Returns the site if its reading counts for the sample. Otherwise it returns NULL, and sets
 * *is_pending if the sample should try again after the worker's next reply. The site is valid until
 * the next call. `section` may be NULL. */
const struct site *jit_process_find(struct jit_process *process,
                                    const struct unwinding_sample *sample,
                                    const struct jit_section *section, const struct site_key *key,
                                    uint64_t hint, bool *is_pending);

/* Adds a question about a site that a pending sample may turn out to need. Returns the site if it
 * has a reading, which need not count for the sample. */
const struct site *jit_process_prefetch(struct jit_process *process, const struct site_key *key);

/* A frame of the sample has no name. If a reading came too late, later ones come sooner. */
void jit_process_note_loss(struct jit_process *process, const struct unwinding_sample *sample);
/* Charges the process for keeping a sample pending at that depth. */
void jit_process_note_pending(struct jit_process *process, size_t frame_count);

/* Call it about once a second. Returns false if the process can be forgotten. */
bool jit_process_sweep(struct jit_process *process, int64_t now_ns);
/* Whether the process has lately needed a worker, and all were taken. */
bool jit_process_lacks_worker(const struct jit_process *process);
