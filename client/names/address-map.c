#include "client/names/address-map.h"

#include "client/names/wanted-modules.h"

/* A file can be mapped only if each segment's address and offset differ by whole pages. */
#define PAGE_BYTES 4096
/* No address or offset is this large, so the difference of two fits in an int64_t. */
#define POSITION_MAX (UINT64_C(1) << 56)
#define KERNEL_MAX_BYTES (UINT64_C(1) << 30)

/* The values of address minus offset, in pages, that the evidence allows. */
struct shifts {
    int64_t first;
    int64_t last;
};

static int64_t pages_down(int64_t bytes)
{
    return (bytes - (bytes & (PAGE_BYTES - 1))) / PAGE_BYTES;
}

/* Finds the shifts that put the location inside the function that the daemon found for it. */
static bool find_shifts(const struct dictionary *dictionary, uint32_t location,
                        struct shifts *shifts)
{
    const struct function_entry *function = location_function(dictionary, location);
    uint64_t offset = dictionary_location(dictionary, location)->offset;
    if (!function->size || function->address >= POSITION_MAX || offset >= POSITION_MAX)
        return false;
    int64_t least = (int64_t)function->address - (int64_t)offset;
    *shifts =
        (struct shifts){pages_down(least + PAGE_BYTES - 1), pages_down(least + function->size - 1)};
    return true;
}

/* Each function that allows exactly one shift votes for it, once. A shift needs two votes and a
 * majority, because a named function's cold part lies outside its bounds, and may fit a wrong
 * shift by chance. */
static bool elect_shift(const struct dictionary *dictionary, const GArray *locations,
                        int64_t *shift)
{
    g_autoptr(GHashTable) voters = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    size_t most = 0;
    for (guint i = 0; i < locations->len; i++) {
        uint32_t location = g_array_index(locations, uint32_t, i);
        struct shifts own;
        if (!find_shifts(dictionary, location, &own) || own.first != own.last ||
            !g_hash_table_add(voters,
                              GSIZE_TO_POINTER(location_function(dictionary, location)->address)))
            continue;
        size_t count =
            GPOINTER_TO_SIZE(g_hash_table_lookup(votes, GSIZE_TO_POINTER(own.first))) + 1;
        g_hash_table_insert(votes, GSIZE_TO_POINTER(own.first), GSIZE_TO_POINTER(count));
        if (count > most)
            *shift = own.first;
        most = MAX(most, count);
    }
    return most >= 2 && 2 * most > g_hash_table_size(voters);
}

/* The bounds of a function without a name come from its unwind table, so they surely hold its
 * locations. */
static bool infer_shift(const struct dictionary *dictionary, const GArray *locations,
                        int64_t *shift)
{
    struct shifts allowed = {INT64_MIN, INT64_MAX};
    for (guint i = 0; i < locations->len; i++) {
        uint32_t location = g_array_index(locations, uint32_t, i);
        struct shifts own;
        if (!location_function(dictionary, location)->name &&
            find_shifts(dictionary, location, &own))
            allowed = (struct shifts){MAX(allowed.first, own.first), MIN(allowed.last, own.last)};
    }
    *shift = allowed.first;
    return allowed.first == allowed.last || (elect_shift(dictionary, locations, shift) &&
                                             *shift >= allowed.first && *shift <= allowed.last);
}

struct address_map address_map_derive(const struct dictionary *dictionary, uint32_t module,
                                      const GArray *locations, const Profd__WorkerReply *file,
                                      bool is_the_file_that_ran)
{
    struct address_map map = address_map_stated(dictionary, module);
    if (map.count || !file->n_segments)
        return map;
    int64_t shift;
    if (dictionary_module(dictionary, module)->kind == MODULE_KERNEL) {
        /* The kernel's offsets count from _text, where its first segment starts. */
        map.segments[map.count++] =
            (struct code_segment){0, KERNEL_MAX_BYTES, file->segments[0]->address};
    } else if (is_the_file_that_ran) {
        for (; map.count < MIN(file->n_segments, CODE_SEGMENTS_MAX); map.count++) {
            const Profd__WorkerSegment *segment = file->segments[map.count];
            map.segments[map.count] =
                (struct code_segment){segment->offset, segment->size, segment->address};
        }
    } else if (file->n_segments == 1 && infer_shift(dictionary, locations, &shift)) {
        map.segments[map.count++] =
            (struct code_segment){0, POSITION_MAX, (uint64_t)shift * PAGE_BYTES};
    }
    return map;
}
