/* Reads the section of jit-records.h, in the processes that the daemon has asked for. */
#pragma once

#include "common/js-script.h"
#include "daemon/capture/bpf/scratch.h"

#define JS_LINKS_MAX (2 * JS_FRAMES_MAX)
/* A thread that runs JavaScript has at least this many frames. */
#define JS_LINKS_MIN 4
/* How much of the stack is searched for a frame pointer. The long wait of a thread that has never
 * been seen in JavaScript is worth a longer search, which also passes over stale chains. */
#define JS_SEARCH_BYTES 1024
#define JS_WAIT_SEARCH_BYTES 8192
/* Reading a frame takes about as long as copying so many bytes of stack. */
#define JS_FRAME_COST_BYTES 384

/* By PID. An entry is removed when its process calls exec. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, JIT_PROBES_MAX);
    __type(key, __u32);
    __type(value, struct jit_probe);
} jit_probes SEC(".maps");

struct js_reader {
    struct scratch *scratch;
    struct task_struct *task;
    __u64 is_remote;
};

static __noinline __u64 js_read_word(struct js_reader *reader, __u64 address)
{
    return read_user_word(address, reader->task, reader->is_remote != 0);
}

/* Reads the start of an object at once, since each read costs far more than its bytes do. */
static __noinline void read_js_object(struct js_reader *reader, __u64 object, __u64 size)
{
    __u8 *bytes = reader->scratch->js.object;
    if (read_user(bytes, at_most(size, JS_OBJECT_BYTES), object - 1, reader->task,
                  reader->is_remote != 0))
        __builtin_memset(bytes, 0, JS_OBJECT_BYTES);
}

#define JS_FIELD(type, walk, offset) \
    (*(type *)((walk)->object + at_most(offset, JS_OBJECT_BYTES - sizeof(type))))

static __always_inline void read_js_heap(struct js_reader *reader)
{
    struct js_walk *walk = &reader->scratch->js;
    __u64 address = walk->script & -(__u64)JS_PAGE_BYTES;
    if (walk->offsets.has_page_metadata)
        address = js_read_word(reader, address + JS_PAGE_METADATA);
    address = js_read_word(reader, address + walk->offsets.page_heap);
    if (!address)
        return;
    __u32 count = js_read_word(reader, address + walk->offsets.collections);
    struct jit_section *section = scratch_section(reader->scratch);
    section->counters[0] = count;
    section->has_counters = 1;
    walk->exit_frame_slot =
        js_read_word(reader, address + walk->offsets.isolate) + walk->offsets.exit_frame;
}

/* Pointers are checked before they are followed, because a read that faults is slow. No type is
 * checked: while the garbage collector moves an object, the old copy has no valid type, but still
 * has its fields. A frame of C++ may give a record that means nothing. */
static __noinline int read_js_function(struct js_reader *reader, __u64 function,
                                       struct js_frame *frame)
{
    struct js_walk *walk = &reader->scratch->js;
    frame->function = 0;
    __u64 shared =
        is_js_object(function) ? js_read_word(reader, function - 1 + walk->offsets.shared) : 0;
    if (!is_js_object(shared))
        return 0;
    read_js_object(reader, shared, walk->offsets.literal_id + sizeof(__u32));
    frame->literal_id = JS_FIELD(__u32, walk, walk->offsets.literal_id);
    __u64 script = JS_FIELD(__u64, walk, walk->offsets.script);
    /* A built-in function has no number. */
    if ((__s32)frame->literal_id < 0 || !is_js_object(script))
        return 0;
    if (script != walk->script) {
        read_js_object(reader, script, JS_SCRIPT_ID + sizeof(__u64));
        if (JS_FIELD(__u64, walk, JS_SCRIPT_SOURCE) == shared) {
            script = JS_FIELD(__u64, walk, JS_DEBUG_INFO_SCRIPT);
            read_js_object(reader, script, JS_SCRIPT_ID + sizeof(__u64));
        }
        __u64 source = JS_FIELD(__u64, walk, JS_SCRIPT_SOURCE);
        if (!is_js_object(source))
            return 0;
        walk->script = script;
        walk->script_id = JS_FIELD(__u64, walk, JS_SCRIPT_ID) >> 32;
        walk->source_length = js_read_word(reader, source - 1 + JS_STRING_LENGTH - 4) >> 32;
        if (!((struct jit_section *)scratch_section(reader->scratch))->has_counters)
            read_js_heap(reader);
    }
    frame->script_id = walk->script_id;
    frame->source_length = walk->source_length;
    frame->function = shared;
    return 1;
}

/* Native code may use the frame pointer for something else, and then has saved it on the stack.
 * Returns 1 to end the walk. */
static __always_inline long search_frame_pointer(struct js_reader *reader)
{
    struct js_walk *walk = &reader->scratch->js;
    __u64 sp = reader->scratch->record.registers[REGISTER_SP];
    /* Any pointer to a zero on the stack looks like a whole chain of one link. */
    int is_whole = walk->links > 1 && !walk->frame_pointer && walk->search == sp;
    struct jit_section *section = scratch_section(reader->scratch);
    __u64 searched = walk->search - sp;
    if (walk->is_thorough ? section->frame_count || searched >= JS_WAIT_SEARCH_BYTES
                          : walk->links >= JS_LINKS_MIN || is_whole || searched >= JS_SEARCH_BYTES)
        return 1;
    section->frame_count = 0;
    walk->frame_pointer = js_read_word(reader, walk->search);
    walk->floor = walk->search += sizeof(__u64);
    walk->links = walk->return_address = 0;
    return 0;
}

/* Native code need not keep the chain of frame pointers, so V8 has pointers that lead past it. The
 * walk follows the one at `slot` if that leads to a frame of V8's own, further up the stack. */
static __always_inline void skip_native_frames(struct js_reader *reader, __u64 slot)
{
    struct js_walk *walk = &reader->scratch->js;
    __u64 pointer = js_read_word(reader, slot);
    if (pointer - walk->floor >= CAPTURE_STACK_MAX_BYTES)
        return;
    __u64 marker = js_read_word(reader, pointer + V8_FRAME_CONTEXT);
    if (is_v8_marker(marker))
        walk->frame_pointer = pointer;
}

static long read_js_frame(__u32 index, struct js_reader *reader)
{
    struct js_walk *walk = &reader->scratch->js;
    struct jit_section *section = scratch_section(reader->scratch);
    __u64 pointer = walk->frame_pointer;
    if (pointer % sizeof(__u64) || pointer - walk->floor >= CAPTURE_STACK_MAX_BYTES ||
        read_user(walk->words, 4 * sizeof(__u64), pointer + V8_FRAME_FUNCTION, reader->task,
                  reader->is_remote != 0))
        return search_frame_pointer(reader);

    struct js_frame *frame =
        &section->frames[JS_CANDIDATE_COUNT + at_most(section->frame_count, JS_FRAMES_MAX - 1)];
    if (walk->words[1] & 1 && read_js_function(reader, walk->words[0], frame)) {
        frame->frame_pointer = walk->frame_pointer;
        frame->return_address = walk->return_address;
        frame->code_bytes =
            walk->return_address ? js_read_word(reader, walk->return_address - sizeof(__u64)) : 0;
        section->frame_count++;
    }
    walk->links++;
    walk->floor = walk->frame_pointer + FRAME_CALLER_SP_OFFSET;
    walk->frame_pointer = walk->words[2];
    walk->return_address = walk->words[3];
    if (walk->words[1] == V8_ENTRY_MARKER || walk->words[1] == V8_CONSTRUCT_ENTRY_MARKER)
        skip_native_frames(reader,
                           walk->floor - FRAME_CALLER_SP_OFFSET + V8_ENTRY_FRAME_EXIT_FRAME);
    return section->frame_count >= JS_FRAMES_MAX;
}

static __always_inline void read_js_frames(struct js_reader *reader, struct jit_section *section)
{
    struct js_walk *walk = &reader->scratch->js;
    const __u64 *registers = reader->scratch->record.registers;
    walk->frame_pointer = registers[REGISTER_FP];
    walk->floor = walk->search = registers[REGISTER_SP];
    walk->links = walk->return_address = walk->script = 0;
    walk->is_thorough = reader->is_remote && !walk->exit_frame_slot;
    if (walk->exit_frame_slot)
        skip_native_frames(reader, walk->exit_frame_slot);
    read_js_function(reader, registers[V8_REGISTER_FUNCTION], &section->frames[JS_ENTERING]);
    read_js_function(reader, js_read_word(reader, walk->floor - sizeof(__u64) + V8_FRAME_FUNCTION),
                     &section->frames[JS_LEAVING]);
    bpf_loop(JS_LINKS_MAX, read_js_frame, reader, 0);
    reader->scratch->section_bytes +=
        (JS_CANDIDATE_COUNT + section->frame_count) * sizeof(struct js_frame);
    reader->scratch->section_cost_bytes = walk->links * JS_FRAME_COST_BYTES;
}

/* The record must already describe the task, and have its registers. */
static __noinline void read_jit_section(struct task_struct *task, struct scratch *scratch,
                                        int is_remote)
{
    struct capture_record *record = &scratch->record;
    struct jit_probe *probe = bpf_map_lookup_elem(&jit_probes, &record->task.pid);
    if (!probe)
        return;
    struct js_reader reader = {scratch, task, is_remote};
    struct jit_section *section = scratch_section(scratch);
    section->probe_id = probe->id;
    section->frame_count = 0;
    section->code_bytes = js_read_word(&reader, record->registers[REGISTER_IP]);
    long failed = 0;
    for (int i = 0; i < JIT_COUNTERS_MAX; i++) {
        section->counters[i] = 0;
        if (probe->counter_addresses[i])
            failed |= read_user(&section->counters[i], sizeof section->counters[i],
                                probe->counter_addresses[i], task, is_remote);
    }
    section->has_counters = !failed && !probe->js.shared;
    record->runtime_kind = RUNTIME_JIT;
    scratch->section_bytes = sizeof *section;
    scratch->js.offsets = probe->js;
    if (!probe->js.shared)
        return;
    __u64 *remembered = &probe->exit_frame_slots[record->task.tid % JS_THREAD_SLOTS];
    scratch->js.exit_frame_slot = *remembered;
    read_js_frames(&reader, section);
    if (section->has_counters)
        *remembered = scratch->js.exit_frame_slot;
}
