/*
 * Keeps the code objects that BPF has sent. An id means something only within its process, so no
 * process can name another's frames. Equal code objects of one user are stored once.
 *
 * When memory is short, the process that holds the most loses its least recently used code objects.
 * Its frames in those are unnamed until BPF sends them again.
 */
#pragma once

#include "daemon/capture/kernel-event.h"
#include "daemon/runtimes/python/code.h"

struct python_code_store *python_code_store_new(size_t max_bytes);
/* Every reference must have been dropped. */
void python_code_store_free(struct python_code_store *store);
size_t python_code_store_bytes(const struct python_code_store *store);

/* Takes a KERNEL_EVENT_RUNTIME_DATA. */
void python_code_store_add(struct python_code_store *store, const struct kernel_event *event);

/* Call it once for each sample. Returns NULL if the process has sent nothing. The result is valid
 * until the store is next changed. */
struct python_process_codes *python_code_store_sampled(struct python_code_store *store,
                                                       uint32_t pid, int64_t start_ns);
/* Returns whether this sample of the process, or an earlier one, has had trampolines. */
bool python_process_note_trampolines(struct python_process_codes *process, bool has_trampolines);
/* Returns the location of a frame, or NULL if the id is unknown. The location stays valid until
 * python_code_store_release() is called for it. */
struct location *python_code_store_hold(struct python_process_codes *process, uint64_t id,
                                        int64_t position, int64_t time_ns);
void python_code_store_release(struct location *location);

void python_code_store_forget(struct python_code_store *store, uint32_t pid);
/* Drops the code objects that BPF would send again before it next used them. */
void python_code_store_sweep(struct python_code_store *store, int64_t now_ns);
