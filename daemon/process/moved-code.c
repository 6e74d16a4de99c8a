#include "daemon/process/moved-code.h"

#define HUGE_PAGE_BYTES (2u << 20)
/* V8's builtins take about 2 MB. */
#define SECOND_COPY_MIN_BYTES (1u << 20)
#define SECOND_COPY_MAX_BYTES (4u << 20)
#define SEARCHED_MAPPINGS_MAX 4096
#define SLOW_MOVING_NS (10 * NS_PER_S)

struct moved_code *moved_code_new(const struct mapping *mapping, const char *path,
                                  const struct mapping *file)
{
    bool is_scratch_file = g_str_has_suffix(path, " (deleted)") ||
                           (mapping->start | mapping->end) % HUGE_PAGE_BYTES == 0;
    if (mapping->is_file && !is_scratch_file && mapping->offset != 0)
        return NULL;
    struct moved_code *moved = g_new(struct moved_code, 1);
    *moved = (struct moved_code){
        .start = mapping->start,
        .end = mapping->start + MIN(mapping->end - mapping->start, MOVED_MAX_BYTES),
        .mapped_ns = mapping->mapped_ns,
        .file = {file->start, file->end, file->offset, module_ref(file->module), file->mapped_ns,
                 .is_offset_estimated = file->is_offset_estimated, .inode = file->inode},
        .may_have_header = is_scratch_file,
    };
    g_ref_count_init(&moved->references);
    return moved;
}

struct moved_code *moved_code_ref(struct moved_code *moved)
{
    g_ref_count_inc(&moved->references);
    return moved;
}

void moved_code_unref(struct moved_code *moved)
{
    if (g_ref_count_dec(&moved->references)) {
        module_unref(moved->file.module);
        g_clear_pointer(&moved->equal_pages, g_bytes_unref);
        g_free(moved);
    }
}

static void note_replaced(struct moved_code *moved, const struct mapping *old,
                          const struct mapping *mapping)
{
    if (moved->is_final)
        return;
    moved->replaced_ns = mapping->mapped_ns;
    moved->was_given_up |=
        mapping->mapped_ns - moved->mapped_ns > MOVING_NS || mapping->inode != old->inode;
}

/* Returns the file's mapping that `old` is, or may be a copy of, or NULL. */
static const struct mapping *file_of(const struct mapping *old, const struct mapping *mapping)
{
    /* mprotect() reports a mapping again. */
    if (mapping->inode != old->inode && old->is_file && !(old->moved && old->moved->equal_pages))
        return old;
    const struct moved_code *moved = old->moved;
    /* A slow move can outlast the last comparison, and then ends by protecting all of the copy. */
    bool may_end_move = moved && mapping->start == moved->start && mapping->end == moved->end &&
                        mapping->mapped_ns - moved->mapped_ns < SLOW_MOVING_NS;
    bool may_be_copy = moved && (moved->equal_pages || !moved->is_final || may_end_move);
    return may_be_copy && mapping->inode != moved->file.inode ? &moved->file : NULL;
}

const struct mapping *moved_code_note_replacement(const struct mapping_table *table,
                                                  const struct mapping *mapping)
{
    const struct mapping *file = NULL;
    uint64_t most_bytes = 0;
    for (; table; table = mapping_table_base(table)) {
        size_t count;
        const struct mapping *overlapped = mapping_table_overlapped(table, mapping, &count);
        for (size_t i = 0; i < count; i++) {
            const struct mapping *old = &overlapped[i];
            uint64_t bytes = MIN(old->end, mapping->end) - MAX(old->start, mapping->start);
            if (old->moved)
                note_replaced(old->moved, old, mapping);
            if (bytes > most_bytes && file_of(old, mapping)) {
                file = file_of(old, mapping);
                most_bytes = bytes;
            }
        }
    }
    return file;
}

bool moved_code_may_be_copied(const struct mapping_table *table, const struct mapping *mapping,
                              struct mapping *file)
{
    uint64_t bytes = mapping->end - mapping->start;
    if (mapping->is_file || bytes < SECOND_COPY_MIN_BYTES || bytes > SECOND_COPY_MAX_BYTES)
        return false;
    size_t count;
    const struct mapping *all = mapping_table_all(table, &count);
    for (size_t i = 0; i < MIN(count, SEARCHED_MAPPINGS_MAX); i++) {
        const struct moved_code *moved = all[i].moved;
        if (!moved || moved->end - moved->start <= SECOND_COPY_MAX_BYTES)
            continue;
        uint64_t middle = (moved->start + moved->end) / 2 / MOVED_PAGE_BYTES * MOVED_PAGE_BYTES;
        *file = moved->file;
        file->is_offset_estimated = true;
        file->offset += middle - mapping->start;
        return true;
    }
    return false;
}

const struct mapping *moved_code_source(const struct mapping *mapping)
{
    const struct moved_code *moved = mapping->moved;
    return moved && (moved->equal_pages || (!moved->file.is_offset_estimated && !moved->is_final))
               ? &moved->file
               : mapping;
}

bool moved_code_is_equal(const struct moved_code *moved, uint64_t address)
{
    size_t size = 0;
    const uint8_t *bits = moved->equal_pages ? g_bytes_get_data(moved->equal_pages, &size) : NULL;
    uint64_t page = (address - moved->start) / MOVED_PAGE_BYTES;
    return page / 8 < size && bits[page / 8] >> page % 8 & 1;
}

/* While a program moves its code, the callers of the function that does it return into the copy. */
bool moved_code_holds_for(const struct moved_code *moved, int64_t time_ns, bool is_leaf)
{
    return time_ns > moved->replaced_ns || (!is_leaf && !moved->was_given_up);
}
