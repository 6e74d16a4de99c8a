/* Fuzzes the workers' parsing of an ELF file: frame tables, CFI, instructions, symbols, PLTs, DWARF
 * and Go's tables. Every offset must get a rule that the daemon accepts, and a name within the
 * limits. */
#include <string.h>

#include "daemon/modules/rule-table.h"
#include "tests/fuzz/support/target.h"
#include "worker/elf/embedded-images.h"
#include "worker/elf/part-ranges.h"
#include "worker/names/name-reader.h"
#include "worker/rules/rule-reader.h"

#define OFFSET_COUNT 24

static struct {
    int fd;
    char *bytes;
    size_t size;
} image;

Elf *__real_elf_begin(int fd, Elf_Cmd command, Elf *parent);
Elf *__wrap_elf_begin(int fd, Elf_Cmd command, Elf *parent);

/* Reads the file from the heap, because ASan guards the end of a heap block but not the end of a
 * mapping. */
Elf *__wrap_elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
    return fd == image.fd ? elf_memory(image.bytes, image.size)
                          : __real_elf_begin(fd, command, parent);
}

/* Returns the input file itself for every debug file that it refers to. */
static int find_itself(void *, enum debug_file_kind, const char *name, unsigned index)
{
    g_assert_cmpuint(strlen(name), <=, 2 * image.size);
    return index ? -1 : memory_file(image.bytes, image.size);
}

/* Spreads most offsets over .text. A padding byte of the ELF header shifts them, so the fuzzer can
 * vary them. */
static void choose_offsets(const struct elf_file *file, uint64_t *offsets)
{
    GElf_Shdr text = {.sh_size = image.size};
    GElf_Shdr plt = {0};
    gelf_getshdr(elf_file_section(file, ".text"), &text);
    gelf_getshdr(elf_file_section(file, ".plt"), &plt);
    uint8_t shift = file->header.e_ident[EI_NIDENT - 1];
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        offsets[i] = text.sh_offset + text.sh_size * i / OFFSET_COUNT + shift;
    for (size_t i = 1; i <= 2; i++)
        offsets[i] = plt.sh_offset + plt.sh_size * i / 3 + shift;
    /* No real file has an offset above INT64_MAX. */
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        offsets[i] &= INT64_MAX;
}

static void check_rules(struct elf_file *file, const uint64_t *offsets)
{
    scoped(rule_reader) reader = rule_reader_new(file, find_itself, NULL);
    scoped(rule_table) table = rule_table_new();
    g_assert_true(rule_table_add(table, rule_reader_read(reader, offsets, OFFSET_COUNT)));
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        g_assert_nonnull(rule_table_find(table, offsets[i]));
}

static void check_string(const char *text)
{
    g_assert_true(!text || strlen(text) <= STRING_MAX_BYTES);
}

static void check_names(struct elf_file *file, const uint64_t *offsets)
{
    scoped(name_reader) reader =
        name_reader_new(file, (struct dwarf_policy){true, 96u << 20}, find_itself, NULL);
    for (size_t i = 0; i < OFFSET_COUNT; i++) {
        size_t count = 0;
        const struct read_frame *frames = name_reader_read(reader, offsets[i], &count);
        g_assert_true(count >= 1 && count <= INLINE_MAX_DEPTH);
        for (size_t depth = 0; depth < count; depth++) {
            check_string(frames[depth].name);
            check_string(frames[depth].file);
            check_string(frames[depth].signature);
            check_string(frames[depth].function_file);
            g_assert_cmpuint(frames[depth].debug_info, <, DEBUG_INFO_COUNT);
        }
    }
}

/* Reads the input again as the second page of an archive. */
static void check_embedded(const uint64_t *offsets)
{
    size_t start = getpagesize();
    g_autofree char *bytes = g_malloc0(start + image.size);
    memcpy(bytes + start, image.bytes, image.size);
    scoped_fd int fd = memory_file(bytes, start + image.size);
    uint64_t shifted[OFFSET_COUNT];
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        shifted[i] = start + offsets[i];
    g_autoptr(GArray) images = embedded_images_find(fd, NULL, shifted, OFFSET_COUNT);
    for (guint i = 0; i < images->len; i++) {
        const struct embedded_image *found = &g_array_index(images, struct embedded_image, i);
        g_assert_true(start <= found->start && found->start <= found->code_start &&
                      found->code_start < found->code_end && found->code_end <= found->end &&
                      found->end <= start + image.size);
    }
    scoped(elf_file) file = elf_file_open_at(g_steal_fd(&fd), start, NULL);
    if (file && images->len > 0)
        check_names(file, offsets);
}

static void run(struct input input)
{
    g_autofree char *bytes = g_memdup2(input.bytes, input.size);
    image.fd = memory_file(input.bytes, input.size);
    image.bytes = bytes;
    image.size = input.size;
    scoped(elf_file) file = elf_file_open(image.fd, NULL);
    if (!file)
        return;
    g_autoptr(GArray) ranges = part_ranges_list(file);
    g_assert_cmpuint(ranges->len, <=, PART_RANGES_MAX);
    uint64_t offsets[OFFSET_COUNT];
    choose_offsets(file, offsets);
    check_rules(file, offsets);
    check_names(file, offsets);
    check_embedded(offsets);
}

static void seed(GPtrArray *seeds)
{
    g_auto(GStrv) paths = g_strsplit(SEED_FILES, ":", -1);
    for (char **path = paths; *path; path++) {
        g_autofree char *bytes = NULL;
        size_t size = 0;
        g_assert_true(g_file_get_contents(*path, &bytes, &size, NULL));
        seed_add(seeds, bytes, size);
    }
}

const struct target target = {.run = run, .seed = seed, .has_offsets = true};
