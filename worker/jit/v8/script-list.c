#include "worker/jit/v8/script-list.h"

#define LIST_LENGTH 16
#define LIST_DATA 24
#define LIST_MAX_LENGTH (1u << 20)
#define BLOCK_LENGTH 256
/* The table of roots comes before the struct Heap, at a distance that depends on the build. */
#define ROOT_MAX_DISTANCE (128u << 10)

/* The newest scripts are last, and are the ones that are asked for most. */
static bool root_has(const struct v8_heap *heap, uint64_t root, uint64_t script)
{
    uint64_t list;
    if (!process_memory_try(heap->memory, root, &list, sizeof list) ||
        !v8_is(heap, list, V8_WEAK_ARRAY_LIST))
        return false;
    uint32_t end = MIN((uint32_t)v8_integer(v8_field(heap, list, LIST_LENGTH)), LIST_MAX_LENGTH);
    while (end > 0) {
        uint64_t block[BLOCK_LENGTH];
        uint32_t count = MIN(end, BLOCK_LENGTH);
        end -= count;
        if (!process_memory_try(heap->memory, list - 1 + LIST_DATA + end * sizeof *block, block,
                                count * sizeof *block))
            return false;
        for (uint32_t i = 0; i < count; i++)
            if (block[i] == (script | V8_WEAK_TAG))
                return true;
    }
    return false;
}

bool script_is_live(struct script_lists *lists, const struct v8_heap *heap, uint64_t script)
{
    uint64_t owner = v8_owner_of(heap, script);
    if (lists->root_distance)
        return root_has(heap, owner - lists->root_distance, script);
    for (uint32_t distance = sizeof owner; owner && distance <= ROOT_MAX_DISTANCE;
         distance += sizeof owner)
        if (root_has(heap, owner - distance, script)) {
            lists->root_distance = distance;
            return true;
        }
    return false;
}
