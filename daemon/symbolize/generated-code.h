/* The binaries that are a process's anonymous memory, named from its perf map if it writes one. */
#pragma once

#include "daemon/symbolize/background.h"
#include "daemon/symbolize/binary-set.h"

struct generated_code *generated_code_new(sd_event *loop, struct binary_set *set,
                                          struct background *background);
/* After its binaries. */
void generated_code_free(struct generated_code *code);

/* Returns a new reference. */
struct binary *generated_code_map(struct generated_code *code, uint32_t pid);

/* Takes the claim on the binary's backlog of names. */
void generated_code_add(struct binary *binary);
void generated_code_hurry(struct generated_code *code);
