/*
 * For a call whose answer is needed at once, and that all but never blocks. Some files of a process
 * in /proc wait until its exec ends, which its user can put off for good with a FUSE mount.
 *
 * A helper thread makes the call. The loop waits for as long as that thread is at work, since it
 * would be no faster itself, but abandons a thread that sleeps: after 50 ms, or sooner when such
 * sleeps have lately taken a twentieth of the loop's time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Runs `call` on a copy of the `size` bytes at `data`, and copies them back. False when it was
 * abandoned, and at once while an abandoned call about the user `uid`, or 64 about any users, have
 * yet to return. Only the loop's thread may call it.
 */
bool timed_call(uint32_t uid, void (*call)(void *data), void *data, size_t size);
