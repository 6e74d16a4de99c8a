/* `replay-TARGET FOLDER` runs a fuzz target on its seeds, and on the inputs that are kept in
 * FOLDER. It needs neither clang nor libFuzzer, so it is a unit test of every build. */
#include <stdio.h>

#include "tests/fuzz/support/driver.h"
#include "tests/fuzz/support/target.h"

/* The target gets a copy of the exact size, so that ASan sees a read past the end. */
static void replay(const void *bytes, size_t size)
{
    g_autofree uint8_t *copy = size ? g_memdup2(bytes, size) : g_malloc(1);
    LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 2);
    LLVMFuzzerInitialize(&argc, &argv);

    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    target.seed(seeds);
    g_assert_cmpuint(seeds->len, >, 0);
    for (guint i = 0; i < seeds->len; i++) {
        const GByteArray *seed = seeds->pdata[i];
        fprintf(stderr, "seed %u\n", i);
        replay(seed->data, seed->len);
    }

    /* The folder is absent if fuzzing has never found a fault in this target. */
    g_autoptr(GDir) folder = g_dir_open(argv[1], 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(argv[1], name, NULL);
        fprintf(stderr, "%s\n", path);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
        g_assert_nonnull(file);
        replay(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    }
    return 0;
}
