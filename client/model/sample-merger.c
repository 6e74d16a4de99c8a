#include "client/model/sample-merger.h"

#include "common/stream/intern-table.h"

#define KEY_BYTES offsetof(struct slot, index)
/* Samples are hashed in blocks, so that the cache misses of a block overlap. */
#define BLOCK_SAMPLES 64

struct slot {
    uint32_t owner;
    uint32_t stack;
    uint32_t flags;
    uint32_t slice;
    uint32_t index; /* of the sample that takes the next such one */
};

struct sample_merger {
    struct merging merging;
    int64_t slice_ns; /* 0 without slices, or before the first sample */
    struct intern_table slots;
    struct intern_table programs; /* struct process_entry, without ids, parents and times */
    GArray *owners; /* uint32_t, by thread id: its program with `ignores_ids`, or else itself */
    GArray *squared_weights; /* double, for each sample that has been through the merger */
};

struct sample_merger *sample_merger_new(struct merging merging)
{
    struct sample_merger *merger = g_new(struct sample_merger, 1);
    *merger = (struct sample_merger){merging, .owners = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                     .squared_weights = g_array_new(FALSE, FALSE, sizeof(double))};
    intern_table_init(&merger->slots, sizeof(struct slot));
    intern_table_init(&merger->programs, sizeof(struct process_entry));
    return merger;
}

void sample_merger_free(struct sample_merger *merger)
{
    if (!merger)
        return;
    intern_table_clear(&merger->slots);
    intern_table_clear(&merger->programs);
    g_array_unref(merger->owners);
    g_array_unref(merger->squared_weights);
    g_free(merger);
}

static uint32_t find_program(struct sample_merger *merger, const struct dictionary *dictionary,
                             uint32_t thread)
{
    struct process_entry key =
        *dictionary_process(dictionary, dictionary_thread(dictionary, thread)->process);
    key.start_ns = key.since_ns = key.pid = key.parent = 0;
    memset(key.nested, 0, sizeof key.nested);
    uint32_t hash = intern_table_hash(&merger->programs, &key, sizeof key);
    return intern_table_find(&merger->programs, &key, sizeof key, hash, intern_table_starts_with)
               ?: intern_table_insert(&merger->programs, &key, hash);
}

static void add_owners(struct sample_merger *merger, const struct dictionary *dictionary)
{
    for (uint32_t id = merger->owners->len; id <= dictionary_count(dictionary, ENTRY_THREAD);
         id++) {
        uint32_t owner = merger->merging.ignores_ids ? find_program(merger, dictionary, id) : id;
        g_array_append_val(merger->owners, owner);
    }
}

static bool can_merge(const struct sample_merger *merger, const struct sample *sample)
{
    return !(sample->flags & SAMPLE_OFF_CPU) && sample->time_ns >= merger->merging.range.since_ns &&
           sample->time_ns < merger->merging.range.until_ns;
}

/* A range may begin long before history does, so the first sample sets the length of a slice. */
static uint32_t find_slice(struct sample_merger *merger, const struct sample *sample)
{
    if (!merger->merging.slices || !can_merge(merger, sample))
        return 0;
    if (!merger->slice_ns)
        merger->slice_ns =
            MAX((merger->merging.range.until_ns - sample->time_ns) / merger->merging.slices, 1);
    return (uint32_t)((sample->time_ns - merger->merging.range.since_ns) / merger->slice_ns);
}

static struct slot slot_of(struct sample_merger *merger, const struct sample *sample)
{
    return (struct slot){
        .owner = g_array_index(merger->owners, uint32_t, sample->thread),
        .stack = sample->stack,
        .flags = sample->flags,
        .slice = find_slice(merger, sample),
    };
}

/* Returns false if a field of `sum` would overflow. */
static bool absorb(const struct sample_merger *merger, struct sample *sum,
                   const struct sample *sample)
{
    if (sum->count == UINT32_MAX || sample->stolen_us > UINT32_MAX - sum->stolen_us)
        return false;
    sum->count = sample_represents(sum) + 1;
    sum->stolen_us += sample->stolen_us;
    sum->weight_ns += sample->weight_ns;
    if (sample->time_ns >= sum->time_ns)
        sum->thread = sample->thread;
    if (merger->slice_ns)
        sum->time_ns += (sample->time_ns - sum->time_ns) / sum->count;
    else
        sum->time_ns = MAX(sum->time_ns, sample->time_ns);
    return true;
}

static void add_sample(struct sample_merger *merger, struct sample *samples, struct sample sample,
                       struct slot key, uint32_t hash)
{
    double squared = (double)sample.weight_ns * (double)sample.weight_ns;
    key.index = merger->squared_weights->len;
    if (can_merge(merger, &sample)) {
        uint32_t id =
            intern_table_find(&merger->slots, &key, KEY_BYTES, hash, intern_table_starts_with);
        struct slot *slot = intern_table_entry(
            &merger->slots, id ?: intern_table_insert(&merger->slots, &key, hash));
        if (id && absorb(merger, &samples[slot->index], &sample)) {
            g_array_index(merger->squared_weights, double, slot->index) += squared;
            return;
        }
        slot->index = key.index;
    }
    samples[key.index] = sample;
    g_array_append_val(merger->squared_weights, squared);
}

static void add_block(struct sample_merger *merger, struct sample *samples, guint first,
                      guint count)
{
    struct slot keys[BLOCK_SAMPLES];
    uint32_t hashes[BLOCK_SAMPLES];
    for (guint i = 0; i < count; i++) {
        keys[i] = slot_of(merger, &samples[first + i]);
        hashes[i] = intern_table_hash(&merger->slots, &keys[i], KEY_BYTES);
        intern_table_prefetch_slot(&merger->slots, hashes[i]);
    }
    for (guint i = 0; i < count; i++)
        intern_table_prefetch_entry(&merger->slots, hashes[i]);
    for (guint i = 0; i < count; i++)
        add_sample(merger, samples, samples[first + i], keys[i], hashes[i]);
}

void sample_merger_merge(struct sample_merger *merger, GArray *samples,
                         const struct dictionary *dictionary)
{
    add_owners(merger, dictionary);
    for (guint first = merger->squared_weights->len; first < samples->len; first += BLOCK_SAMPLES)
        add_block(merger, (struct sample *)samples->data, first,
                  MIN(samples->len - first, BLOCK_SAMPLES));
    g_array_set_size(samples, merger->squared_weights->len);
}

void sample_merger_finish(struct sample_merger *merger)
{
    intern_table_clear(&merger->slots);
    intern_table_init(&merger->slots, sizeof(struct slot));
}

double sample_merger_squared_weights(const struct sample_merger *merger, guint index)
{
    return g_array_index(merger->squared_weights, double, index);
}

size_t sample_merger_bytes(const struct sample_merger *merger)
{
    return intern_table_bytes(&merger->slots) + intern_table_bytes(&merger->programs) +
           merger->squared_weights->len * sizeof(double);
}
