/* The buffer in which records are built, and the functions that send them. */
#pragma once

#include "daemon/capture/bpf/jit-records.h"
#include "daemon/capture/bpf/python/walk.h"
#include "daemon/capture/bpf/stack-ranges.h"

#define SECTION_MAX_BYTES PYTHON_SECTION_MAX_BYTES
_Static_assert(JIT_SECTION_MAX_BYTES <= SECTION_MAX_BYTES, "every kind of section fits");
_Static_assert(SECTION_MAX_BYTES <= CAPTURE_PART_MAX_BYTES, "a section fits in a record");
_Static_assert(sizeof(struct capture_runtime_data) + PYTHON_CODE_MAX_BYTES <=
                   CAPTURE_PART_MAX_BYTES,
               "a code object fits in a record");

/* Each BPF program defines this function for its own ring. It returns 0, or an error if the ring is
 * full. */
static __always_inline long send_bytes(void *context, void *bytes, __u64 size);

/* It is stored in a map. Loops keep their state here too, because the verifier can finish checking
 * a loop only if it does not track that state. */
struct scratch {
    struct stack_ranges ranges;
    __u64 next_range;  /* the index of the range that is being copied */
    __u64 range_bytes; /* how much of the ranges has been gone through */
    __u64 checked_end; /* that range has no device's memory below this */
    struct python_walk python;
    struct js_walk js;
    __u64 python_epoch;
    __u64 python_switch_count;
    __u64 section_cost_bytes; /* reading the section took about as long as copying this much */
    __u64 period_ns;          /* how often the task is sampled */
    __u64 level;              /* the task's own_level() */
    __u64 ring_is_full;
    __u64 section_bytes;
    struct capture_record record;
    /* The runtime section is built at the end, and is moved to just after the last stack bytes. */
    __u8 stack[CAPTURE_PART_MAX_BYTES + SECTION_MAX_BYTES];
};

/* Forgets the previous sample's registers, stack and runtime section. */
static __always_inline void reset_scratch(struct scratch *scratch, int level, __u64 period_ns)
{
    scratch->level = level;
    scratch->period_ns = period_ns;
    scratch->section_cost_bytes = 0;
    scratch->ring_is_full = 0;
    scratch->section_bytes = 0;
    scratch->record.stack_bytes = 0;
    scratch->record.flags = 0;
    scratch->record.runtime_kind = RUNTIME_NONE;
}

static __always_inline void *scratch_section(struct scratch *scratch)
{
    return scratch->stack + CAPTURE_PART_MAX_BYTES;
}

/* Runtime data is built where the stack bytes will go, so it must be sent before they are copied.
 */
static __always_inline void *scratch_runtime_data(struct scratch *scratch)
{
    return scratch->stack + sizeof(struct capture_runtime_data);
}

/* Returns 0, or an error if the ring is full. */
static __always_inline long send_runtime_data(void *context, struct scratch *scratch,
                                              enum runtime_id runtime, __u64 bytes)
{
    const struct capture_task *task = &scratch->record.task;
    *(struct capture_runtime_data *)scratch->stack = (struct capture_runtime_data){
        CAPTURE_RUNTIME_DATA, runtime, bytes, task->start_ns, task->pid, task->uid};
    return send_bytes(context, scratch->stack,
                      at_most(sizeof(struct capture_runtime_data) + bytes, CAPTURE_PART_MAX_BYTES));
}

/* Every kind of record but CAPTURE_PART takes the runtime section with it. */
static __always_inline void send_record(void *context, struct scratch *scratch, __u32 kind)
{
    __u64 bytes = at_most(scratch->record.stack_bytes, CAPTURE_PART_MAX_BYTES);
    __u64 section_bytes =
        kind == CAPTURE_PART ? 0 : at_most(scratch->section_bytes, SECTION_MAX_BYTES);
    scratch->record.kind = kind;
    scratch->record.runtime_bytes = section_bytes;
    if (section_bytes)
        bpf_probe_read_kernel(scratch->stack + bytes, section_bytes, scratch_section(scratch));
    if (send_bytes(context, &scratch->record, sizeof scratch->record + bytes + section_bytes))
        scratch->ring_is_full = 1;
    scratch->record.stack_bytes = 0;
}
