/* A copy of a file's parts gives the same answers as the whole file. */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/modules/files/content.h"
#include "worker/elf/part-ranges.h"
#include "worker/names/name-reader.h"
#include "worker/rules/rule-reader.h"

#define OFFSET_COUNT 2000

static int find_nothing(void *, enum debug_file_kind, const char *, unsigned)
{
    return -1;
}

static struct elf_file *copy_of(const struct elf_file *file, enum file_part part)
{
    g_autoptr(GArray) listed = part_ranges_list(file);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct byte_range));
    for (guint i = 0; i < listed->len; i++) {
        const struct part_range *each = &g_array_index(listed, struct part_range, i);
        struct byte_range range = {each->offset, each->offset + each->size};
        if (each->part <= part)
            g_array_append_val(ranges, range);
    }
    struct stat status;
    g_assert_no_errno(fstat(file->fd, &status));
    g_assert_cmpuint(content_normalize_ranges(ranges, status.st_size), <, status.st_size);
    return elf_file_open(content_copy(file->fd, status.st_size, ranges, ""), NULL);
}

static char *describe_names(struct elf_file *file, bool reads_dwarf, const uint64_t *offsets)
{
    scoped(name_reader) reader =
        name_reader_new(file, (struct dwarf_policy){reads_dwarf, 96u << 20}, find_nothing, NULL);
    GString *text = g_string_new(file->build_id);
    for (size_t i = 0; i < OFFSET_COUNT; i++) {
        size_t count;
        const struct read_frame *frames = name_reader_read(reader, offsets[i], &count);
        for (const struct read_frame *frame = frames; frame < frames + count; frame++)
            g_string_append_printf(text, "\n%s+%u %s:%u", frame->name ?: "", frame->size,
                                   frame->file ?: "", frame->line);
    }
    return g_string_free(text, FALSE);
}

static GBytes *describe_rules(struct elf_file *file, const uint64_t *offsets)
{
    scoped(rule_reader) reader = rule_reader_new(file, find_nothing, NULL);
    const Profd__Rules *rules = rule_reader_read(reader, offsets, OFFSET_COUNT);
    uint8_t *bytes = g_malloc(profd__rules__get_packed_size(rules));
    return g_bytes_new_take(bytes, profd__rules__pack(rules, bytes));
}

static void choose_offsets(const struct elf_file *file, uint64_t *offsets)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        for (size_t n = 0; segment->p_flags & PF_X && n < OFFSET_COUNT; n++)
            offsets[n] = segment->p_offset + segment->p_filesz * n / OFFSET_COUNT;
    }
}

static void test_same_answers(const void *path)
{
    scoped(elf_file) file = elf_file_open(open(path, O_RDONLY | O_CLOEXEC), NULL);
    scoped(elf_file) symbols = copy_of(file, PART_SYMBOLS);
    scoped(elf_file) code = copy_of(file, PART_CODE);
    scoped(elf_file) debug = copy_of(file, PART_DEBUG);
    uint64_t offsets[OFFSET_COUNT] = {0};
    choose_offsets(file, offsets);

    g_autoptr(GBytes) rules = describe_rules(file, offsets);
    g_autoptr(GBytes) copied_rules = describe_rules(code, offsets);
    g_assert_true(g_bytes_equal(rules, copied_rules));
    /* Only the resolver's code shows that a variant of memcpy in libc is memcpy. */
    struct elf_file *for_names = strstr(path, "libc.so") ? code : symbols;
    for (int reads_dwarf = 0; reads_dwarf <= 1; reads_dwarf++) {
        g_autofree char *names = describe_names(file, reads_dwarf, offsets);
        g_autofree char *copied =
            describe_names(reads_dwarf ? debug : for_names, reads_dwarf, offsets);
        g_assert_cmpstr(copied, ==, names);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    Dl_info libc;
    g_assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    g_test_add_data_func("/part-copies/with-dwarf", "/proc/self/exe", test_same_answers);
    g_test_add_data_func("/part-copies/stripped", libc.dli_fname, test_same_answers);
    return g_test_run();
}
