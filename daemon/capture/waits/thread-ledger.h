/*
 * Turns the states that sweeps see of one thread into waits. It does no I/O.
 *
 * The scheduler's counters say how long the thread was blocked and runnable between two sweeps. A
 * wait that a sweep finds is *timed* if it lasts long enough and its stack is read: it is reported
 * with its own start and length. All other waiting is *summed*. Each wait that a sweep finds is a
 * random sample of that time, and claims a share of it for its place.
 */
#pragma once

#include "daemon/capture/waits/thread-interval.h"
#include "daemon/capture/waits/wait-sink.h"

#define TIMED_WAIT_MIN_NS (250 * NS_PER_MS)

/* What all ledgers share. */
struct ledger_context {
    struct wait_sink *sink;
    int64_t interval_ns; /* the longest time between sweeps */
    /* How many more sums may be reported early, only to show when a thread's waiting changed. */
    double spare_sums;
    /* How many more stalls without a stack, and waits of short-lived threads, may be reported. */
    double spare_records;
};

/* Summed waiting is kept apart by these kinds, so that a rare kind is not given the stack of a
 * common one. */
enum wait_kind_of_place {
    AT_USUAL_PLACE,
    AT_OTHER_PLACE,
    IN_RUN_QUEUE,
    PLACE_KIND_COUNT,
};

struct place_sum {
    struct wait_sum sum;
    int64_t unread_ns; /* the waiting since a stack was last read for it */
    uint64_t stack_id; /* or 0 */
    uint64_t place;    /* of that stack */
    uint32_t flags;    /* of that stack, or else of the latest wait */
    bool has_unread;   /* a wait that was found since then has gone without a stack */
};

struct found_wait {
    int64_t since_ns;
    int64_t reported_ns;
    uint64_t stack_id; /* or 0 */
    uint32_t flags;
    enum wait_kind_of_place kind;
    bool has_timed_part;
    bool has_unread_before; /* `has_unread` when its stack was read */
};

struct thread_ledger {
    struct thread_state last;
    int64_t stolen_ns; /* since `last`; the caller adds to it */
    /* The caller sets this to the time since the previous sweep if the thread began in it, and to 0
     * at the next sweep. What is reported is taken off. */
    int64_t stands_for_ns;
    int32_t watch; /* for the caller */

    /* private */
    struct found_wait wait;    /* unless `last` is running */
    struct wait_sum unclaimed; /* time blocked that has no place yet; it may be a little under 0 */
    enum wait_kind_of_place last_claimant;
    struct place_sum places[PLACE_KIND_COUNT];
    int64_t cut_ns;
    bool lacks_probe; /* a stack was read without a runtime section */

    /* The thread's habits. The usual place is chosen by a majority vote, in which it leads by
     * `lead_ns`. */
    uint64_t usual_place;
    int64_t lead_ns;
    double usual_share; /* of the latest waits that were found */
    int64_t usual_length_ns;
};

/* How much a wait needs its stack read. */
enum stack_need {
    NEEDS_NO_STACK,
    NEEDS_STACK_IN_TURN,
    NEEDS_FIRST_STACK, /* the thread has none for this kind of place */
    NEEDS_STACK_NOW,   /* the wait may be a stall */
};

/* Time before `floor_ns` is left out. */
void thread_ledger_begin(struct thread_ledger *ledger, struct ledger_context *context,
                         const struct thread_state *state, int64_t floor_ns);
/* `watch` may be NULL. */
void thread_ledger_observe(struct thread_ledger *ledger, struct ledger_context *context,
                           const struct thread_state *state, const struct thread_watch *watch);
/* The thread has ended by `until_ns`, or with 0 may go on. Reports all that is left, and releases
 * its stacks. */
void thread_ledger_end(struct thread_ledger *ledger, struct ledger_context *context,
                       const struct thread_watch *watch, int64_t until_ns);

/* Sets *urgency, which ranks threads with the same need. */
enum stack_need thread_ledger_need(const struct thread_ledger *ledger, double *urgency);
/* Gives the stack to the wait of the last observation. */
void thread_ledger_set_stack(struct thread_ledger *ledger, struct ledger_context *context,
                             uint64_t stack_id, bool has_section);
/* The process has gained a JIT probe. Drops the stacks that were read without it. */
void thread_ledger_note_probe(struct thread_ledger *ledger, struct ledger_context *context);

/* How much the end of the current wait needs to be dated: 0 for not at all, up to 2. */
int thread_ledger_watch_priority(const struct thread_ledger *ledger);

/* Reports all that is known up to the last observation, if the previous such cut is at least
 * `pause_ns` ago. In any case it reports a stall that is going on: at once if `is_urgent`, and
 * otherwise at growing intervals. */
void thread_ledger_cut(struct thread_ledger *ledger, struct ledger_context *context,
                       int64_t pause_ns, bool is_urgent);
