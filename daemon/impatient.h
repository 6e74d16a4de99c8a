/*
 * For a call whose answer is needed at once, and that all but never blocks. Some files of a process
 * in /proc wait until its exec ends, which its user can put off for good with a FUSE mount.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Runs `call` on a copy of the `size` bytes at `data`, in a thread, and copies them back. False
 * when that takes too long, and at once while an earlier call about the user `uid` is still stuck.
 * Root is trusted, and spared the thread. Only the loop's thread may call it.
 */
bool impatient_call(uint32_t uid, void (*call)(void *data), void *data, size_t size);
