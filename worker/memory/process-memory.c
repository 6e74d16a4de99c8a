#include "worker/memory/process-memory.h"

#include <glib.h>
#include <string.h>

/* Reading a whole page takes hardly longer than reading one word of it. */
#define PAGE_BYTES 4096
#define CACHED_PAGES 127
#define NO_PAGE UINT64_MAX

struct process_memory {
    int fd;
    bool has_failed;
    bool has_ended;
    unsigned pages_left;
    uint64_t numbers[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][PAGE_BYTES];
};

struct process_memory *process_memory_new(int fd)
{
    struct process_memory *memory = g_new0(struct process_memory, 1);
    memory->fd = fd;
    process_memory_forget(memory);
    return memory;
}

void process_memory_free(struct process_memory *memory)
{
    fd_close(&memory->fd);
    g_free(memory);
}

void process_memory_forget(struct process_memory *memory)
{
    for (size_t i = 0; i < CACHED_PAGES; i++)
        memory->numbers[i] = NO_PAGE;
}

void process_memory_begin(struct process_memory *memory, unsigned max_pages)
{
    memory->has_failed = false;
    memory->pages_left = max_pages;
}

bool process_memory_has_failed(const struct process_memory *memory)
{
    return memory->has_failed;
}

bool process_memory_has_ended(const struct process_memory *memory)
{
    return memory->has_ended;
}

static const uint8_t *find_page(struct process_memory *memory, uint64_t number)
{
    size_t slot = number % CACHED_PAGES;
    if (memory->numbers[slot] == number)
        return memory->pages[slot];
    if (!memory->pages_left || number == 0 || number > INT64_MAX / PAGE_BYTES - 1)
        return NULL;
    memory->pages_left--;
    ssize_t size = pread(memory->fd, memory->pages[slot], PAGE_BYTES, (off_t)(number * PAGE_BYTES));
    /* An address that is not mapped gives an error instead. */
    memory->has_ended |= size == 0;
    memory->numbers[slot] = size == PAGE_BYTES ? number : NO_PAGE;
    return size == PAGE_BYTES ? memory->pages[slot] : NULL;
}

bool process_memory_try(struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
    for (uint8_t *next = bytes; size > 0;) {
        const uint8_t *page = find_page(memory, address / PAGE_BYTES);
        if (!page) {
            memset(next, 0, size);
            return false;
        }
        size_t part = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
        next = mempcpy(next, page + address % PAGE_BYTES, part);
        address += part;
        size -= part;
    }
    return true;
}

void process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
    if (memory->has_failed || !process_memory_try(memory, address, bytes, size)) {
        memory->has_failed = true;
        memset(bytes, 0, size);
    }
}

uint64_t process_memory_number(struct process_memory *memory, uint64_t address, unsigned width)
{
    uint64_t number = 0;
    process_memory_read(memory, address, &number, width);
    return number;
}

char *process_memory_string(struct process_memory *memory, uint64_t address, char *text,
                            size_t size)
{
    for (size_t length = 0; length < size;) {
        size_t part = MIN(size - length, PAGE_BYTES - (address + length) % PAGE_BYTES);
        process_memory_read(memory, address + length, text + length, part);
        if (memchr(text + length, 0, part))
            break;
        length += part;
    }
    text[size - 1] = 0;
    return text;
}
