/*
 * The state of a walk over one thread's Python frames.
 *
 * The walk is in three files: find.h finds the thread's state, frames.h follows its frames, and
 * code.h identifies their code objects. They use nothing of the kernel's, so that a test can run
 * them on a stopped process. Their includer provides bpf_loop(), and the three
 * functions that are declared here.
 */
#pragma once

#include "daemon/capture/bpf/at-most.h"
#include "daemon/capture/bpf/python/layout-table.h"
#include "daemon/capture/bpf/python/records.h"

#define PYTHON_HASHED_BYTES 64
/* Holds the bytes that are hashed, and another word, at any offset that a layout can name. */
#define PYTHON_OBJECT_BYTES (256 + PYTHON_HASHED_BYTES + 8)
#define PYTHON_KEYS_MAX 128
#define PYTHON_KEYS_IN_BLOCK 32
#define PYTHON_KEY_BLOCKS (PYTHON_KEYS_MAX / PYTHON_KEYS_IN_BLOCK)
#define PYTHON_RECENT_CODES 16

/* What a frame needs from its code object. */
struct python_code_info {
    __u64 address;
    __u64 id;
    __s64 bytecode_bytes;
    __s64 first_traceable; /* a position */
    __u64 thread_copies;   /* co_tlbc */
};

/* Where the content of a string or a bytes object is. */
struct python_span {
    __u64 address;
    __u64 bytes;
    __u64 width; /* 0 if the object cannot be read */
};

/* It is kept in a map, so that the verifier does not track it. */
struct python_walk {
    /* The caller sets these three. */
    __u64 code_reads_max; /* at most PYTHON_CODE_READS_MAX */
    __u64 thread_pointer;
    __u64 process_key; /* a secret number for the program that the process runs */

    /* Known for the process, or found by find.h. There is no layout while `code_type` is 0. */
    __u64 code_type;
    __u64 layout_index;
    struct python_layout layout;

    __u64 thread_state;
    __u64 candidate;
    __u64 is_glibc;
    __u64 keys_hash;
    __u64 has_near_miss; /* a key may hold a thread's state, whose layout was not found */
    __u64 keys[2 * PYTHON_KEYS_IN_BLOCK];
    __u64 key_blocks[PYTHON_KEY_BLOCKS]; /* follows `keys`, as it does in glibc */

    __u64 frame;  /* the next one to read */
    __u64 cframe; /* in 3.11 and 3.12: that of the eval loop that runs `frame` */
    __u64 is_second_try;
    __u64 code_reads_left;
    __s64 send_bytes_left;
    __u64 last_file;
    __u64 last_file_hash;
    struct python_span span;
    struct python_code_info recent_codes[PYTHON_RECENT_CODES];
    __u8 frame_bytes[PYTHON_OBJECT_BYTES];
    __u8 code_bytes[PYTHON_OBJECT_BYTES];
    __u8 object_bytes[PYTHON_OBJECT_BYTES];
};

/* What the loops' functions get. The includer may put it at the start of a larger struct. */
struct python_walker {
    struct python_walk *walk;
    struct python_section *section;  /* has room for PYTHON_SECTION_MAX_BYTES */
    struct python_code_record *code; /* has room for PYTHON_CODE_MAX_BYTES */
};

/* Reads the thread's memory. Returns 0, or an error and zeros. */
static long python_read(struct python_walker *walker, void *to, __u32 size, __u64 address);
/* Whether the daemon has been sent the code object lately. */
static int python_was_sent(struct python_walker *walker, __u64 id);
/* Sends `walker->code`, which is `bytes` long. */
static void python_send_code(struct python_walker *walker, __u64 bytes);

#define PYTHON_FIELD(type, bytes, offset) (*(const type *)((bytes) + (offset)))
#define PYTHON_WORD(bytes, offset) PYTHON_FIELD(__u64, bytes, offset)

/* Pointers are checked before they are followed, because a read that faults is slow. */
static __always_inline int python_is_pointer(__u64 value)
{
    return value % 8 == 0 && value >= 0x10000 && value >> 56 == 0;
}

static __always_inline int python_read_object(struct python_walker *walker, __u8 *to, __u8 size,
                                              __u64 address)
{
    return python_is_pointer(address) && !python_read(walker, to, size, address);
}

/* Returns 0 if the word cannot be read. */
static __always_inline __u64 python_read_word(struct python_walker *walker, __u64 object,
                                              __u64 offset)
{
    __u64 word = 0;
    if (python_is_pointer(object))
        python_read(walker, &word, sizeof word, object + offset);
    return word;
}

static __always_inline __u64 python_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ull;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ull;
    return hash ^ hash >> 32;
}

static __always_inline void python_set_layout(struct python_walk *walk, __u64 index)
{
    walk->layout_index = index;
    walk->layout = python_layouts[at_most(index, PYTHON_LAYOUT_COUNT - 1)];
}

/* Sets `frame` and `cframe` to the innermost ones of a thread. */
static __always_inline void python_start_at(struct python_walker *walker, __u64 thread_state)
{
    struct python_walk *walk = walker->walk;
    walk->frame = walk->cframe = python_read_word(walker, thread_state, walk->layout.state_frame);
    if (walk->layout.cframe_previous)
        walk->frame = python_read_word(walker, walk->cframe, walk->layout.cframe_frame);
}

static __always_inline int python_read_frame(struct python_walker *walker)
{
    struct python_walk *walk = walker->walk;
    return python_read_object(walker, walk->frame_bytes, walk->layout.frame_read_bytes,
                              walk->frame);
}

#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_OWNED_BY_FRAME_OBJECT 2

/* From 3.12 on, each eval loop has an entry frame among its locals, which runs no code. */
static __always_inline int python_is_entry_frame(const struct python_walk *walk)
{
    return walk->layout.frame_owner &&
           walk->frame_bytes[walk->layout.frame_owner] > PYTHON_OWNED_BY_FRAME_OBJECT;
}

/* 3.14 keeps tags in the pointer's low bits. */
static __always_inline __u64 python_code_of_frame(const struct python_walk *walk)
{
    return PYTHON_WORD(walk->frame_bytes, walk->layout.frame_code) & ~7ull;
}
