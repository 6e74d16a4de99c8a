#include "worker/memory/page-comparison.h"

#include <string.h>
#include <unistd.h>

/* How many pages are looked for around an estimated offset, and how far from it. */
#define SOUGHT_PAGES_MAX 5
#define SEARCHED_PAGES_MAX 8192
/* The copy has ended after this many different pages in a row. Reading on could fault in memory
 * that the process has never touched. */
#define DIFFERENT_PAGES_MAX 64
/* Fewer bytes could be equal by chance. */
#define EVIDENCE_MIN_BYTES 32

struct page {
    uint8_t bytes[COMPARED_PAGE_BYTES];
    /* For memory: the part between the zeros at both ends. A program may copy exactly its segment,
     * and leave the rest of the first and last page empty. */
    size_t start;
    size_t end;
};

/* The last page of a file is filled up with zeros, as it is in a mapping. */
static bool read_bytes(int fd, uint64_t offset, uint8_t *bytes)
{
    ssize_t size = offset > INT64_MAX ? -1 : pread(fd, bytes, COMPARED_PAGE_BYTES, (off_t)offset);
    if (size > 0)
        memset(bytes + size, 0, COMPARED_PAGE_BYTES - size);
    return size > 0;
}

static bool read_page(int memory_fd, uint64_t address, struct page *page)
{
    if (!read_bytes(memory_fd, address, page->bytes))
        return false;
    page->start = 0;
    page->end = COMPARED_PAGE_BYTES;
    while (page->start < page->end && !page->bytes[page->start])
        page->start++;
    while (page->start < page->end && !page->bytes[page->end - 1])
        page->end--;
    return true;
}

static bool is_copy_of(const struct page *page, int file_fd, uint64_t offset)
{
    uint8_t original[COMPARED_PAGE_BYTES];
    size_t size = page->end - page->start;
    return size >= EVIDENCE_MIN_BYTES && read_bytes(file_fd, offset, original) &&
           memcmp(page->bytes + page->start, original + page->start, size) == 0;
}

/* Returns 0, -1, 1, -2, 2 and so on, times the page size. */
static uint64_t nearest(int index)
{
    return (uint64_t)(index % 2 ? -(index + 1) / 2 : index / 2) * COMPARED_PAGE_BYTES;
}

/* The probe's page may have been patched, so the pages around it are looked for too. */
static bool find_offset(struct page_comparison *comparison, int memory_fd, int file_fd)
{
    uint64_t probe = comparison->probe - comparison->probe % COMPARED_PAGE_BYTES;
    for (int tried = 0; tried < SOUGHT_PAGES_MAX; tried++) {
        uint64_t address = probe + nearest(tried);
        struct page page;
        if (address < comparison->start || address >= comparison->end ||
            !read_page(memory_fd, address, &page))
            continue;
        for (int i = 0; i <= 2 * SEARCHED_PAGES_MAX; i++) {
            uint64_t offset = comparison->offset + nearest(i);
            if (is_copy_of(&page, file_fd, offset + address - comparison->start)) {
                comparison->offset = offset;
                return true;
            }
        }
    }
    return false;
}

GBytes *page_comparison_run(struct page_comparison *comparison, int memory_fd, int file_fd)
{
    uint64_t count = (comparison->end - comparison->start) / COMPARED_PAGE_BYTES;
    uint64_t first = (comparison->probe - comparison->start) / COMPARED_PAGE_BYTES;
    struct page page;
    if (!read_page(memory_fd, comparison->start + first * COMPARED_PAGE_BYTES, &page))
        return NULL;
    if (comparison->is_offset_estimated && !find_offset(comparison, memory_fd, file_fd))
        return g_bytes_new(NULL, 0);

    bool has_equal = false;
    size_t size = (count + 7) / 8;
    uint8_t *bits = g_malloc0(size);
    for (int step = -1; step <= 1; step += 2) {
        unsigned different = 0;
        for (uint64_t i = first; i < count && different < DIFFERENT_PAGES_MAX; i += step) {
            uint64_t within = i * COMPARED_PAGE_BYTES;
            bool is_equal = read_page(memory_fd, comparison->start + within, &page) &&
                            is_copy_of(&page, file_fd, comparison->offset + within);
            bits[i / 8] |= is_equal << i % 8;
            has_equal |= is_equal;
            different = is_equal ? 0 : different + 1;
        }
    }
    return g_bytes_new_take(bits, has_equal ? size : 0);
}
