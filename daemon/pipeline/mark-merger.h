/*
 * Adds what programs have said to a batch that is about to be stored. That is the last moment, so
 * it also serves a program whose ring came after its samples, or after its exit.
 */
#pragma once

#include "daemon/marks/mark-clients.h"
#include "daemon/pipeline/pipeline.h"

/* Flags the suspended samples, and adds connections, marks, regions and losses. The process table
 * is as of `known_ns`. */
void annotate(struct assembler *assembler, struct interner *interner, struct senders *senders,
              int64_t known_ns);

/* The next batch tells of every connection again: for a reader that has just come. */
void annotate_retell(struct senders *senders);
