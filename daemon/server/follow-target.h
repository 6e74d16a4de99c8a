/*
 * The processes that a live stream follows, which are its members. Those that were chosen at the
 * start stay members for life, whatever they exec. A later one is a member while it matches the
 * request's selection.
 */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/reply-filter.h"

/* Each member has an entry in BPF's map of rates, which all clients share. */
#define FOLLOW_MEMBERS_MAX 4096

struct follow_member {
    uint32_t pid;
    int64_t start_ns;
    bool is_newcomer;
    bool has_exited; /* its pidfd says so, which may be before the process table does */
};

struct follow_target {
    bool is_everything;    /* every process, at the base rate; there are no members */
    bool outlives_members; /* it is a unit or a container, which may be restarted */
    bool children;
    bool wall;   /* the members' waits are traced */
    bool stalls; /* with `is_everything`: history's waits are sent too */
    uint32_t frequency_hz;
    uint32_t first_pid;          /* of the first member that was added */
    GHashTable *members;         /* PID -> struct follow_member */
    struct selection *selection; /* NULL if only PIDs were given */
    uint64_t seen_serial;        /* identities up to this one have been compared with `selection` */
};

struct follow_target *follow_target_new(void);
void follow_target_free(struct follow_target *target);
DEFINE_SCOPED(follow_target, follow_target_free)

void follow_target_add(struct follow_target *target, uint32_t pid, int64_t start_ns);

/* Drops the members that have ended, and adds the processes that have come to match. Returns true
 * if rates must be set again. Call recorder_read_rings() first. */
bool follow_target_update(struct follow_target *target, const struct recorder *recorder,
                          const struct peer *peer);
/* Returns NULL if no member has this PID. */
struct follow_member *follow_target_member(const struct follow_target *target, uint32_t pid);
/* Returns any member that has not exited, or NULL. */
struct follow_member *follow_target_live_member(const struct follow_target *target);

/* Appends a struct followed_process for each member. */
void follow_target_list(const struct follow_target *target, GArray *followed);
/* Returns the filter for the stream, which must be freed before `target`. The members were chosen
 * among the processes of `chosen_ns`. */
struct reply_filter *follow_target_filter(const struct follow_target *target,
                                          const struct peer *peer, int64_t chosen_ns);
