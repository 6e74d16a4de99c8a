/* Translates one row of libdw's CFI into a rule. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "worker/rule-writer/rule-builder.h"

/* The rule at `address`, which holds from `*start` until `*end`. False when `cfi`, which may be
 * NULL, has none. */
bool cfi_row_read(Dwarf_CFI *cfi, uint64_t address, struct rule_builder *builder, uint64_t *start,
                  uint64_t *end);
