#include "daemon/capture/waits/stack-budget.h"

#include "common/compare.h"

/* Stacks a second that are read in turn. */
#define ROUTINE_RATE 24.0
/* Stacks a second of stalls, and first stacks. A burst serves the start of the daemon or of a large
 * program, or a whole pool of threads that stalls. First stacks leave a part of it to stalls. */
#define URGENT_RATE 16.0
#define URGENT_BURST 6144.0
#define STALL_RESERVE 1024.0
/* The most for one sweep, which holds up the event loop. */
#define SWEEP_MAX_STACKS 2048
/* Each user's bytes of stack. */
#define USER_BYTES_RATE 524288.0
#define USER_BYTES_BURST 67108864.0

struct user_account {
    double owed_bytes;
    uint32_t turns;
};

struct stack_budget {
    int64_t refilled_ns;
    double routine;
    double urgent;
    GHashTable *users; /* struct user_account, by uid */
};

struct stack_budget *stack_budget_new(int64_t now_ns)
{
    struct stack_budget *budget = g_new(struct stack_budget, 1);
    *budget = (struct stack_budget){now_ns, ROUTINE_RATE, URGENT_BURST,
                                    g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return budget;
}

void stack_budget_free(struct stack_budget *budget)
{
    g_hash_table_unref(budget->users);
    g_free(budget);
}

static struct user_account *account_of(struct stack_budget *budget, uint32_t uid)
{
    struct user_account *account = g_hash_table_lookup(budget->users, GUINT_TO_POINTER(uid));
    if (!account)
        g_hash_table_insert(budget->users, GUINT_TO_POINTER(uid),
                            account = g_new0(struct user_account, 1));
    return account;
}

/* Returns true if the account has nothing left to remember. */
static gboolean repay(void *, void *pointer, void *seconds)
{
    struct user_account *account = pointer;
    account->turns = 0;
    account->owed_bytes -= USER_BYTES_RATE * *(const double *)seconds;
    return account->owed_bytes <= 0;
}

static void refill(struct stack_budget *budget, int64_t now_ns)
{
    double seconds = (double)(now_ns - budget->refilled_ns) / NS_PER_S;
    budget->refilled_ns = now_ns;
    budget->routine = MIN(budget->routine + ROUTINE_RATE * seconds, ROUTINE_RATE);
    budget->urgent = MIN(budget->urgent + URGENT_RATE * seconds, URGENT_BURST);
    g_hash_table_foreach_remove(budget->users, repay, &seconds);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct stack_candidate *a = left;
    const struct stack_candidate *b = right;
    return ORDER(b->need, a->need) ?: ORDER(a->turn, b->turn) ?: ORDER(b->urgency, a->urgency);
}

/* Among candidates with the same need, users take turns. */
static void rank(struct stack_budget *budget, GArray *candidates)
{
    g_array_sort(candidates, compare_candidates);
    struct stack_candidate *all = (void *)candidates->data;
    bool has_several_users = false;
    for (guint i = 0; i < candidates->len; i++) {
        if (i && all[i].need != all[i - 1].need)
            g_hash_table_foreach_remove(budget->users, repay, &(double){0});
        all[i].turn = account_of(budget, all[i].uid)->turns++;
        has_several_users |= all[i].uid != all[0].uid;
    }
    if (has_several_users)
        g_array_sort(candidates, compare_candidates);
}

void stack_budget_choose(struct stack_budget *budget, GArray *candidates, int64_t now_ns)
{
    refill(budget, now_ns);
    rank(budget, candidates);
    double routine = budget->routine;
    double urgent = budget->urgent;
    guint kept = 0;
    for (guint i = 0; i < candidates->len && kept < SWEEP_MAX_STACKS; i++) {
        struct stack_candidate candidate = g_array_index(candidates, struct stack_candidate, i);
        bool is_urgent = candidate.need == NEEDS_STACK_NOW ||
                         (candidate.need == NEEDS_FIRST_STACK && urgent >= STALL_RESERVE);
        double *left = is_urgent ? &urgent : &routine;
        if (*left < 1 || account_of(budget, candidate.uid)->owed_bytes > USER_BYTES_BURST)
            continue;
        --*left;
        g_array_index(candidates, struct stack_candidate, kept++) = candidate;
    }
    g_array_set_size(candidates, kept);
}

void stack_budget_charge(struct stack_budget *budget, uint32_t uid, enum stack_need need,
                         size_t bytes)
{
    bool is_urgent =
        need == NEEDS_STACK_NOW || (need == NEEDS_FIRST_STACK && budget->urgent >= STALL_RESERVE);
    --*(is_urgent ? &budget->urgent : &budget->routine);
    account_of(budget, uid)->owed_bytes += (double)bytes;
}
