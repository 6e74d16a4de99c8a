/* Sound unwind rules to start from. */
#pragma once

#include <glib.h>

#include "proto/rules.pb-c.h"

#define RULES_RANGE_BYTES 16
#define RULES_RANGE_COUNT 5

/* From offset 0, a range each: a plain call, a call and a signal frame with expressions, code with
 * a frame pointer, and a root. `use` may not keep them. */
void rules_make(void (*use)(const Profd__Rules *rules, GPtrArray *seeds), GPtrArray *seeds);
