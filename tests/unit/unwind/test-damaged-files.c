/* Checks that, for any damaged file, the rule reader's reply is well formed and covers every
 * requested offset. */
#include <sys/mman.h>

#include "daemon/modules/rule-table.h"
#include "worker/rules/rule-reader.h"

#define ROUNDS 60
#define OFFSETS 200

static int find_nothing(G_GNUC_UNUSED void *context, G_GNUC_UNUSED enum debug_file_kind kind,
                        G_GNUC_UNUSED const char *name, G_GNUC_UNUSED unsigned index)
{
    return -1;
}

static struct elf_file *open_bytes(const char *bytes, size_t size)
{
    int fd = memfd_create("subject", MFD_CLOEXEC);
    g_assert_cmpint(write(fd, bytes, size), ==, size);
    return elf_file_open(fd, NULL);
}

static GElf_Shdr section_named(const char *bytes, size_t size, const char *name)
{
    scoped(elf_file) file = open_bytes(bytes, size);
    GElf_Shdr section;
    g_assert_nonnull(gelf_getshdr(elf_file_section(file, name), &section));
    return section;
}

static void check_covered(struct elf_file *file, GElf_Shdr text, GRand *random)
{
    uint64_t offsets[OFFSETS] = {0, UINT64_C(1) << 60};
    for (size_t i = 2; i < OFFSETS; i++)
        offsets[i] = text.sh_offset + g_rand_int(random) % text.sh_size;
    scoped(rule_reader) reader = rule_reader_new(file, find_nothing, NULL);
    scoped(rule_table) table = rule_table_new();
    g_assert_true(rule_table_add(table, rule_reader_read(reader, offsets, OFFSETS)));
    for (size_t i = 0; i < OFFSETS; i++)
        g_assert_nonnull(rule_table_find(table, offsets[i]));
}

static void test_damage(const void *section_name)
{
    const char *name = g_str_equal(section_name, ".text") ? "bare.so" : "eh-frame.so";
    g_autofree char *sound = NULL;
    size_t size;
    g_assert_true(
        g_file_get_contents(g_test_get_filename(G_TEST_BUILT, name, NULL), &sound, &size, NULL));
    GElf_Shdr text = section_named(sound, size, ".text");
    GElf_Shdr section = section_named(sound, size, section_name);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *bytes = g_memdup2(sound, size);
        for (int i = 0; i <= round / 4; i++)
            bytes[section.sh_offset + g_rand_int(random) % section.sh_size] =
                (char)g_rand_int(random);
        scoped(elf_file) file = open_bytes(bytes, round % 4 ? size : section.sh_offset + round);
        if (file)
            check_covered(file, text, random);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/damaged/code", ".text", test_damage);
    g_test_add_data_func("/damaged/eh-frame", ".eh_frame", test_damage);
    g_test_add_data_func("/damaged/eh-frame-hdr", ".eh_frame_hdr", test_damage);
    return g_test_run();
}
