/* image-loader SECONDS FILE OFFSET...: loads the ELF image at each offset of FILE, one segment at
 * a time, and calls its entry point for that much CPU time. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

#define PAGE_BYTES 4096
#define SPAN_BYTES (64 << 20)

static void *load(int fd, off_t start)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    char *base = mmap(NULL, SPAN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pread(fd, &header, sizeof header, start) != sizeof header)
        err(1, "cannot read the header");
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (pread(fd, &segment, sizeof segment, start + header.e_phoff + i * sizeof segment) < 0)
            err(1, "cannot read a program header");
        size_t skipped = segment.p_vaddr % PAGE_BYTES;
        if (segment.p_type == PT_LOAD &&
            mmap(base + segment.p_vaddr - skipped, segment.p_filesz + skipped,
                 PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, fd,
                 start + segment.p_offset - skipped) == MAP_FAILED)
            err(1, "cannot map a segment");
    }
    return base + header.e_entry;
}

FRAME int main(int argc, char **argv)
{
    for (int i = 3; i < argc; i++) {
        int (*entry)(void) = load(open(argv[2], O_RDONLY), atol(argv[i]));
        for (double end = thread_seconds() + strtod(argv[1], NULL); thread_seconds() < end;)
            entry();
    }
    return 0;
}
