#include "tests/fuzz/support/target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void input_take(struct input *input, void *value, size_t size)
{
    size_t there = MIN(size, input->size);
    memset(value, 0, size);
    memcpy(value, input->bytes, there);
    input->bytes += there;
    input->size -= there;
}

char *input_text(struct input input)
{
    return g_strndup((const char *)input.bytes, input.size);
}

GByteArray *seed_add(GPtrArray *seeds, const void *bytes, size_t size)
{
    GByteArray *seed = g_byte_array_append(g_byte_array_new(), bytes, size);
    g_ptr_array_add(seeds, seed);
    return seed;
}

void seed_add_text(GPtrArray *seeds, uint8_t kind, const char *text)
{
    g_byte_array_append(seed_add(seeds, &kind, 1), (const uint8_t *)text, strlen(text));
}

int memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    g_assert_cmpint(fd, >=, 0);
    g_assert_cmpint(pwrite(fd, bytes, size, 0), ==, size);
    return fd;
}

static void remove_scratch_folder(void)
{
    rmdir(scratch_folder());
}

const char *scratch_folder(void)
{
    static char *path;
    if (!path) {
        path = g_dir_make_tmp("profd-fuzz-XXXXXX", NULL);
        g_assert_nonnull(path);
        atexit(remove_scratch_folder);
    }
    return path;
}
