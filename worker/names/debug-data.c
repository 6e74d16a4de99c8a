#include "worker/names/debug-data.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "worker/elf/debug-sections.h"

#define CANDIDATES_MAX 32
#define BUILD_ID_MAX_BYTES 64
#define READ_BLOCK_BYTES 65536
/* A web browser's MiniDebugInfo decompresses to some tens of megabytes. */
#define MINI_DEBUG_MAX_BYTES (60u << 20)
/* Decompressing the output of xz -9 needs this much. */
#define DECODER_MAX_BYTES (66u << 20)

struct search {
    debug_file_finder *find;
    void *context;
    const char *build_id; /* "" when there is none to compare */
    uint32_t crc;         /* for DEBUG_FILE_BY_LINK */
    bool wants_symbols;   /* accept a file that has .symtab but no DWARF */
    bool saw_stale;
};

/* The file is read and not mapped, so that its pages do not add to the worker's resident memory. */
static bool has_crc(int fd, uint32_t expected)
{
    g_autofree uint8_t *block = g_malloc(READ_BLOCK_BYTES);
    uint32_t crc = 0;
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, block, READ_BLOCK_BYTES, offset)) > 0; offset += size)
        crc = lzma_crc32(block, size, crc);
    return size == 0 && crc == expected;
}

static bool is_same_build(const struct search *search, enum debug_file_kind kind,
                          const struct elf_file *candidate)
{
    if (*search->build_id && *candidate->build_id)
        return strcmp(search->build_id, candidate->build_id) == 0;
    return kind == DEBUG_FILE_BY_LINK && has_crc(candidate->fd, search->crc);
}

static struct elf_file *search_for(struct search *search, enum debug_file_kind kind,
                                   const char *name)
{
    for (unsigned index = 0; name && *name && index < CANDIDATES_MAX; index++) {
        int fd = search->find(search->context, kind, name, index);
        if (fd < 0)
            break;
        /* A debug link often has the same name as the stripped file, so the stripped file may be a
         * candidate itself. */
        scoped(elf_file) candidate = elf_file_open(fd, NULL);
        if (!candidate || !(elf_file_has_dwarf(candidate) ||
                            (search->wants_symbols && elf_file_has_section(candidate, ".symtab"))))
            continue;
        if (is_same_build(search, kind, candidate))
            return g_steal_pointer(&candidate);
        search->saw_stale = true;
    }
    return NULL;
}

static void find_separate(struct debug_data *data, const struct elf_file *file,
                          struct search search)
{
    search.build_id = file->build_id;
    search.wants_symbols = !elf_file_has_section(file, ".symtab");
    data->separate = search_for(&search, DEBUG_FILE_BY_BUILD_ID, file->build_id);
    if (!data->separate) {
        const char *link = dwelf_elf_gnu_debuglink(file->elf, &search.crc);
        data->separate = search_for(&search, DEBUG_FILE_BY_LINK, link);
    }
    if (!data->separate && search.saw_stale)
        data->missing = DEBUG_INFO_STALE;
}

static bool is_too_large(const struct debug_data *data, const struct elf_file *file)
{
    return debug_sections_inflated_bytes(file, DEBUG_USE_LINES) > data->inflated_max_bytes;
}

static Dwarf *open_dwarf(const struct elf_file *file)
{
    static const char *const needed[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                         ".debug_str"};
    Dwarf *dwarf = debug_sections_open(file, DEBUG_USE_LINES);

    /* libdw reports no error for a section that it cannot decompress, and leaves it compressed. */
    GElf_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (gelf_getshdr(elf_file_section(file, needed[i]), &header) &&
            (header.sh_flags & SHF_COMPRESSED))
            g_clear_pointer(&dwarf, dwarf_end);
    return dwarf;
}

static void attach_shared(struct debug_data *data, struct search search)
{
    const char *path;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(data->dwarf, &path, &id);
    if (size <= 0 || size > BUILD_ID_MAX_BYTES)
        return;
    g_autoptr(GString) build_id = g_string_new("");
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(build_id, "%02x", ((const uint8_t *)id)[i]);

    search.build_id = build_id->str;
    data->shared = search_for(&search, DEBUG_FILE_BY_BUILD_ID, build_id->str);
    if (!data->shared)
        data->shared = search_for(&search, DEBUG_FILE_BY_PATH, path);
    if (data->shared && !is_too_large(data, data->shared))
        data->shared_dwarf = open_dwarf(data->shared);
    if (data->shared_dwarf)
        dwarf_setalt(data->dwarf, data->shared_dwarf);
}

static GByteArray *unpack_xz(const Elf_Data *packed)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, DECODER_MAX_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;

    g_autoptr(GByteArray) image = g_byte_array_new();
    while (status == LZMA_OK && image->len < MINI_DEBUG_MAX_BYTES) {
        g_byte_array_set_size(image, stream.total_out + READ_BLOCK_BYTES);
        stream.next_out = image->data + stream.total_out;
        stream.avail_out = READ_BLOCK_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status == LZMA_MEM_ERROR)
        abort();
    g_byte_array_set_size(image, stream.total_out);
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? g_steal_pointer(&image) : NULL;
}

static void open_mini(struct debug_data *data, const struct elf_file *file)
{
    const Elf_Data *packed = elf_getdata(elf_file_section(file, ".gnu_debugdata"), NULL);
    if (packed && packed->d_buf)
        data->mini_image = unpack_xz(packed);
    if (data->mini_image)
        data->mini = elf_memory((char *)data->mini_image->data, data->mini_image->len);
}

struct debug_data *debug_data_open(const struct elf_file *file, struct dwarf_policy policy,
                                   debug_file_finder *find, void *context)
{
    struct debug_data *data = g_new0(struct debug_data, 1);
    data->inflated_max_bytes = policy.inflated_max_bytes;
    struct search search = {.find = find, .context = context};
    if (!elf_file_has_dwarf(file))
        find_separate(data, file, search);
    if (!data->separate || !elf_file_has_section(data->separate, ".symtab"))
        open_mini(data, file);

    data->holder = data->separate ? data->separate : file;
    if (!elf_file_has_dwarf(data->holder))
        return data;
    if (!policy.reads_dwarf || is_too_large(data, data->holder)) {
        data->missing =
            is_too_large(data, data->holder) ? DEBUG_INFO_TOO_LARGE : DEBUG_INFO_NOT_READ;
        return data;
    }
    data->dwarf = open_dwarf(data->holder);
    if (data->dwarf)
        attach_shared(data, search);
    else
        data->missing = DEBUG_INFO_UNREADABLE;
    return data;
}

void debug_data_free(struct debug_data *data)
{
    dwarf_end(data->dwarf);
    dwarf_end(data->shared_dwarf);
    elf_end(data->mini);
    g_clear_pointer(&data->mini_image, g_byte_array_unref);
    g_clear_pointer(&data->shared, elf_file_free);
    g_clear_pointer(&data->separate, elf_file_free);
    g_free(data);
}
