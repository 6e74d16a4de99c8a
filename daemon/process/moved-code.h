/*
 * Some programs copy their code to other memory at the same address, to get huge pages. The kernel
 * reports that just as it reports a JIT's code where a library once was. So a struct moved_code
 * begins as a guess at the file, and names nothing until a worker has compared the bytes.
 *
 * The pieces of one mapping share the struct, also in forked children.
 */
#pragma once

#include <glib.h>

#include "common/clock.h"
#include "daemon/process/mapping-table.h"

#define MOVED_PAGE_BYTES 4096
#define MOVED_MAX_BYTES (UINT64_C(1) << 30)
/* A program usually fills and protects its copy within this time. */
#define MOVING_NS (250 * NS_PER_MS)

struct moved_code {
    grefcount references;
    uint64_t start;
    uint64_t end;
    int64_t mapped_ns; /* 0 if the mapping was found in /proc */
    /* The file's mapping that this one replaced, or one nearby. Its addresses and offsets are
     * extended to this mapping. */
    struct mapping file;
    /* The copy is in a nameless or huge-page file, which may therefore begin with an ELF header. */
    bool may_have_header;
    /* When another mapping last replaced a part, unless the comparison had ended by then. */
    int64_t replaced_ns;
    bool was_given_up; /* the replacement does not look like the mprotect() that ends a move */

    /* The layer above sets the rest. */
    GBytes *equal_pages; /* a bit for each page; NULL until a comparison has found an equal one */
    int64_t compared_ns;
    bool is_final;
    bool is_being_compared;
    unsigned failures;
    int64_t next_attempt_ns; /* for the process `failed_pid`; another may still be alive */
    uint32_t failed_pid;
};

/* Returns a guess for `mapping`, or NULL if its `path` and shape are not those of a copy. Takes a
 * reference to the module of `file`. */
struct moved_code *moved_code_new(const struct mapping *mapping, const char *path,
                                  const struct mapping *file);
struct moved_code *moved_code_ref(struct moved_code *moved);
void moved_code_unref(struct moved_code *moved);

/* Call it before `mapping` is added to `table`. Notes that it replaces any moved code there.
 * Returns the mapping of the file that it may be a copy of, or NULL. */
const struct mapping *moved_code_note_replacement(const struct mapping_table *table,
                                                  const struct mapping *mapping);

/* V8 wants its builtins near its generated code. It maps them there from its file or, once its code
 * has moved, copies them. Returns true if `mapping` may be such a second copy of moved code in
 * `table`, and then sets `file`, which holds no reference. */
bool moved_code_may_be_copied(const struct mapping_table *table, const struct mapping *mapping,
                              struct mapping *file);

/* Returns the mapping whose offsets say where the file is loaded, if that is known. Otherwise
 * returns `mapping`. */
const struct mapping *moved_code_source(const struct mapping *mapping);

/* True if the comparison has found the file's bytes in the page of `address`. */
bool moved_code_is_equal(const struct moved_code *moved, uint64_t address);
/* False if the comparison may have seen other bytes than a sample at `time_ns` did. */
bool moved_code_holds_for(const struct moved_code *moved, int64_t time_ns, bool is_leaf);
