/* Without BPF: reads the time that the hypervisor stole from each CPU, from /proc/stat. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Receives one CPU's steal time since the previous reading, which was `span_ns` ago. */
typedef void steal_handler(void *context, size_t cpu, int64_t steal_ns, int64_t span_ns);

struct proc_steal *proc_steal_new(size_t possible_cpus);
void proc_steal_free(struct proc_steal *steal);

/* Calls `handler` for each CPU that has new steal time. Does nothing if the last reading was very
 * recent. */
void proc_steal_read(struct proc_steal *steal, int64_t now_ns, steal_handler *handler,
                     void *context);
