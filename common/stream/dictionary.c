#include "common/stream/dictionary.h"

#include "common/stream/intern-table.h"

/* Entries are hashed and compared as bytes, so these leave out the padding at a struct's end. */
#define MODULE_KEY_BYTES (offsetof(struct module_entry, unread_reason) + sizeof(uint32_t))
#define FUNCTION_KEY_BYTES (offsetof(struct function_entry, line_count) + sizeof(uint32_t))
#define LOCATION_KEY_BYTES (offsetof(struct location_entry, module) + sizeof(uint32_t))
G_STATIC_ASSERT(MODULE_KEY_BYTES == 2 * 8 + 7 * 4);
G_STATIC_ASSERT(FUNCTION_KEY_BYTES == 8 + 9 * 4);
G_STATIC_ASSERT(sizeof(struct process_entry) == 2 * 8 + (10 + 2 * NESTED_NAMESPACES_MAX) * 4);

#define STRING_BLOCK_BYTES 16384

struct stored_string {
    const char *text;
    size_t size;
};

struct stored_location {
    struct location_entry entry;
    struct source_frame *frames;
    size_t frame_count;
};

struct dictionary {
    struct intern_table tables[ENTRY_KIND_COUNT];
    GStringChunk *text;
    size_t text_and_frame_bytes;
    GArray *renamed;        /* uint32_t: locations */
    GHashTable *host_names; /* a container's id -> a host name of it; both are strings */
};

struct dictionary *dictionary_new(void)
{
    static const size_t entry_bytes[ENTRY_KIND_COUNT] = {
        [ENTRY_STRING] = sizeof(struct stored_string),
        [ENTRY_MODULE] = sizeof(struct module_entry),
        [ENTRY_FUNCTION] = sizeof(struct function_entry),
        [ENTRY_LOCATION] = sizeof(struct stored_location),
        [ENTRY_STACK] = sizeof(struct stack_entry),
        [ENTRY_PROCESS] = sizeof(struct process_entry),
        [ENTRY_THREAD] = sizeof(struct thread_entry),
    };
    struct dictionary *dictionary = g_new0(struct dictionary, 1);
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        intern_table_init(&dictionary->tables[kind], entry_bytes[kind]);
    dictionary->text = g_string_chunk_new(STRING_BLOCK_BYTES);
    dictionary->renamed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    dictionary->host_names = g_hash_table_new(NULL, NULL);
    return dictionary;
}

static struct stored_location *stored_location(const struct dictionary *dictionary, uint32_t id)
{
    return intern_table_entry(&dictionary->tables[ENTRY_LOCATION], id);
}

void dictionary_free(struct dictionary *dictionary)
{
    if (!dictionary)
        return;
    for (uint32_t id = dictionary_count(dictionary, ENTRY_LOCATION); id > 0; id--)
        g_free(stored_location(dictionary, id)->frames);
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        intern_table_clear(&dictionary->tables[kind]);
    g_string_chunk_free(dictionary->text);
    g_array_unref(dictionary->renamed);
    g_hash_table_unref(dictionary->host_names);
    g_free(dictionary);
}

uint32_t dictionary_count(const struct dictionary *dictionary, enum entry_kind kind)
{
    return dictionary->tables[kind].count;
}

size_t dictionary_bytes(const struct dictionary *dictionary)
{
    size_t bytes = sizeof *dictionary + dictionary->text_and_frame_bytes;
    for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        bytes += intern_table_bytes(&dictionary->tables[kind]);
    return bytes;
}

static bool string_equals(const void *entry, const void *key, size_t key_bytes)
{
    const struct stored_string *string = entry;
    return string->size == key_bytes && memcmp(string->text, key, key_bytes) == 0;
}

uint32_t dictionary_add_string(struct dictionary *dictionary, const char *text)
{
    if (!text || !*text)
        return 0;
    struct intern_table *table = &dictionary->tables[ENTRY_STRING];
    size_t size = strnlen(text, STRING_MAX_BYTES);
    uint32_t hash = intern_table_hash(table, text, size);
    uint32_t id = intern_table_find(table, text, size, hash, string_equals);
    if (id)
        return id;

    struct stored_string string = {
        .text = g_string_chunk_insert_len(dictionary->text, text, (gssize)size),
        .size = size,
    };
    dictionary->text_and_frame_bytes += size + 1;
    return intern_table_insert(table, &string, hash);
}

/* The first `key_bytes` of `entry` identify it. */
G_ALWAYS_INLINE static inline uint32_t intern(struct intern_table *table, const void *entry,
                                              size_t key_bytes)
{
    uint32_t hash = intern_table_hash(table, entry, key_bytes);
    uint32_t id = intern_table_find(table, entry, key_bytes, hash, intern_table_starts_with);
    return id ? id : intern_table_insert(table, entry, hash);
}

uint32_t dictionary_add_module(struct dictionary *dictionary, const struct module_entry *entry)
{
    return intern(&dictionary->tables[ENTRY_MODULE], entry, MODULE_KEY_BYTES);
}

uint32_t dictionary_add_function(struct dictionary *dictionary, const struct function_entry *entry)
{
    return intern(&dictionary->tables[ENTRY_FUNCTION], entry, FUNCTION_KEY_BYTES);
}

uint32_t dictionary_add_location(struct dictionary *dictionary, uint32_t module, uint64_t offset)
{
    struct stored_location location = {.entry = {.offset = offset, .module = module}};
    return intern(&dictionary->tables[ENTRY_LOCATION], &location, LOCATION_KEY_BYTES);
}

/* New stack nodes come in runs, so most nodes directly follow their parent in the table. Such nodes
 * are found by position, without a CPU cache miss, and stay out of the hash index. */
uint32_t dictionary_add_stack(struct dictionary *dictionary, uint32_t parent, uint32_t location)
{
    struct stack_entry entry = {.parent = parent, .location = location};
    struct intern_table *table = &dictionary->tables[ENTRY_STACK];
    if (parent == table->count)
        return intern_table_append(table, &entry);
    if (intern_table_starts_with(intern_table_entry(table, parent + 1), &entry, sizeof entry))
        return parent + 1;
    return intern(table, &entry, sizeof entry);
}

void dictionary_prefetch_stack(const struct dictionary *dictionary, uint32_t parent,
                               uint32_t location)
{
    struct stack_entry entry = {.parent = parent, .location = location};
    const struct intern_table *table = &dictionary->tables[ENTRY_STACK];
    __builtin_prefetch((char *)intern_table_entry(table, parent) + sizeof entry);
    intern_table_prefetch_slot(table, intern_table_hash(table, &entry, sizeof entry));
}

void dictionary_prefetch_location(const struct dictionary *dictionary, uint32_t module,
                                  uint64_t offset)
{
    struct location_entry entry = {.offset = offset, .module = module};
    const struct intern_table *table = &dictionary->tables[ENTRY_LOCATION];
    intern_table_prefetch_slot(table, intern_table_hash(table, &entry, LOCATION_KEY_BYTES));
}

void dictionary_prefetch_entry(const struct dictionary *dictionary, enum entry_kind kind,
                               uint32_t id)
{
    __builtin_prefetch(dictionary_entry(dictionary, kind, id));
}

uint32_t dictionary_add_process(struct dictionary *dictionary, const struct process_entry *entry)
{
    if (entry->container && entry->host_name)
        g_hash_table_insert(dictionary->host_names, GUINT_TO_POINTER(entry->container),
                            GUINT_TO_POINTER(entry->host_name));
    return intern(&dictionary->tables[ENTRY_PROCESS], entry, sizeof *entry);
}

uint32_t dictionary_host_name(const struct dictionary *dictionary,
                              const struct process_entry *process)
{
    void *container = GUINT_TO_POINTER(process->container);
    return process->host_name
               ?: GPOINTER_TO_UINT(g_hash_table_lookup(dictionary->host_names, container));
}

uint32_t dictionary_add_thread(struct dictionary *dictionary, const struct thread_entry *entry)
{
    return intern(&dictionary->tables[ENTRY_THREAD], entry, sizeof *entry);
}

uint32_t dictionary_add(struct dictionary *dictionary, enum entry_kind kind, const void *entry)
{
    g_assert(kind != ENTRY_STRING);
    if (kind == ENTRY_MODULE)
        return dictionary_add_module(dictionary, entry);
    if (kind == ENTRY_FUNCTION)
        return dictionary_add_function(dictionary, entry);
    if (kind == ENTRY_LOCATION) {
        const struct location_entry *location = entry;
        return dictionary_add_location(dictionary, location->module, location->offset);
    }
    if (kind == ENTRY_STACK) {
        const struct stack_entry *stack = entry;
        return dictionary_add_stack(dictionary, stack->parent, stack->location);
    }
    if (kind == ENTRY_PROCESS)
        return dictionary_add_process(dictionary, entry);
    return dictionary_add_thread(dictionary, entry);
}

static const char *placeholder_name(enum module_kind kind)
{
    switch (kind) {
    case MODULE_KERNEL:
        return "[kernel]";
    case MODULE_VDSO:
        return "[vdso]";
    case MODULE_ANONYMOUS:
        return "[anonymous]";
    case MODULE_LOST:
        return "[lost]";
    default:
        return "[unknown]";
    }
}

uint32_t dictionary_add_pseudo_location(struct dictionary *dictionary, enum module_kind kind)
{
    uint32_t name = dictionary_add_string(dictionary, placeholder_name(kind));
    /* Any offset can be a real address, so the placeholder gets a module of its own. */
    struct module_entry module = {.file_id = FILE_ID_PLACEHOLDER, .kind = kind, .path = name};
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = name,
    };
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    uint32_t location = dictionary_add_location(dictionary, function.module, 0);
    dictionary_name_location(dictionary, location, &frame, 1);
    return location;
}

static enum name_quality quality_of(const struct function_entry *function)
{
    if (function->debug_info == DEBUG_INFO_PRESENT)
        return NAME_QUALITY_LINES;
    return function->name ? NAME_QUALITY_SYMBOL : NAME_QUALITY_NONE;
}

/* Returns a higher number for a better name. */
static unsigned rank_name(const struct dictionary *dictionary, const struct source_frame *frames)
{
    const struct function_entry *function = dictionary_function(dictionary, frames->function);
    return 3 * quality_of(function) + (function->debug_info != DEBUG_INFO_NOT_READ) +
           debug_info_lacks_only_inlines(function->debug_info);
}

void dictionary_replace_name(struct dictionary *dictionary, uint32_t location,
                             const struct source_frame *frames, size_t count)
{
    struct stored_location *stored = stored_location(dictionary, location);
    if (stored->frame_count) {
        dictionary->text_and_frame_bytes -= stored->frame_count * sizeof *frames;
        g_free(stored->frames);
        g_array_append_val(dictionary->renamed, location);
    }
    stored->frame_count = MIN(count, INLINE_MAX_DEPTH);
    stored->frames = g_memdup2(frames, stored->frame_count * sizeof *frames);
    dictionary->text_and_frame_bytes += stored->frame_count * sizeof *frames;
}

void dictionary_name_location(struct dictionary *dictionary, uint32_t location,
                              const struct source_frame *frames, size_t count)
{
    const struct stored_location *stored = stored_location(dictionary, location);
    if (location && (!stored->frame_count ||
                     rank_name(dictionary, frames) > rank_name(dictionary, stored->frames)))
        dictionary_replace_name(dictionary, location, frames, count);
}

enum name_quality dictionary_name_quality(const struct dictionary *dictionary, uint32_t location)
{
    const struct stored_location *stored = stored_location(dictionary, location);
    return stored->frame_count
               ? quality_of(dictionary_function(dictionary, stored->frames->function))
               : NAME_QUALITY_UNNAMED;
}

const uint32_t *dictionary_renamed(const struct dictionary *dictionary, size_t *count)
{
    *count = dictionary->renamed->len;
    return (const uint32_t *)dictionary->renamed->data;
}

const void *dictionary_entry(const struct dictionary *dictionary, enum entry_kind kind, uint32_t id)
{
    return intern_table_entry(&dictionary->tables[kind], id);
}

const char *dictionary_string(const struct dictionary *dictionary, uint32_t id)
{
    const struct stored_string *string = dictionary_entry(dictionary, ENTRY_STRING, id);
    return id ? string->text : "";
}

const struct module_entry *dictionary_module(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_MODULE, id);
}

const struct function_entry *dictionary_function(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_FUNCTION, id);
}

const struct location_entry *dictionary_location(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_LOCATION, id);
}

const struct stack_entry *dictionary_stack(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_STACK, id);
}

const struct process_entry *dictionary_process(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_PROCESS, id);
}

const struct thread_entry *dictionary_thread(const struct dictionary *dictionary, uint32_t id)
{
    return dictionary_entry(dictionary, ENTRY_THREAD, id);
}

const struct source_frame *dictionary_frames(const struct dictionary *dictionary, uint32_t location,
                                             size_t *count)
{
    const struct stored_location *stored = stored_location(dictionary, location);
    *count = stored->frame_count;
    return stored->frames;
}
