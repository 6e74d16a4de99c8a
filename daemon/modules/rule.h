/* An unwind rule says how to find the caller's registers at some address. This is the validated
 * form that the unwinder runs, in one block of memory. rules.proto says what the fields mean. */
#pragma once

#include <stdbool.h>

#include "proto/rules.pb-c.h"
#include "worker/protocol/rule-limits.h"

struct operation {
    int64_t operand;
    uint8_t opcode;
};

struct recovery {
    int64_t offset;
    uint8_t target;
    uint8_t method;
    uint8_t source;
    uint8_t first_operation;
    uint8_t operation_count;
};

struct unwind_rule {
    /* The rule to use instead when the frame's address is a return address, or NULL. */
    const struct unwind_rule *after_call;
    uint32_t size_bytes;
    uint8_t kind;
    bool is_trampoline;
    bool is_trusted;
    uint8_t runtime; /* enum runtime_id */
    uint8_t runtime_role;
    uint8_t recovery_count;
    struct recovery recoveries[]; /* the operations follow the recoveries */
};

static inline const struct operation *rule_operations(const struct unwind_rule *rule)
{
    return (const struct operation *)&rule->recoveries[rule->recovery_count];
}

/* Returns NULL if `message` is malformed. Equivalent rules are equal byte for byte. Free the result
 * with g_free(). */
struct unwind_rule *rule_from_message(const Profd__Rule *message,
                                      const struct unwind_rule *after_call);
