/* Finds the pages of a process's memory that hold a file's bytes. It parses neither. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define COMPARED_PAGE_BYTES 4096

struct page_comparison {
    uint64_t start; /* the addresses to compare, which are multiples of the page size */
    uint64_t end;
    uint64_t probe;  /* an address in that range where code has run */
    uint64_t offset; /* the file offset that belongs to `start`; it may wrap around */
    bool is_offset_estimated;
};

/* Returns a bit for each page of the range, or no bytes if none near the probe is the file's.
 * Returns NULL if the memory cannot be read. Corrects an estimated offset. */
GBytes *page_comparison_run(struct page_comparison *comparison, int memory_fd, int file_fd);
