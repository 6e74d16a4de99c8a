/* Valid unwind rules, for use in seeds. */
#pragma once

#include <glib.h>

#include "proto/rules.pb-c.h"

#define RULES_RANGE_BYTES 16
#define RULES_RANGE_COUNT 5

/* Calls `use` with consecutive ranges from offset 0, one for each rule: a plain call, a call and a
 * signal frame with expressions, code with a frame pointer, and a root. `use` must not keep the
 * rules. */
void rules_make(void (*use)(const Profd__Rules *rules, GPtrArray *seeds), GPtrArray *seeds);
