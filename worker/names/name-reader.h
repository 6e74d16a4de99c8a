/* Resolves a file's addresses to functions, inlined frames, files and lines. */
#pragma once

#include "worker/names/debug-data.h"

/* The fields mean what they do in struct function_entry and struct source_frame. A string is NULL
 * if unknown, and has at most STRING_MAX_BYTES. */
struct read_frame {
    const char *name;
    const char *signature;
    const char *function_file; /* absolute, where the build directory is known */
    const char *file;
    uint64_t address;
    uint32_t size;
    uint32_t function_line;
    uint32_t line;
    enum debug_info debug_info;
    bool is_public;
};

/* Borrows `file` and `context`. It reads nothing until the first lookup. If `reads_dwarf` is false,
 * a frame that DWARF could improve is marked DEBUG_INFO_NOT_READ. */
struct name_reader *name_reader_new(struct elf_file *file, struct dwarf_policy policy,
                                    debug_file_finder *find, void *context);
void name_reader_free(struct name_reader *reader);
DEFINE_SCOPED(name_reader, name_reader_free)

/* Calls elf_file_release_pages() on the reader's separate debug files. */
void name_reader_release_pages(const struct name_reader *reader);

/* Returns from 1 to INLINE_MAX_DEPTH frames: the real function, and then the functions inlined into
 * it. They are valid until the next call. */
const struct read_frame *name_reader_read(struct name_reader *reader, uint64_t offset,
                                          size_t *count);
/* Like name_reader_read(), for a link-time address. A debug file has no offsets for its code. */
const struct read_frame *name_reader_read_address(struct name_reader *reader, uint64_t address,
                                                  size_t *count);

/* Whether the lookups so far have had DWARF to read. */
bool name_reader_has_dwarf(const struct name_reader *reader);
