/* A library that moves the code of its program to other memory, in one of the ways in which servers
 * get huge pages. */
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE_BYTES 4096UL
#define FIXED_ANONYMOUS (MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS)
#define CODE (PROT_READ | PROT_EXEC)
#define DATA (PROT_READ | PROT_WRITE)

void move_program(const char *way);

static const char *chosen;

static int is(const char *way)
{
    return strcmp(chosen, way) == 0;
}

static void check(int succeeded)
{
    if (!succeeded)
        err(1, "cannot move the code by %s", chosen);
}

static int scratch_file(const char *bytes, size_t size)
{
    int fd = is("unlinked") ? open(".", O_TMPFILE | O_RDWR, 0700)
             : is("named")  ? open("named.text", O_CREAT | O_RDWR, 0700)
                            : memfd_create("text", 0);
    check(write(fd, bytes, size) == (ssize_t)size);
    return fd;
}

static void move_segment(char *segment, size_t length, int protection)
{
    char *start = segment - (size_t)segment % PAGE_BYTES;
    size_t size = (segment + length - start + PAGE_BYTES - 1) & -PAGE_BYTES;
    char *copy = mmap(NULL, size, DATA, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is("exact"))
        memcpy(copy + (segment - start), segment, length);
    else
        memcpy(copy, start, size);

    if (is("memfd") || is("shared") || is("unlinked") || is("named")) {
        int flags = MAP_FIXED | (is("shared") ? MAP_SHARED : MAP_PRIVATE);
        check(mmap(start, size, protection, flags, scratch_file(copy, size), 0) == start);
    } else if (is("mremap")) {
        check(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    } else {
        int writable = DATA | (is("writable") || is("slow") ? PROT_EXEC : 0);
        check(munmap(start, size) == 0 &&
              mmap(start, size, writable, FIXED_ANONYMOUS, -1, 0) == start);
        for (clock_t end = clock() + CLOCKS_PER_SEC / 2; is("slow") && clock() < end;)
            continue;
        memcpy(start, copy, size);
    }
    check(mprotect(start, size, protection) == 0);
}

/* The first object is the program. Its headers may be in a segment that moves. */
static int move_segments(struct dl_phdr_info *program, size_t, void *)
{
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        ElfW(Phdr) header = program->dlpi_phdr[i];
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X || is("all")))
            move_segment((char *)program->dlpi_addr + header.p_vaddr, header.p_memsz,
                         header.p_flags & PF_X ? CODE : DATA);
    }
    return 1;
}

void move_program(const char *way)
{
    chosen = way;
    dl_iterate_phdr(move_segments, NULL);
}
