/*
 * Gives a code object an id, and sends its names and line table when the id is new. They are copied
 * during the sample because a moment later the object may be freed, or the process gone.
 *
 * Python reuses addresses at once, so an address is no id. Nor is the serial number that a code
 * object has from 3.12 on, because each interpreter counts from the start. So the id also includes
 * a hash of the names and the line table.
 */
#pragma once

#include "daemon/capture/bpf/python/walk.h"

#define PYTHON_PAGE_BYTES 4096
/* Sending a code object counts as this many bytes, besides its own. */
#define PYTHON_SEND_COST_BYTES 256

#define PYTHON_STRING_KIND 7
#define PYTHON_STRING_IS_COMPACT 8
#define PYTHON_STRING_IS_ASCII 16

static __always_inline __u8 python_header_bytes(const struct python_walk *walk, int is_string)
{
    return is_string ? walk->layout.ascii_text : walk->layout.bytes_text;
}

/* Sets `walk->span`. Reads the object's header, and `more_bytes` after it, into `object_bytes`. */
static __noinline void python_find_span(struct python_walker *walker, __u64 object, int is_string,
                                        __u64 more_bytes)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    walk->span = (struct python_span){0};
    if (!python_read_object(walker, walk->object_bytes,
                            python_header_bytes(walk, is_string) + more_bytes, object))
        return;
    __u64 length = PYTHON_WORD(walk->object_bytes, layout->object_size);
    if (!is_string) {
        walk->span = (struct python_span){object + layout->bytes_text, length, 1};
        return;
    }
    __u32 state =
        PYTHON_FIELD(__u32, walk->object_bytes, layout->string_state) >> layout->string_kind_bit;
    __u64 width = state & PYTHON_STRING_KIND;
    if (state & PYTHON_STRING_IS_COMPACT)
        object += state & PYTHON_STRING_IS_ASCII ? layout->ascii_text : layout->compact_text;
    else
        object = python_read_word(walker, object, layout->compact_text);
    walk->span = (struct python_span){object, length * width, width};
}

/* Hashes up to PYTHON_HASHED_BYTES. It overwrites the word after them. */
static __noinline __u64 python_hash_text(__u64 hash, __u8 *text, __u64 bytes)
{
    __builtin_memset(text + at_most(bytes, PYTHON_HASHED_BYTES), 0, sizeof(__u64));
#pragma unroll
    for (__u64 at = 0; at < PYTHON_HASHED_BYTES; at += sizeof(__u64)) {
        hash = python_mix(hash, PYTHON_WORD(text, at));
        if (at + sizeof(__u64) >= bytes)
            break;
    }
    return hash;
}

/* Hashes an object's length, and both ends of its content. Reads are what a walk spends its time
 * on, so the start of the content is read with the header, unless that could reach into another
 * page. */
static __noinline __u64 python_hash_object(struct python_walker *walker, __u64 object,
                                           int is_string)
{
    struct python_walk *walk = walker->walk;
    const struct python_span *span = &walk->span;
    __u64 content = object + python_header_bytes(walk, is_string);
    __u64 ahead =
        (object ^ (content + PYTHON_HASHED_BYTES)) < PYTHON_PAGE_BYTES ? PYTHON_HASHED_BYTES : 0;
    python_find_span(walker, object, is_string, ahead);

    __u8 *text = walk->object_bytes + python_header_bytes(walk, is_string);
    if (!ahead || span->address != content)
        python_read(walker, text, at_most(span->bytes, PYTHON_HASHED_BYTES), span->address);
    __u64 hash = python_hash_text(span->bytes, text, span->bytes);
    if (span->bytes <= PYTHON_HASHED_BYTES)
        return hash;
    __u64 rest = at_most(span->bytes - PYTHON_HASHED_BYTES, PYTHON_HASHED_BYTES);
    python_read(walker, text, rest, span->address + span->bytes - rest);
    return python_hash_text(hash, text, rest);
}

/* The code object is in `walk->code_bytes`. */
static __always_inline __u64 python_code_id(struct python_walker *walker, __u64 address)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    const __u8 *code = walk->code_bytes;
    __u64 version = layout->code_version ? PYTHON_FIELD(__u32, code, layout->code_version) : 0;
    __u64 id = python_mix(walk->process_key, address);
    id = python_mix(id, version << 32 | PYTHON_FIELD(__u32, code, layout->code_first_line));
    id = python_mix(id, PYTHON_WORD(code, layout->code_name));
    id = python_mix(id, PYTHON_WORD(code, layout->code_file));
    id = python_mix(id, PYTHON_WORD(code, layout->code_lines));

    if (PYTHON_WORD(code, layout->code_file) != walk->last_file) {
        walk->last_file = PYTHON_WORD(code, layout->code_file);
        walk->last_file_hash = python_hash_object(walker, walk->last_file, 1);
    }
    id = python_mix(id, walk->last_file_hash);
    id = python_mix(id, python_hash_object(walker, PYTHON_WORD(code, layout->code_name), 1));
    id = python_mix(id, python_hash_object(walker, PYTHON_WORD(code, layout->code_lines), 0));
    return id ?: 1;
}

/* Copies the first `bytes` of `walk->span`. */
static __always_inline void python_copy_span(struct python_walker *walker, struct python_text *text,
                                             __u8 *to, __u64 bytes)
{
    const struct python_span *span = &walker->walk->span;
    *text = (struct python_text){bytes, span->width, span->bytes > bytes};
    if (python_read(walker, to, bytes, span->address))
        *text = (struct python_text){0};
}

/* Fills `walker->code`, and returns its size. */
static __noinline __u64 python_copy_code(struct python_walker *walker, __u64 id)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    const __u8 *code = walk->code_bytes;
    struct python_code_record *record = walker->code;
    record->id = id;
    record->layout = walk->layout_index;
    record->flags = PYTHON_FIELD(__u32, code, layout->code_flags);
    record->first_line = PYTHON_FIELD(__s32, code, layout->code_first_line);

    __u8 *text = (__u8 *)(record + 1);
    python_find_span(walker, PYTHON_WORD(code, layout->code_name), 1, 0);
    python_copy_span(walker, &record->name, text, at_most(walk->span.bytes, PYTHON_NAME_MAX_BYTES));

    python_find_span(walker, PYTHON_WORD(code, layout->code_file), 1, 0);
    python_copy_span(walker, &record->file,
                     text + at_most(record->name.bytes, PYTHON_NAME_MAX_BYTES),
                     at_most(walk->span.bytes, PYTHON_FILE_MAX_BYTES));

    python_find_span(walker, PYTHON_WORD(code, layout->code_lines), 0, 0);
    text += at_most(record->name.bytes + record->file.bytes,
                    PYTHON_NAME_MAX_BYTES + PYTHON_FILE_MAX_BYTES);
    python_copy_span(walker, &record->lines, text,
                     at_most(walk->span.bytes, PYTHON_LINES_MAX_BYTES));

    return sizeof *record + record->name.bytes + record->file.bytes + record->lines.bytes;
}

/* Call it just after python_read_code(). */
static __always_inline void python_send_code_if_new(struct python_walker *walker, __u64 id)
{
    if (walker->walk->send_bytes_left <= 0 || python_was_sent(walker, id))
        return;
    __u64 bytes = python_copy_code(walker, id);
    walker->walk->send_bytes_left -= (__s64)bytes + PYTHON_SEND_COST_BYTES;
    python_send_code(walker, bytes);
}

/* Returns false unless a live code object is at `address`. */
static __noinline int python_read_code(struct python_walker *walker, __u64 address,
                                       struct python_code_info *info)
{
    struct python_walk *walk = walker->walk;
    const struct python_layout *layout = &walk->layout;
    const __u8 *code = walk->code_bytes;
    /* With a GIL, an object starts with its reference count. */
    if (!python_read_object(walker, walk->code_bytes, layout->code_bytes, address) ||
        PYTHON_WORD(code, layout->object_type) != walk->code_type ||
        (!layout->is_free_threaded && !PYTHON_FIELD(__u32, code, 0)))
        return 0;

    info->address = address;
    info->bytecode_bytes = 2 * PYTHON_WORD(code, layout->object_size);
    info->first_traceable = 2ll * PYTHON_FIELD(__s32, code, layout->code_first_traceable);
    info->thread_copies = PYTHON_WORD(code, layout->code_tlbc);
    if (layout->code_extra && PYTHON_WORD(code, layout->code_extra))
        walker->section->has_trampolines = 1;
    info->id = python_code_id(walker, address);
    return 1;
}
