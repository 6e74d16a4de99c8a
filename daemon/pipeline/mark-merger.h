/*
 * Adds what programs have said to a batch that is about to be stored. That is the last moment, so
 * it also serves a program whose ring came after its samples, or after its exit.
 */
#pragma once

#include "daemon/marks/mark-clients.h"
#include "daemon/pipeline/pipeline.h"

/* Flags the suspended samples, and adds connections, marks, regions and losses. The process table
 * is as of `known_ns`. */
void mark_merger_merge(struct pipeline *pipeline, struct interner *interner,
                       struct mark_clients *clients, int64_t known_ns);

/* The next batch tells of every connection again: for a reader that has just come. */
void mark_merger_repeat_connections(struct mark_clients *clients);
