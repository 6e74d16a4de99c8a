/* Rules from the table by which Go's runtime (1.18 and later) walks its own stacks. Stripping
 * keeps it, and unlike Go's CFI it tells which functions are roots or switch stacks. */
#pragma once

#include "daemon/symbolize/worker/elf/byte-cursor.h"
#include "daemon/symbolize/worker/rules/rule-reply.h"

struct go_rules {
    struct byte_cursor bytes;
    uint64_t function_count; /* 0 when the file has no table */
    uint64_t text_start;
    /* Positions in `bytes`. */
    uint64_t names;
    uint64_t programs;
    uint64_t functions;
    unsigned flags_position; /* in a function's record */
};

struct go_rules go_rules_open(const struct elf_file *file);

/* Adds the rules of the function around `address`. False when it is none of Go's. */
bool go_rules_add(const struct go_rules *table, uint64_t address, struct rule_reply *reply);
