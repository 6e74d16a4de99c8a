/* Decides which waiting threads get their stacks read, so that reading stays cheap however many
 * threads there are, and no user can crowd out another. */
#pragma once

#include "daemon/capture/waits/thread-ledger.h"

struct stack_candidate {
    uint32_t tid;
    uint32_t uid;
    enum stack_need need;
    double urgency;
    uint32_t turn; /* private */
};

struct stack_budget *stack_budget_new(int64_t now_ns);
void stack_budget_free(struct stack_budget *budget);

/* Removes from `candidates` (struct stack_candidate) those that must do without. */
void stack_budget_choose(struct stack_budget *budget, GArray *candidates, int64_t now_ns);
/* Pays for a stack that has been read. */
void stack_budget_charge(struct stack_budget *budget, uint32_t uid, enum stack_need need,
                         size_t bytes);
