#include "worker/rules/debug-frame.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define CANDIDATES_MAX 16
/* The limit on the decompressed .debug_frame. It is ten times that of a large Go program. */
#define INFLATED_MAX_BYTES (64u << 20)

static bool has_debug_frame(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_frame") || elf_file_section(file, ".zdebug_frame");
}

static bool belongs_to(const struct elf_file *candidate, const struct elf_file *file, uint32_t crc)
{
    if (file->build_id[0])
        return g_str_equal(candidate->build_id, file->build_id);
    size_t size = 0;
    const uint8_t *image = (const uint8_t *)elf_rawfile(candidate->elf, &size);
    return image && crc32_z(0, image, size) == crc;
}

static struct elf_file *find_separate(const struct elf_file *file, debug_file_finder *find,
                                      void *context, enum debug_file_kind kind)
{
    GElf_Word crc = 0;
    const char *name =
        kind == DEBUG_FILE_BY_LINK ? dwelf_elf_gnu_debuglink(file->elf, &crc) : file->build_id;
    for (unsigned i = 0; name && name[0] && i < CANDIDATES_MAX; i++) {
        int fd = find(context, kind, name, i);
        if (fd < 0)
            break;
        scoped(elf_file) candidate = elf_file_open(fd, NULL);
        if (candidate && has_debug_frame(candidate) && belongs_to(candidate, file, crc))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}

struct debug_frame debug_frame_open(const struct elf_file *file, debug_file_finder *find,
                                    void *context)
{
    struct debug_frame frame = {0};
    if (!has_debug_frame(file)) {
        frame.separate = find_separate(file, find, context, DEBUG_FILE_BY_BUILD_ID);
        if (!frame.separate)
            frame.separate = find_separate(file, find, context, DEBUG_FILE_BY_LINK);
        if (!frame.separate)
            return frame;
        file = frame.separate;
    }
    if (debug_sections_heap_bytes(file, DEBUG_USE_FRAMES, false) <= INFLATED_MAX_BYTES)
        frame.sections = debug_sections_read(file, DEBUG_USE_FRAMES, false);
    if (frame.sections)
        frame.view = dwarf_view_new(frame.sections->bytes, file->header.e_machine);
    frame.cfi = frame.view ? dwarf_getcfi(frame.view->dwarf) : NULL;
    return frame;
}

void debug_frame_close(struct debug_frame *frame)
{
    frame->cfi = NULL;
    g_clear_pointer(&frame->view, dwarf_view_free);
    g_clear_pointer(&frame->sections, debug_sections_free);
    g_clear_pointer(&frame->separate, elf_file_free);
}
