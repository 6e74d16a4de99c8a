/* Reads the mappings, registers and stack of a thread that is stopped under ptrace. */
#pragma once

#include "tests/unit/unwind/own-process.h"

#define STACK_MAX_BYTES (8 << 20)

/* Returns the lines of /proc/TID/maps. */
GStrv read_maps(pid_t tid);

/* Returns the line of `maps` whose mapping contains `address`, or NULL. */
const char *find_mapping(char **maps, uint64_t address, uint64_t *start, uint64_t *end);

/* Copies the stack up to the end of its mapping, or STACK_MAX_BYTES of it. Returns false if the
 * thread was killed meanwhile. */
bool take_snapshot(pid_t tid, char **maps, uint8_t *bytes, struct snapshot *snapshot);
