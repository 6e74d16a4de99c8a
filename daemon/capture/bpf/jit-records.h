/*
 * What BPF adds to the samples of a process that generates code. A worker reads that code a little
 * later, and these facts let the daemon tell whether it is still what the sample ran. All of them
 * come from the process's own memory, so none of them can be trusted.
 */
#pragma once

#include <linux/types.h>

#define JIT_PROBES_MAX 4096
#define JIT_COUNTERS_MAX 6
/* A deeper stack has records for the frames at its leaf end. */
#define JS_FRAMES_MAX 1024
#define JS_THREAD_SLOTS 8
#define JS_OBJECT_BYTES 72

/* The offsets that lead from a JSFunction to what identifies it. */
struct js_offsets {
    __u8 shared; /* 0 if the process is not V8 */
    __u8 script;
    __u8 literal_id;
    /* These lead from an object to its heap's count of full garbage collections. */
    __u8 has_page_metadata;
    __u8 page_heap;
    __u16 collections;
    /* These lead on from the heap to the frame through which its thread has called C++. */
    __u8 isolate;
    __u16 exit_frame;
};

/* Tells BPF what to read in one process. */
struct jit_probe {
    __u64 counter_addresses[JIT_COUNTERS_MAX]; /* 0 where there are fewer */
    __u32 id;                                  /* is copied to each section */
    struct js_offsets js;
    /* BPF remembers here where each thread has the pointer to its exit frame, by a hash of the TID.
     */
    __u64 exit_frame_slots[JS_THREAD_SLOTS];
};

struct js_frame {
    __u64 frame_pointer;
    __u64 function;   /* its SharedFunctionInfo, which the garbage collector may move */
    __u64 code_bytes; /* the 8 bytes before `return_address`, where the frame's callee returns to */
    __u32 return_address; /* its low half */
    /* Together with the thread, these identify the function for good. */
    __u32 script_id;
    __u32 literal_id; /* the function's number in its script */
    __u32 source_length;
};

/* An interrupted function may be building its frame or have removed it. It is then one of these. */
enum js_candidate {
    JS_ENTERING,
    JS_LEAVING,
    JS_CANDIDATE_COUNT,
};

struct jit_section {
    __u32 probe_id;
    __u16 has_counters;
    __u16 frame_count;
    __u32 counters[JIT_COUNTERS_MAX]; /* for V8, the first counts the thread's full collections */
    __u64 code_bytes;                 /* the 8 bytes at the interrupted instruction, or 0 */
    /* Only for V8: the candidates, whose `function` may be 0, and then frames by rising address. */
    struct js_frame frames[];
};

#define JIT_SECTION_MAX_BYTES \
    (sizeof(struct jit_section) + (JS_CANDIDATE_COUNT + JS_FRAMES_MAX) * sizeof(struct js_frame))

/* Offsets from the frame pointer of V8's frames. A frame that is not a function's has a small
 * integer in place of the context. */
#define V8_FRAME_CONTEXT (-8)
#define V8_FRAME_FUNCTION (-16)
#define V8_FRAME_BYTECODE (-32)
#define V8_FRAME_BYTECODE_OFFSET (-40)
/* C++ calls JavaScript through an entry frame, which has one of two markers. That frame points to
 * the exit frame through which older JavaScript has called the C++. */
#define V8_ENTRY_MARKER 2
#define V8_CONSTRUCT_ENTRY_MARKER 4
#define V8_ENTRY_FRAME_EXIT_FRAME (-64)
#define V8_MARKER_MAX 126

static inline __attribute__((always_inline)) int is_js_object(__u64 word)
{
    return (word & 0xffff800000000007) == 1 && word >> 16;
}

static inline __attribute__((always_inline)) int is_v8_marker(__u64 word)
{
    return word && word <= V8_MARKER_MAX && word % 2 == 0;
}

/* The state of a walk over V8's frames. It is kept in a map, so that the verifier does not track
 * it. */
struct js_walk {
    struct js_offsets offsets;
    __u64 frame_pointer;
    __u64 floor; /* the next frame is above this */
    __u64 return_address;
    __u64 exit_frame_slot; /* 0 if it is unknown */
    __u64 links;           /* how many frames have been passed */
    __u64 search;          /* the next word of the stack that may be a saved frame pointer */
    __u64 is_thorough;     /* that search goes on until it finds a function */
    __u64 script;          /* the last one that was read, and what identifies it */
    __u32 script_id;
    __u32 source_length;
    __u64 words[4]; /* the function, the context, the saved frame pointer and the return address */
    __u8 object[JS_OBJECT_BYTES];
};
