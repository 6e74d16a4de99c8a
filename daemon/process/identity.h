/*
 * An identity is a process's name, label, owner and cgroup during one period of its life. A change
 * to any of them makes a new identity, so earlier samples keep the values of their own time.
 */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"
#include "daemon/capture/bpf/capture.h"

/* An ancestry (the chain of parents) is shortened at this length. Otherwise a process that keeps
 * forking itself would hold more and more memory. */
#define ANCESTRY_MAX_DEPTH 256

struct identity {
    struct identity *parent; /* the parent as it was at the fork, or NULL */
    uint64_t serial;         /* changes with any field but the last, so it can key a cache */
    int64_t start_ns;        /* when the process started */
    int64_t since_ns;        /* when this identity began */
    GRefString *cgroup;      /* interned, or NULL */
    GRefString *container;   /* interned: its id, or NULL */
    GRefString *host_name;   /* interned: the container's own, or NULL */
    GRefString *label;       /* interned, or NULL */
    uint32_t pid;
    uint32_t uid;
    uint32_t depth; /* the number of ancestors */
    bool dumpable;
    char name[CAPTURE_NAME_BYTES];
    struct nested_id nested[NESTED_NAMESPACES_MAX];
    int64_t
        exit_ns; /* set when the table forgets the process, for samples that are still pending */
};

/* Makes the first identity of a process, with an unknown owner. `parent` may be NULL, and is left
 * out if its ancestry is too long. */
struct identity *identity_new(uint32_t pid, int64_t start_ns, const char *name,
                              struct identity *parent);
/* Returns a copy that applies from `since_ns` on, for the caller to change. */
struct identity *identity_successor(const struct identity *identity, int64_t since_ns);
typedef bool identity_test(const void *context, const struct identity *identity);
/* Returns a copy with at most three quarters of ANCESTRY_MAX_DEPTH ancestors. It leaves out the
 * ancestors that have exited, since no client can ask for their descendants. If too many remain, it
 * also leaves out the middle of the chain. */
struct identity *identity_shorten_ancestry(const struct identity *identity, identity_test *is_alive,
                                           const void *context);
/* Call this after changing the fields of an identity that other code may have seen. */
void identity_note_change(struct identity *identity);
struct identity *identity_ref(struct identity *identity);
void identity_unref(struct identity *identity);
