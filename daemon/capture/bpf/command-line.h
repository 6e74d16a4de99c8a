/* Copies the arguments or the title of the running process, if the daemon can make a label from
 * them. */
#pragma once

#include "daemon/capture/bpf/at-most.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"
#include "daemon/capture/bpf/thread-notes.h"
#include "daemon/labels/screening.h"

#define PROGRAM_STEMS_MAX 128
/* It bounds the time that is added to an exec. */
#define ARGUMENT_READS_MAX 8192
/* Rate limit on each CPU, so that long command lines cannot fill the sideband ring: 4 MB a second,
 * in bursts of 128 KiB. Past it, only the start of a command line is copied. */
#define ARGUMENT_BYTE_COST_NS 250
#define ARGUMENTS_BURST_NS ((128 << 10) * ARGUMENT_BYTE_COST_NS)
#define ARGUMENTS_START_BYTES 1024
/* A title is read again after an eighth of the process's age, or this long if that is less. */
#define TITLE_INTERVAL_MAX_NS 250000000

/* For the stem of each known program: how many bytes of its arguments to copy. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROGRAM_STEMS_MAX);
    __type(key, __u32);
    __type(value, __u32);
} program_stems SEC(".maps");

/* A record for the sideband ring, and the state of the loops that fill it. */
struct exec_buffer {
    struct program_stem stem;
    __u64 address; /* of the next byte to read */
    __u64 end;
    __u64 paid_off_ns; /* when the rate limit will be unused again */
    __u32 max_bytes;
    __u32 is_skipping; /* `address` is in the part of an argument that is cut off */
    struct capture_task_record record;
    char text[ARGUMENTS_MAX_BYTES + OPERAND_MAX_BYTES];
};

/* Each program has a buffer of its own, because one can preempt the other. The kernel never runs
 * one program twice at once on a CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct exec_buffer);
} exec_buffers SEC(".maps");

struct title_buffer {
    struct capture_task_record record;
    char text[TITLE_MAX_BYTES];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct title_buffer);
} fork_buffers SEC(".maps");

static long add_to_stem(__u32 index, struct exec_buffer **context)
{
    struct exec_buffer *buffer = *context;
    char character = buffer->text[at_most(index, OPERAND_MAX_BYTES)];
    if (character)
        program_stem_add(&buffer->stem, character);
    return !character;
}

/* Copies the next argument, or skips a piece of a long one. Returns 1 to end the loop. */
static long copy_argument(__u32 index, struct exec_buffer **context)
{
    struct exec_buffer *buffer = *context;
    __u64 used = at_most(buffer->record.text_bytes, ARGUMENTS_MAX_BYTES);
    if (buffer->address >= buffer->end)
        return 1;
    char *word = buffer->text + used;
    long size = bpf_probe_read_user_str(word, OPERAND_MAX_BYTES, (void *)buffer->address);
    if (size <= 0)
        return 1;

    /* A read that fills its room may have stopped before the terminator. */
    __u32 was_skipping = buffer->is_skipping;
    buffer->is_skipping = size == OPERAND_MAX_BYTES;
    __u64 next = buffer->address + size - buffer->is_skipping;
    if (was_skipping) {
        buffer->address = next;
        return 0;
    }
    if (index && word[0] == '-' && size >= OPTION_MAX_BYTES) {
        size = OPTION_MAX_BYTES;
        word[OPTION_MAX_BYTES - 2] = ARGUMENT_CUT_MARK;
        word[OPTION_MAX_BYTES - 1] = 0;
    } else if (size == OPERAND_MAX_BYTES) {
        word[OPERAND_MAX_BYTES - 2] = ARGUMENT_CUT_MARK;
    }
    if (used + size >= buffer->max_bytes)
        return 1;
    buffer->address = next;
    buffer->record.text_bytes = used + size;
    return 0;
}

/* Call it at the end of an exec, when the kernel has just written the arguments, so that their
 * pages are resident. After a "#!" line, the first argument is the interpreter. */
static __always_inline void copy_arguments(struct exec_buffer *buffer, struct task_struct *task)
{
    buffer->record.text_bytes = 0;
    buffer->address = task->mm->arg_start;
    if (bpf_probe_read_user_str(buffer->text, OPERAND_MAX_BYTES, (void *)buffer->address) <= 0)
        return;
    buffer->stem = (struct program_stem){0};
    struct exec_buffer *context = buffer;
    bpf_loop(OPERAND_MAX_BYTES, add_to_stem, &context, 0);
    const __u32 *max_bytes = bpf_map_lookup_elem(&program_stems, &buffer->stem.hash);
    if (!max_bytes)
        return;

    __u64 now_ns = bpf_ktime_get_boot_ns();
    __u64 unpaid_ns = buffer->paid_off_ns > now_ns ? buffer->paid_off_ns - now_ns : 0;
    buffer->max_bytes = unpaid_ns < ARGUMENTS_BURST_NS ? *max_bytes : ARGUMENTS_START_BYTES;
    buffer->is_skipping = 0;
    buffer->end =
        buffer->address + at_most(task->mm->arg_end - buffer->address, ARGUMENTS_SCANNED_MAX_BYTES);
    bpf_loop(ARGUMENT_READS_MAX, copy_argument, &context, 0);
    /* An argument without a terminator tells the daemon that there are more. */
    if (buffer->address < task->mm->arg_end)
        buffer->text[at_most(buffer->record.text_bytes++, ARGUMENTS_MAX_BYTES)] = ARGUMENT_CUT_MARK;
    if (unpaid_ns < ARGUMENTS_BURST_NS)
        buffer->paid_off_ns =
            now_ns + unpaid_ns + buffer->record.text_bytes * ARGUMENT_BYTE_COST_NS;
}

/* Returns the size of the record, which has no text if the title cannot be read. */
static __always_inline __u64 copy_title(struct title_buffer *buffer, struct task_struct *task)
{
    long size = bpf_probe_read_user_str(buffer->text, TITLE_MAX_BYTES, (void *)task->mm->arg_start);
    __u64 bytes = at_most(size < 0 ? 0 : size, TITLE_MAX_BYTES);
    buffer->record.text_bytes = bytes;
    return sizeof buffer->record + bytes;
}

/* A server sets its title soon after the fork, so a young process is read at almost every sample.
 */
static __noinline int is_title_due(struct task_struct *task, const struct capture_record *sample)
{
    struct thread_notes *notes = is_titled_server(sample->task.process_name) ? notes_of(task) : 0;
    if (!notes || sample->tick_ns < notes->title_due_ns)
        return 0;
    notes->title_due_ns = sample->tick_ns + at_most((sample->tick_ns - sample->task.start_ns) / 8,
                                                    TITLE_INTERVAL_MAX_NS);
    return 1;
}
