#include "worker/jit/v8/line-index.h"

#define BLOCK_LENGTH 2048
/* A shorter script is counted again each time. */
#define INDEXED_MIN_LENGTH (4 * BLOCK_LENGTH)
#define INDEX_MAX_BYTES (512u << 10)
#define ENTRY_OVERHEAD_BYTES 128

struct line_index {
    /* By struct script_key: an array of the number of lines that end before each block. It grows as
     * later positions are asked for. */
    GHashTable *scripts;
    size_t bytes;
};

static guint hash_key(const void *pointer)
{
    const struct script_key *key = pointer;
    return (key->tid * 31 + key->id) * 31 + key->length;
}

static gboolean equal_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct script_key)) == 0;
}

struct line_index *line_index_new(void)
{
    struct line_index *index = g_new0(struct line_index, 1);
    index->scripts =
        g_hash_table_new_full(hash_key, equal_keys, g_free, (GDestroyNotify)g_array_unref);
    return index;
}

void line_index_free(struct line_index *index)
{
    g_hash_table_unref(index->scripts);
    g_free(index);
}

/* Counts the lines that end in up to a block of characters. As in V8, a line also ends at a lone
 * carriage return, and at Unicode's line and paragraph separators. */
static uint32_t count_lines(struct process_memory *memory, struct v8_text source, uint32_t start,
                            uint32_t length)
{
    union {
        uint8_t narrow[BLOCK_LENGTH + 1];
        uint16_t wide[BLOCK_LENGTH + 1];
    } text;
    text.wide[length] = text.narrow[length] = 0;
    process_memory_read(memory, source.address + (uint64_t)start * source.width, &text,
                        (size_t)MIN(length + 1, source.length - start) * source.width);
    uint32_t count = 0;
    for (uint32_t i = 0; source.width == 1 && i < length; i++)
        count += text.narrow[i] == '\n' || (text.narrow[i] == '\r' && text.narrow[i + 1] != '\n');
    for (uint32_t i = 0; source.width == 2 && i < length; i++)
        count += text.wide[i] == '\n' || (text.wide[i] == '\r' && text.wide[i + 1] != '\n') ||
                 (text.wide[i] | 1) == 0x2029;
    return count;
}

static GArray *find_counts(struct line_index *index, struct script_key key)
{
    GArray *counts = g_hash_table_lookup(index->scripts, &key);
    if (counts)
        return g_array_ref(counts);
    counts = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    if (key.length < INDEXED_MIN_LENGTH)
        return counts;
    if (index->bytes > INDEX_MAX_BYTES) {
        g_hash_table_remove_all(index->scripts);
        index->bytes = 0;
    }
    index->bytes += ENTRY_OVERHEAD_BYTES + key.length / BLOCK_LENGTH * sizeof(uint32_t);
    g_hash_table_insert(index->scripts, g_memdup2(&key, sizeof key), g_array_ref(counts));
    return counts;
}

uint32_t line_index_find(struct line_index *index, struct process_memory *memory,
                         struct script_key key, struct v8_text source, int64_t position)
{
    if (position < 0 || position > source.length || source.length > SCRIPT_MAX_LENGTH)
        return 0;
    g_autoptr(GArray) counts = find_counts(index, key);
    uint32_t block = position / BLOCK_LENGTH;
    while (counts->len <= block) {
        uint32_t last = counts->len - 1;
        uint32_t count = g_array_index(counts, uint32_t, last) +
                         count_lines(memory, source, last * BLOCK_LENGTH, BLOCK_LENGTH);
        if (process_memory_has_failed(memory))
            return 0;
        g_array_append_val(counts, count);
    }
    return 1 + g_array_index(counts, uint32_t, block) +
           count_lines(memory, source, block * BLOCK_LENGTH, position % BLOCK_LENGTH);
}
