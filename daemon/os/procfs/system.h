/* Reads what /proc says about the machine, and about the namespaces that the daemon runs in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True if /proc was mounted for the daemon's PID namespace, so that its PIDs are the daemon's. */
bool procfs_is_ours(void);

/* The inode of the daemon's PID namespace, or 0 if it is the initial namespace. */
uint32_t procfs_own_pid_namespace(void);

/* True if the daemon's time namespace shifts CLOCK_BOOTTIME. perf and BPF ignore such a shift. */
bool procfs_is_boot_clock_shifted(void);

/* Calls `handler` for each online CPU, with the time that the hypervisor has stolen from it since
 * boot. Returns false if /proc/stat cannot be read. */
typedef void procfs_steal_handler(void *context, size_t cpu, int64_t total_ns);
bool procfs_read_steal(procfs_steal_handler *handler, void *context);
