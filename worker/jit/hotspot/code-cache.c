#include "worker/jit/hotspot/code-cache.h"

#include <glib.h>

#define HEAPS_MAX 8
#define FREE_SEGMENT 0xff
/* Each step goes back by up to 254 segments, and by fewer where blocks have been merged. */
#define SEGMENT_STEPS_MAX 4096
#define FRAME_MAX_WORDS (1 << 17)
#define CODELETS_MAX 1024
#define STUBS_MAX 1024

/* The segment map has a byte for each segment of a heap: how many segments to go back, or 0 at the
 * start of a block. Returns the block, or 0. */
static uint64_t find_block(const struct jvm *jvm, uint64_t heap, uint64_t address)
{
    uint64_t low = JVM_WORD(jvm, heap + jvm->layout.heap_memory, space_low);
    if (address < low || address >= JVM_WORD(jvm, heap + jvm->layout.heap_memory, space_high))
        return 0;
    unsigned shift = JVM_INT(jvm, heap, heap_segment_shift) & 31;
    uint64_t map = JVM_WORD(jvm, heap + jvm->layout.heap_segment_map, space_low);
    uint64_t segment = (address - low) >> shift;
    for (int i = 0; i < SEGMENT_STEPS_MAX; i++) {
        uint8_t back = process_memory_byte(jvm->memory, map + segment);
        if (back == FREE_SEGMENT || back > segment)
            return 0;
        if (!back)
            return low + (segment << shift);
        segment -= back;
    }
    return 0;
}

static void read_name(const struct jvm *jvm, uint64_t text, struct code_piece *piece)
{
    piece->name[0] = 0;
    if (text)
        process_memory_string(jvm->memory, text, piece->name, sizeof piece->name);
}

bool code_cache_find_blob(const struct jvm *jvm, uint64_t address, struct code_blob *blob)
{
    uint64_t array = JVM_WORD(jvm, 0, heaps);
    uint64_t heaps = JVM_WORD(jvm, array, array_data);
    int count = MIN(JVM_INT(jvm, array, array_length), HEAPS_MAX);
    uint64_t block = 0;
    for (int i = 0; i < count && !block; i++)
        block =
            find_block(jvm, process_memory_word(jvm->memory, heaps + i * sizeof heaps), address);
    if (!block || !process_memory_byte(jvm->memory, block + jvm->layout.block_is_used))
        return false;

    uint64_t start = blob->address = block + jvm->layout.block_header_bytes;
    blob->code.start = jvm->layout.version >= 25 ? start + JVM_INT(jvm, start, blob_code)
                                                 : JVM_WORD(jvm, start, blob_code);
    blob->code.end = start + (uint32_t)JVM_INT(jvm, start, blob_size);
    read_name(jvm, JVM_WORD(jvm, start, blob_name), &blob->code);
    int words = JVM_INT(jvm, start, blob_frame_size);
    blob->frame_bytes = words > 0 && words < FRAME_MAX_WORDS ? words * sizeof(uint64_t) : 0;
    return blob->code.start > start && address >= blob->code.start && address < blob->code.end;
}

bool code_cache_find_codelet(const struct jvm *jvm, uint64_t address, struct code_piece *codelet)
{
    uint64_t queue = JVM_WORD(jvm, 0, interpreter);
    uint64_t start = JVM_WORD(jvm, queue, queue_buffer);
    if (address - start >= (uint32_t)JVM_INT(jvm, queue, queue_end))
        return false;
    for (int i = 0; i < CODELETS_MAX; i++) {
        uint64_t end = start + (uint32_t)JVM_INT(jvm, start, codelet_size);
        if (address < end) {
            /* The code is aligned, and what pads it is not instructions. */
            const uint64_t alignment = 32;
            uint64_t header_end = start + jvm->layout.codelet_header_bytes;
            *codelet =
                (struct code_piece){.start = (header_end + alignment - 1) & -alignment, .end = end};
            read_name(jvm, JVM_WORD(jvm, start, codelet_description), codelet);
            return true;
        }
        start = end;
    }
    return false;
}

bool code_cache_find_stub(const struct jvm *jvm, uint64_t list, uint64_t address,
                          struct code_piece *stub)
{
    /* The JVM's tables leave this type out. It is the same in every version. */
    struct {
        uint64_t next, group, name, start, end;
    } entry = {.next = list ? process_memory_word(jvm->memory, list) : 0};
    for (int i = 0; i < STUBS_MAX && entry.next; i++) {
        process_memory_read(jvm->memory, entry.next, &entry, sizeof entry);
        if (address >= entry.start && address < entry.end) {
            *stub = (struct code_piece){.start = entry.start, .end = entry.end};
            read_name(jvm, entry.name, stub);
            return true;
        }
    }
    return false;
}
