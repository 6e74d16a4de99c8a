#include "worker/elf/debug-sections.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define PREFIX ".debug_"
#define OLD_PREFIX ".zdebug_"
/* A .zdebug section starts with "ZLIB" and its decompressed size, in big-endian order. */
#define OLD_MAGIC "ZLIB"
#define SPLIT_SUFFIX ".dwo"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static const struct {
    const char *name;
    enum debug_use use;
    bool is_split; /* the section is also read with SPLIT_SUFFIX */
} known_sections[DEBUG_SECTION_COUNT] = {
    [DEBUG_SECTION_INFO] = {".debug_info", DEBUG_USE_LINES, true},
    [DEBUG_SECTION_TYPES] = {".debug_types", DEBUG_USE_LINES, false},
    [DEBUG_SECTION_ABBREV] = {".debug_abbrev", DEBUG_USE_LINES, true},
    [DEBUG_SECTION_LINE] = {".debug_line", DEBUG_USE_LINES, false},
    [DEBUG_SECTION_LINE_STR] = {".debug_line_str", DEBUG_USE_LINES, false},
    [DEBUG_SECTION_STR] = {".debug_str", DEBUG_USE_LINES, true},
    [DEBUG_SECTION_STR_OFFSETS] = {".debug_str_offsets", DEBUG_USE_LINES, true},
    [DEBUG_SECTION_ADDR] = {".debug_addr", DEBUG_USE_LINES, false},
    [DEBUG_SECTION_RANGES] = {".debug_ranges", DEBUG_USE_LINES, false},
    [DEBUG_SECTION_RNGLISTS] = {".debug_rnglists", DEBUG_USE_LINES, true},
    [DEBUG_SECTION_FRAME] = {".debug_frame", DEBUG_USE_FRAMES, false},
    [DEBUG_SECTION_CU_INDEX] = {".debug_cu_index", DEBUG_USE_SPLIT, false},
};

/* A section as it is in the file. */
struct stored_section {
    struct byte_cursor bytes; /* after the header of the compression */
    bool is_compressed;
    uint32_t method; /* ELFCOMPRESS_* */
    uint64_t size;   /* once decompressed */
};

const char *debug_section_name(enum debug_section section)
{
    return known_sections[section].name;
}

static enum debug_use classify(const char *name, enum debug_section *section)
{
    if (!name || !(g_str_has_prefix(name, PREFIX) || g_str_has_prefix(name, OLD_PREFIX)))
        return DEBUG_USE_NONE;
    name = strchr(name, '_') + 1;
    for (*section = 0; *section < DEBUG_SECTION_COUNT; ++*section) {
        const char *known = known_sections[*section].name + strlen(PREFIX);
        if (g_str_equal(name, known))
            return known_sections[*section].use;
        if (known_sections[*section].is_split && g_str_has_prefix(name, known) &&
            g_str_equal(name + strlen(known), SPLIT_SUFFIX))
            return DEBUG_USE_SPLIT;
    }
    return DEBUG_USE_NONE;
}

enum debug_use debug_section_use(const char *name)
{
    enum debug_section section;
    return classify(name, &section);
}

static struct stored_section describe(const struct elf_file *file, Elf_Scn *section,
                                      const GElf_Shdr *header, const char *name)
{
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return (struct stored_section){0};
    struct stored_section stored = {.bytes = {.bytes = data->d_buf, .size = data->d_size},
                                    .size = data->d_size};
    if (header->sh_flags & SHF_COMPRESSED) {
        GElf_Chdr compression = {0};
        gelf_getchdr(section, &compression);
        byte_cursor_bytes(&stored.bytes, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
        return (struct stored_section){stored.bytes, true, compression.ch_type,
                                       compression.ch_size};
    }
    if (g_str_has_prefix(name, OLD_PREFIX) && data->d_size >= strlen(OLD_MAGIC) &&
        memcmp(data->d_buf, OLD_MAGIC, strlen(OLD_MAGIC)) == 0) {
        byte_cursor_bytes(&stored.bytes, strlen(OLD_MAGIC));
        uint64_t size = BYTE_CURSOR_READ(&stored.bytes, uint64_t);
        return (struct stored_section){stored.bytes, true, ELFCOMPRESS_ZLIB, GUINT64_FROM_BE(size)};
    }
    return stored;
}

/* The last of several sections with one name wins: in a .dwo file, GCC gives each type unit a
 * section of its own, and the compilation unit follows them. */
static void list_sections(const struct elf_file *file, enum debug_use use,
                          struct stored_section stored[DEBUG_SECTION_COUNT])
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = elf_file_section_name(file, section);
        enum debug_section index = 0;
        GElf_Shdr header;
        if (classify(name, &index) == use && gelf_getshdr(section, &header) &&
            header.sh_type != SHT_NOBITS && !(header.sh_flags & SHF_GROUP))
            stored[index] = describe(file, section, &header, name);
    }
}

uint64_t debug_sections_heap_bytes(const struct elf_file *file, enum debug_use use, bool copies)
{
    struct stored_section stored[DEBUG_SECTION_COUNT] = {0};
    list_sections(file, use, stored);
    uint64_t total = 0;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        if ((copies || stored[i].is_compressed) &&
            __builtin_add_overflow(total, stored[i].size, &total))
            return UINT64_MAX;
    return total;
}

/* Fills `stored->size` bytes of `buffer`. */
static bool unpack(const struct stored_section *stored, void *buffer)
{
    const uint8_t *bytes = stored->bytes.bytes + stored->bytes.position;
    size_t size = stored->bytes.size - stored->bytes.position;
    if (!stored->is_compressed) {
        memcpy(buffer, bytes, size);
        return true;
    }
    if (stored->method == ELFCOMPRESS_ZSTD) {
        size_t result = ZSTD_decompress(buffer, stored->size, bytes, size);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            abort();
        return result == stored->size;
    }
    if (stored->method != ELFCOMPRESS_ZLIB)
        return false;
    uLongf unpacked = stored->size;
    int status = uncompress(buffer, &unpacked, bytes, size);
    if (status == Z_MEM_ERROR)
        abort();
    return status == Z_OK && unpacked == stored->size;
}

struct debug_sections *debug_sections_read(const struct elf_file *file, enum debug_use use,
                                           bool copies)
{
    struct stored_section stored[DEBUG_SECTION_COUNT] = {0};
    list_sections(file, use, stored);
    scoped(debug_sections) sections = g_new0(struct debug_sections, 1);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        sections->bytes[i] = stored[i].bytes;
        if (!stored[i].is_compressed && !(copies && stored[i].size))
            continue;
        if (stored[i].bytes.failed || stored[i].size >= SIZE_MAX)
            return NULL;
        /* The extra byte ends a string that a damaged section leaves open. */
        uint8_t *buffer = sections->buffers[i] = g_malloc(stored[i].size + 1);
        buffer[stored[i].size] = 0;
        if (!unpack(&stored[i], buffer))
            return NULL;
        sections->bytes[i] = (struct byte_cursor){.bytes = buffer, .size = stored[i].size};
    }
    return g_steal_pointer(&sections);
}

void debug_sections_free(struct debug_sections *sections)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        g_free(sections->buffers[i]);
    g_free(sections);
}
