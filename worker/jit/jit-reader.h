/*
 * Answers questions about the code that one process has generated, from that process's memory.
 * Nothing that can change is remembered from one request to the next, so no answer is older than
 * its request.
 */
#pragma once

#include "common/scoped.h"
#include "proto/jit.pb-c.h"

/* Takes ownership of `memory_fd`. */
struct jit_reader *jit_reader_new(const Profd__JitStart *start, int memory_fd);
void jit_reader_free(struct jit_reader *reader);
DEFINE_SCOPED(jit_reader, jit_reader_free)

/* The reply is valid until the next call. */
const Profd__JitReply *jit_reader_answer(struct jit_reader *reader,
                                         const Profd__JitRequest *request);
