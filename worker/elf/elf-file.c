#include "worker/elf/elf-file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/error.h"
#include "worker/elf/frame-index.h"

/* Linkers write about a dozen program headers. */
#define PROGRAM_HEADERS_MAX 1024
/* Real build-ids have 8 to 32 bytes. */
#define BUILD_ID_MAX_BYTES 64
#define TABLE_MAX_BYTES (256u << 20)

static char *read_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *text = g_string_new("");
    for (ssize_t i = 0; size <= BUILD_ID_MAX_BYTES && i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, FALSE);
}

static bool read_program_header(const struct elf_file *file, int index, GElf_Phdr *header)
{
    return index < PROGRAM_HEADERS_MAX && gelf_getphdr(file->elf, index, header);
}

static bool lacks_code(const struct elf_file *file)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_file_section(file, ".text"), &header) && header.sh_type == SHT_NOBITS;
}

static bool is_cut_short(const struct elf_file *file)
{
    size_t size = 0;
    elf_rawfile(file->elf, &size);
    return file->header.e_shoff > size ||
           (uint64_t)file->header.e_shnum * file->header.e_shentsize > size - file->header.e_shoff;
}

static Elf *map_embedded_image(struct elf_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0 || (uint64_t)status.st_size <= file->start)
        return NULL;
    size_t size = status.st_size - file->start;
    char *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, (off_t)file->start);
    if (mapping == MAP_FAILED)
        return NULL;
    file->mapping = mapping;
    file->mapped_bytes = size;
    return elf_memory(mapping, size);
}

/* Returns the offset of the first page of the section headers. */
static size_t section_headers_page(const struct elf_file *file)
{
    size_t offset = MIN(file->header.e_shoff, file->mapped_bytes);
    return offset - offset % getpagesize();
}

/* In an image from elf_memory(), libelf changes the section headers in place. The rest stays
 * read-only, because writable pages count towards the limit on the worker's heap. */
static bool allow_changes(const struct elf_file *file)
{
    size_t count = 0;
    if (elf_getshdrnum(file->elf, &count) != 0 || count == 0)
        return true;
    size_t start = section_headers_page(file);
    size_t size = getpagesize() + count * sizeof(Elf64_Shdr);
    return mprotect(file->mapping + start, MIN(size, file->mapped_bytes - start),
                    PROT_READ | PROT_WRITE) == 0;
}

struct elf_file *elf_file_open(int fd, GError **error)
{
    return elf_file_open_at(fd, 0, error);
}

struct elf_file *elf_file_open_at(int fd, uint64_t start, GError **error)
{
    scoped(elf_file) file = g_new0(struct elf_file, 1);
    file->fd = fd;
    file->start = start;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));

    /* The file is mapped, so that only the pages that are needed are read. If the file shrinks, the
     * worker dies of SIGBUS, which the daemon treats like any other crash. */
    elf_version(EV_CURRENT);
    file->elf = start ? map_embedded_image(file) : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!file->elf)
        return error_set(error, ERROR_DAMAGED, "cannot read the ELF file: %s", elf_errmsg(-1));
    if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
        return error_set(error, ERROR_DAMAGED, "not an ELF file");
    if (start && !allow_changes(file))
        return error_from_errno(error, "cannot map the section headers");

    file->is_debug_file = lacks_code(file);
    file->is_cut_short = is_cut_short(file);
    GElf_Phdr header;
    for (int i = 0; read_program_header(file, i, &header); i++) {
        if (file->is_debug_file)
            header.p_filesz = 0;
        if (header.p_type == PT_LOAD)
            g_array_append_val(file->segments, header);
    }
    file->build_id = read_build_id(file->elf);
    return g_steal_pointer(&file);
}

void elf_file_free(struct elf_file *file)
{
    g_clear_pointer(&file->frames, frame_index_free);
    g_array_unref(file->segments);
    g_free(file->build_id);
    elf_end(file->elf);
    if (file->mapping)
        munmap(file->mapping, file->mapped_bytes);
    fd_close(&file->fd);
    g_free(file);
}

void elf_file_release_pages(const struct elf_file *file)
{
    size_t size;
    char *bytes = elf_rawfile(file->elf, &size);
    /* Releasing an embedded image's section headers would undo the changes to them. */
    if (bytes)
        madvise(bytes, file->mapping && file->header.e_shoff ? section_headers_page(file) : size,
                MADV_DONTNEED);
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static const GElf_Phdr *segment_at(const struct elf_file *file, uint64_t address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at(file, address);
    return segment &&
           !__builtin_add_overflow(address - segment->p_vaddr, segment->p_offset, offset);
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *size)
{
    *size = 0;
    size_t file_size = 0;
    const uint8_t *image = (const uint8_t *)elf_rawfile(file->elf, &file_size);
    uint64_t offset;
    if (!image || !elf_file_offset(file, address, &offset) || offset >= file_size)
        return NULL;

    const GElf_Phdr *segment = segment_at(file, address);
    *size = MIN(file_size - offset, segment->p_filesz - (address - segment->p_vaddr));
    return image + offset;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    size_t available;
    const uint8_t *source = elf_file_bytes(file, address, &available);
    if (!source || size > available)
        return false;
    memcpy(bytes, source, size);
    return true;
}

static bool find_program_header(const struct elf_file *file, uint32_t type, GElf_Phdr *header)
{
    for (int i = 0; read_program_header(file, i, header); i++)
        if (header->p_type == type)
            return true;
    return false;
}

const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(file->elf, &names) != 0 || !gelf_getshdr(section, &header))
        return NULL;
    return elf_strptr(file->elf, names, header.sh_name);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (g_strcmp0(elf_file_section_name(file, section), name) == 0)
            return section;
    return NULL;
}

Elf_Data *elf_file_table(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && header.sh_size <= TABLE_MAX_BYTES
               ? elf_getdata(section, NULL)
               : NULL;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_file_section(file, name), &header) && header.sh_type != SHT_NOBITS;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".zdebug_info");
}

/* Returns up to `size` bytes at `address`, and stops at the end of the segment. */
static struct frame_section loaded_bytes(const struct elf_file *file, uint64_t address,
                                         uint64_t size)
{
    struct frame_section section = {.address = address};
    section.bytes = elf_file_bytes(file, address, &section.size);
    section.size = MIN(section.size, size);
    return section;
}

static struct frame_index *index_frames(const struct elf_file *file)
{
    struct frame_section table = {0};
    GElf_Phdr segment;
    if (find_program_header(file, PT_GNU_EH_FRAME, &segment))
        table = loaded_bytes(file, segment.p_vaddr, segment.p_filesz);

    struct frame_section frames = {0};
    GElf_Shdr section;
    uint64_t address;
    if (gelf_getshdr(elf_file_section(file, ".eh_frame"), &section))
        frames = loaded_bytes(file, section.sh_addr, section.sh_size);
    else if (frame_table_target(file->header.e_ident, table, &address))
        frames = loaded_bytes(file, address, UINT64_MAX);
    return frame_index_new(file->header.e_ident, table, frames);
}

static const struct frame_index *frames_of(struct elf_file *file)
{
    if (!file->frames)
        file->frames = index_frames(file);
    return file->frames;
}

bool elf_file_function_bounds(struct elf_file *file, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    return frame_index_find(frames_of(file), address, start, end);
}

uint64_t elf_file_function_spacing(struct elf_file *file, uint64_t address)
{
    return frame_index_spacing(frames_of(file), address);
}
