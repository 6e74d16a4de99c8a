/* A profile of the first release has offsets alone. Its addresses are derived, or not at all. */
#include "client/names/address-map.h"

#define SHIFT UINT64_C(0x400000)

struct sampled {
    const char *name;
    uint64_t function_address;
    uint32_t function_size;
    uint64_t address;
};

/* Returns address minus offset, or -1 if nothing is mapped. */
static int64_t derive(const struct sampled *samples, size_t count, size_t segment_count,
                      uint64_t shift)
{
    scoped(dictionary) dictionary = dictionary_new();
    uint32_t module =
        dictionary_add_module(dictionary, &(struct module_entry){.kind = MODULE_FILE});
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (const struct sampled *at = samples; at < samples + count; at++) {
        struct function_entry function = {.address = at->function_address,
                                          .module = module,
                                          .name = dictionary_add_string(dictionary, at->name),
                                          .size = at->function_size};
        uint32_t location = dictionary_add_location(dictionary, module, at->address - shift);
        struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
        dictionary_name_location(dictionary, location, &frame, 1);
        g_array_append_val(locations, location);
    }
    /* A debug file's own offsets are no evidence. */
    Profd__WorkerSegment segment = {.offset = 0x1000, .address = 0x9000};
    Profd__WorkerReply file = PROFD__WORKER_REPLY__INIT;
    file.segments = (Profd__WorkerSegment *[]){&segment, &segment};
    file.n_segments = segment_count;
    struct address_map map = address_map_derive(dictionary, module, locations, &file, false);
    uint64_t address;
    return address_map_find(&map, 0x1000, &address) ? (int64_t)(address - 0x1000) : -1;
}

#define DERIVE(...)                         \
    derive((struct sampled[]){__VA_ARGS__}, \
           sizeof((struct sampled[]){__VA_ARGS__}) / sizeof(struct sampled), 1, SHIFT)

static void test_evidence(void)
{
    g_assert_cmpint(DERIVE({NULL, 0x401100, 0x80, 0x401120}), ==, SHIFT);
    g_assert_cmpint(DERIVE({"a", 0x401100, 0x80, 0x401120}, {"b", 0x402100, 0x80, 0x402100}), ==,
                    SHIFT);
    /* Two large functions, whose ends leave one shift between them. */
    g_assert_cmpint(DERIVE({NULL, 0x410000, 0x3000, 0x410010}, {NULL, 0x420000, 0x3000, 0x422ff0}),
                    ==, SHIFT);
}

static void test_doubt(void)
{
    g_assert_cmpint(DERIVE({NULL, 0, 0, 0x401120}), ==, -1);
    g_assert_cmpint(DERIVE({NULL, 0x410000, 0x3000, 0x411000}), ==, -1);
    /* The only samples are in a cold part, which happens to fit its function two pages on. */
    g_assert_cmpint(DERIVE({"a", 0x403100, 0x80, 0x401120}, {"a", 0x403100, 0x80, 0x401124}), ==,
                    -1);
    g_assert_cmpint(DERIVE({NULL, 0x401100, 0x80, 0x401120}, {NULL, 0x403100, 0x80, 0x402120}), ==,
                    -1);
    g_assert_cmpint(derive(&(struct sampled){NULL, 0x401100, 0x80, 0x401120}, 1, 2, SHIFT), ==, -1);
}

static void test_random_programs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 2000; round++) {
        int64_t shift = 0x1000 * (int64_t)g_rand_int_range(random, 0, 0x400);
        struct sampled samples[6];
        size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(samples) + 1);
        bool is_pinned = false;
        for (size_t i = 0; i < count; i++) {
            uint64_t start = shift + 0x10000 * (i + 1) + g_rand_int_range(random, 0, 0x8000);
            uint32_t size = g_rand_int_range(random, 1, 0x2000);
            bool is_named = g_rand_boolean(random);
            bool is_cold = is_named && i == 0;
            uint64_t address = is_cold ? (uint64_t)shift + g_rand_int_range(random, 0, 0x8000)
                                       : start + g_rand_int_range(random, 0, (int32_t)size);
            samples[i] = (struct sampled){is_named ? "f" : NULL, start, size, address};
            is_pinned |= !is_named && size <= 0x1000;
        }
        int64_t found = derive(samples, count, 1, shift);
        g_assert_true(found == shift || (found == -1 && !is_pinned));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/address-map/evidence", test_evidence);
    g_test_add_func("/address-map/doubt", test_doubt);
    g_test_add_func("/address-map/random-programs", test_random_programs);
    return g_test_run();
}
