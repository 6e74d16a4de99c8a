/* A process as it was for a while. A change of name, owner or cgroup makes a new identity. */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"
#include "daemon/capture/bpf/capture.h"

/* A line of forks is shortened at this length, or a process that keeps forking itself would hold
 * memory without end. */
#define ANCESTRY_MAX_DEPTH 256

struct identity {
    struct identity *parent; /* as it was when it started this one, or NULL */
    uint64_t serial;         /* unique to these values of the fields, so that it can key a cache */
    int64_t start_ns;
    int64_t since_ns;
    GRefString *cgroup; /* interned, or NULL */
    uint32_t pid;
    uint32_t uid;
    uint32_t depth;
    bool dumpable;
    char name[CAPTURE_NAME_BYTES];
    struct nested_id nested[NESTED_NAMESPACES_MAX];
};

/* Of a new process, whose owner is unknown. `parent` may be NULL, and is dropped if too deep. */
struct identity *identity_new(uint32_t pid, int64_t start_ns, const char *name,
                              struct identity *parent);
/* The same process from `since_ns` on, for the caller to change. */
struct identity *identity_successor(const struct identity *identity, int64_t since_ns);
/* The same, in a line of at most three quarters of the limit. Ancestors that have exited are left
 * out, since nobody can follow those, and then the middle of the rest. */
typedef bool identity_test(const void *context, const struct identity *identity);
struct identity *identity_shorten_ancestry(const struct identity *identity, identity_test *is_alive,
                                           const void *context);
/* Call it after changing the fields of an identity that others may have seen. */
void identity_note_change(struct identity *identity);
struct identity *identity_ref(struct identity *identity);
void identity_unref(struct identity *identity);

/* Whether it is that process or, with `or_descendant`, was started by it, however indirectly. */
bool identity_is(const struct identity *identity, uint32_t pid, int64_t start_ns,
                 bool or_descendant);
