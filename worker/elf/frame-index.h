/* Finds the bounds of the FDE around an address in .eh_frame, which libdw keeps to itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Empty when the file has no such section. */
struct frame_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* Where `table`, an .eh_frame_hdr, says that .eh_frame is. `ident` is the file's e_ident. */
bool frame_table_target(const unsigned char *ident, struct frame_section table, uint64_t *address);

/* Borrows all three. Searches `table` in place; without a usable one, reads all of `frames`. */
struct frame_index *frame_index_new(const unsigned char *ident, struct frame_section table,
                                    struct frame_section frames);
void frame_index_free(struct frame_index *index);

bool frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *start,
                      uint64_t *end);
