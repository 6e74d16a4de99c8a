/* Translates one row of libdw's CFI into a rule. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "worker/rule-writer/rule-builder.h"

/* Builds the rule at `address`, and sets *start and *end to the range in which it applies. Returns
 * false if `cfi` is NULL or does not cover the address. */
bool cfi_row_read(Dwarf_CFI *cfi, uint64_t address, struct rule_builder *builder, uint64_t *start,
                  uint64_t *end);
