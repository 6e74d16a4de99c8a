/*
 * Decides which rewrite is due. The rules keep three things small: the part of history that a level
 * does not have yet, the number of files, and the work of rewriting.
 */
#pragma once

#include "daemon/history/retention.h"
#include "daemon/history/rewrite.h"

/* Returns NULL if none is due. */
struct rewrite *rewrite_plan_next(const struct index *index, const struct history_limits *limits);
