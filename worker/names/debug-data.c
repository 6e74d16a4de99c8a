#include "worker/names/debug-data.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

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
    bool wants_shared;    /* the file is one of dwz's, which may have nothing but strings */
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

static char *id_to_text(const uint8_t *id, size_t size)
{
    GString *text = g_string_new("");
    for (size_t i = 0; id && size <= BUILD_ID_MAX_BYTES && i < size; i++)
        g_string_append_printf(text, "%02x", id[i]);
    return g_string_free(text, FALSE);
}

/* DWARF 5 puts a .debug_sup section in the shared file, and in each file that refers to it. */
struct supplement {
    bool is_shared_file;
    const char *path;
    const uint8_t *id;
    size_t id_size;
};

static struct supplement read_supplement(const struct elf_file *file)
{
    const Elf_Data *data = elf_getdata(elf_file_section(file, ".debug_sup"), NULL);
    struct byte_cursor bytes = {.bytes = data ? data->d_buf : NULL,
                                .size = data ? data->d_size : 0};
    byte_cursor_bytes(&bytes, 2); /* the version */
    struct supplement supplement = {.is_shared_file = byte_cursor_unsigned(&bytes, 1)};
    supplement.path = byte_cursor_string(&bytes);
    supplement.id_size = byte_cursor_varint(&bytes);
    supplement.id = byte_cursor_bytes(&bytes, supplement.id_size);
    return supplement;
}

static bool is_same_build(const struct search *search, enum debug_file_kind kind,
                          const struct elf_file *candidate)
{
    if (search->wants_shared) {
        struct supplement supplement = read_supplement(candidate);
        g_autofree char *id = id_to_text(supplement.id, supplement.id_size);
        return g_str_equal(search->build_id, supplement.is_shared_file ? id : candidate->build_id);
    }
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
        if (!candidate ||
            !(elf_file_has_dwarf(candidate) ||
              (search->wants_symbols && elf_file_has_section(candidate, ".symtab")) ||
              (search->wants_shared && elf_file_has_section(candidate, ".debug_str"))))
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

bool debug_data_is_too_large(const struct debug_data *data, const struct elf_file *file,
                             enum debug_use use)
{
    return debug_sections_heap_bytes(file, use, false) > data->inflated_max_bytes;
}

static bool open_dwarf(struct dwarf_data *dwarf, const struct elf_file *file)
{
    dwarf->sections = debug_sections_read(file, DEBUG_USE_LINES, false);
    if (!dwarf->sections)
        return false;
    /* libdw refuses a file that has only strings, unless it sees frames, which are never read. */
    struct byte_cursor *bytes = dwarf->sections->bytes;
    bytes[DEBUG_SECTION_FRAME] = bytes[DEBUG_SECTION_STR];
    dwarf->view = dwarf_view_new(bytes, file->header.e_machine);
    return dwarf->view;
}

static void close_dwarf(struct dwarf_data *dwarf)
{
    g_clear_pointer(&dwarf->view, dwarf_view_free);
    g_clear_pointer(&dwarf->sections, debug_sections_free);
}

/* .gnu_debugaltlink is the older form of .debug_sup: a path, and then a build-id. */
static struct supplement read_shared_link(const struct elf_file *file)
{
    const Elf_Data *data = elf_getdata(elf_file_section(file, ".gnu_debugaltlink"), NULL);
    if (!data || !data->d_buf)
        return read_supplement(file);
    struct byte_cursor bytes = {.bytes = data->d_buf, .size = data->d_size};
    struct supplement link = {.path = byte_cursor_string(&bytes)};
    link.id_size = bytes.size - bytes.position;
    link.id = byte_cursor_bytes(&bytes, link.id_size);
    return link;
}

static enum debug_info attach_shared(struct debug_data *data, struct search search)
{
    struct supplement link = read_shared_link(data->holder);
    if (!*link.path)
        return DEBUG_INFO_PRESENT;
    g_autofree char *id = id_to_text(link.id, link.id_size);
    if (!*id)
        return DEBUG_INFO_INLINES_UNREADABLE;

    search.build_id = id;
    search.wants_shared = true;
    data->shared_file = search_for(&search, DEBUG_FILE_BY_BUILD_ID, id)
                            ?: search_for(&search, DEBUG_FILE_BY_PATH, link.path);
    if (!data->shared_file)
        return search.saw_stale ? DEBUG_INFO_INLINES_STALE : DEBUG_INFO_INLINES_MISSING;
    if (debug_data_is_too_large(data, data->shared_file, DEBUG_USE_LINES) ||
        !open_dwarf(&data->shared, data->shared_file))
        return DEBUG_INFO_INLINES_UNREADABLE;
    dwarf_setalt(data->main.view->dwarf, data->shared.view->dwarf);
    return DEBUG_INFO_PRESENT;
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
    if (!policy.reads_dwarf || debug_data_is_too_large(data, data->holder, DEBUG_USE_LINES)) {
        data->missing = debug_data_is_too_large(data, data->holder, DEBUG_USE_LINES)
                            ? DEBUG_INFO_TOO_LARGE
                            : DEBUG_INFO_NOT_READ;
        return data;
    }
    if (open_dwarf(&data->main, data->holder))
        data->present = attach_shared(data, search);
    else
        data->missing = DEBUG_INFO_UNREADABLE;
    return data;
}

void debug_data_free(struct debug_data *data)
{
    close_dwarf(&data->main);
    close_dwarf(&data->shared);
    elf_end(data->mini);
    g_clear_pointer(&data->mini_image, g_byte_array_unref);
    g_clear_pointer(&data->shared_file, elf_file_free);
    g_clear_pointer(&data->separate, elf_file_free);
    g_free(data);
}
