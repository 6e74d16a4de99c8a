#include "worker/elf/embedded-images.h"

#include <fcntl.h>
#include <string.h>

/* The limits for one search. An image's code lies less than 512 MiB after its start. */
#define PAGES_MAX (1u << 17)
#define HEADERS_MAX 1024

struct search {
    int fd;
    unsigned pages_left;
    unsigned headers_left;
};

static const GElf_Phdr *find_code(const struct elf_file *file, uint64_t offset)
{
    for (guint i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && offset >= segment->p_offset &&
            offset - segment->p_offset < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool embedded_images_is_own_code(const struct elf_file *file, uint64_t offset)
{
    return find_code(file, offset);
}

static uint64_t end_of(uint64_t offset, uint64_t size)
{
    return offset + MIN(size, UINT64_MAX - offset);
}

/* ELF does not state its size, so this is the end of the last thing that the headers describe. */
static uint64_t measure(const struct elf_file *image)
{
    size_t count = 0;
    elf_getshdrnum(image->elf, &count);
    uint64_t size = end_of(image->header.e_shoff, count * image->header.e_shentsize);
    for (guint i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        size = MAX(size, end_of(segment->p_offset, segment->p_filesz));
    }
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS)
            size = MAX(size, end_of(header.sh_offset, header.sh_size));
    return MIN(size, image->mapped_bytes);
}

static bool read_image(int fd, uint64_t start, uint64_t offset, struct embedded_image *found)
{
    scoped(elf_file) image = elf_file_open_at(fcntl(fd, F_DUPFD_CLOEXEC, 0), start, NULL);
    const GElf_Phdr *code = find_code(image, offset - start);
    if (!code || offset - start >= image->mapped_bytes)
        return false;
    uint64_t size = measure(image);
    *found = (struct embedded_image){start, start + size, start + code->p_offset,
                                     start + MIN(end_of(code->p_offset, code->p_filesz), size)};
    return true;
}

/* The nearest header may be that of another image, which this one carries as data. */
static bool search_back(struct search *search, uint64_t offset, struct embedded_image *found)
{
    uint64_t page_bytes = getpagesize();
    for (uint64_t start = offset - offset % page_bytes;
         start > 0 && search->pages_left > 0 && search->headers_left > 0; start -= page_bytes) {
        char magic[SELFMAG];
        search->pages_left--;
        if (pread(search->fd, magic, sizeof magic, (off_t)start) != sizeof magic)
            return false;
        if (memcmp(magic, ELFMAG, SELFMAG) != 0)
            continue;
        search->headers_left--;
        if (read_image(search->fd, start, offset, found))
            return true;
    }
    return false;
}

static bool is_listed(const GArray *images, uint64_t offset)
{
    for (guint i = 0; i < images->len; i++) {
        const struct embedded_image *image = &g_array_index(images, struct embedded_image, i);
        if (offset >= image->code_start && offset < image->code_end)
            return true;
    }
    return false;
}

GArray *embedded_images_find(int fd, const struct elf_file *file, const uint64_t *offsets,
                             size_t count)
{
    GArray *images = g_array_new(FALSE, FALSE, sizeof(struct embedded_image));
    struct search search = {fd, PAGES_MAX, HEADERS_MAX};
    struct embedded_image found;
    for (size_t i = 0; i < count; i++)
        if (!find_code(file, offsets[i]) && !is_listed(images, offsets[i]) &&
            search_back(&search, offsets[i], &found))
            g_array_append_val(images, found);
    return images;
}
