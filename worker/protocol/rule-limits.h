/* The largest unwind rule that a worker sends, and that the daemon accepts. */
#pragma once

#include "common/arch/registers.h"

/* One recovery for each register, and one for the CFA. */
#define RULE_MAX_RECOVERIES (REGISTER_COUNT + 1)
/* This counts all of a rule's expressions together. A signal frame needs about 40. */
#define RULE_MAX_OPERATIONS 128
