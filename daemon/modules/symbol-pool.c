#include "daemon/modules/symbol-pool.h"

#include <glib.h>
#include <string.h>

/* What malloc and a hash table add to each entry. */
#define ENTRY_OVERHEAD_BYTES 40
#define EMPTY_POOL_BYTES 1024

struct symbol_pool {
    GHashTable *strings;
    GHashTable *functions;
    GHashTable *symbol_infos;
    size_t bytes;
};

static const struct named_function unknown_function;
static const struct symbol_info unknown_symbol_info = {.count = 1,
                                                       .frames = {{&unknown_function, NULL, 0}}};

const struct symbol_info *symbol_info_unknown(void)
{
    return &unknown_symbol_info;
}

bool symbol_info_awaits_dwarf(const struct symbol_info *symbol_info)
{
    return symbol_info->frames[0].function->debug_info == DEBUG_INFO_NOT_READ;
}

/* The hash is a strong one, so that a process cannot get its own name onto another's location. */
uint64_t symbol_info_offset(const struct symbol_info *symbol_info)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < symbol_info->count; i++) {
        const struct named_function *function = symbol_info->frames[i].function;
        uint32_t numbers[] = {function->line, function->line_count, symbol_info->frames[i].line};
        g_checksum_update(checksum, (const uint8_t *)numbers, sizeof numbers);
        const char *texts[] = {function->name ?: "", function->signature ?: "",
                               function->file ?: ""};
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++)
            g_checksum_update(checksum, (const uint8_t *)texts[j], (gssize)strlen(texts[j]) + 1);
    }
    uint64_t digest[4];
    g_checksum_get_digest(checksum, (uint8_t *)digest, &(gsize){sizeof digest});
    return digest[0] >> 2; /* short enough that the difference of two is a varint of 9 bytes */
}

/* Strings are interned first, so functions can be hashed and compared by their strings' pointers.
 */
static guint hash_function(const void *pointer)
{
    const struct named_function *function = pointer;
    return g_direct_hash(function->name) * 31 + (guint)function->address + function->line;
}

static gboolean equal_functions(const void *left, const void *right)
{
    const struct named_function *a = left;
    const struct named_function *b = right;
    return a->name == b->name && a->signature == b->signature && a->file == b->file &&
           a->address == b->address && a->size == b->size && a->line == b->line &&
           a->line_count == b->line_count && a->debug_info == b->debug_info &&
           a->is_public == b->is_public;
}

static guint hash_symbol_info(const void *pointer)
{
    const struct symbol_info *symbol_info = pointer;
    guint hash = 0;
    for (size_t i = 0; i < symbol_info->count; i++)
        hash = (hash * 31 + g_direct_hash(symbol_info->frames[i].function)) * 31 +
               symbol_info->frames[i].line;
    return hash;
}

static gboolean equal_symbol_infos(const void *left, const void *right)
{
    const struct symbol_info *a = left;
    const struct symbol_info *b = right;
    bool is_equal = a->count == b->count;
    for (size_t i = 0; is_equal && i < a->count; i++)
        is_equal = a->frames[i].function == b->frames[i].function &&
                   a->frames[i].file == b->frames[i].file && a->frames[i].line == b->frames[i].line;
    return is_equal;
}

struct symbol_pool *symbol_pool_new(void)
{
    struct symbol_pool *pool = g_new0(struct symbol_pool, 1);
    pool->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pool->functions = g_hash_table_new_full(hash_function, equal_functions, g_free, NULL);
    pool->symbol_infos = g_hash_table_new_full(hash_symbol_info, equal_symbol_infos, g_free, NULL);
    return pool;
}

void symbol_pool_free(struct symbol_pool *pool)
{
    g_hash_table_unref(pool->symbol_infos);
    g_hash_table_unref(pool->functions);
    g_hash_table_unref(pool->strings);
    g_free(pool);
}

size_t symbol_pool_bytes(const struct symbol_pool *pool)
{
    return EMPTY_POOL_BYTES + pool->bytes;
}

static const void *intern(struct symbol_pool *pool, GHashTable *set, const void *value, size_t size)
{
    void *kept = g_hash_table_lookup(set, value);
    if (!kept) {
        kept = g_memdup2(value, size);
        g_hash_table_add(set, kept);
        pool->bytes += size + ENTRY_OVERHEAD_BYTES;
    }
    return kept;
}

static const char *intern_string(struct symbol_pool *pool, const char *text)
{
    if (!text || !text[0])
        return NULL;
    g_autofree char *cut = g_strndup(text, strnlen(text, STRING_MAX_BYTES));
    return intern(pool, pool->strings, cut, strlen(cut) + 1);
}

static struct named_frame intern_frame(struct symbol_pool *pool, struct named_function function,
                                       const char *file, uint32_t line)
{
    function.name = intern_string(pool, function.name);
    function.signature = intern_string(pool, function.signature);
    function.file = intern_string(pool, function.file);
    return (struct named_frame){intern(pool, pool->functions, &function, sizeof function),
                                intern_string(pool, file), line};
}

static size_t symbol_info_bytes(size_t count)
{
    return sizeof(struct symbol_info) + count * sizeof(struct named_frame);
}

const struct symbol_info *symbol_pool_add_copy(struct symbol_pool *pool,
                                               const struct symbol_info *original)
{
    if (original == symbol_info_unknown())
        return original;
    g_autofree struct symbol_info *symbol_info =
        g_memdup2(original, symbol_info_bytes(original->count));
    for (struct named_frame *frame = symbol_info->frames;
         frame < symbol_info->frames + symbol_info->count; frame++)
        *frame = intern_frame(pool, *frame->function, frame->file, frame->line);
    return intern(pool, pool->symbol_infos, symbol_info, symbol_info_bytes(symbol_info->count));
}

const struct symbol_info *symbol_pool_add_too_large(struct symbol_pool *pool,
                                                    const struct symbol_info *symbol)
{
    struct named_function function = *symbol->frames[0].function;
    function.debug_info = DEBUG_INFO_TOO_LARGE;
    g_autofree struct symbol_info *symbol_info = g_malloc0(symbol_info_bytes(1));
    symbol_info->frames[symbol_info->count++] = intern_frame(pool, function, NULL, 0);
    return intern(pool, pool->symbol_infos, symbol_info, symbol_info_bytes(1));
}

const struct symbol_info *symbol_pool_add_reply(struct symbol_pool *pool,
                                                const Profd__WorkerSymbolInfo *reply)
{
    if (reply->n_frames == 0 || reply->n_frames > INLINE_MAX_DEPTH)
        return NULL;

    g_autofree struct symbol_info *symbol_info = g_malloc0(symbol_info_bytes(reply->n_frames));
    for (; symbol_info->count < reply->n_frames; symbol_info->count++) {
        const Profd__WorkerFrame *frame = reply->frames[symbol_info->count];
        if (frame->debug_info >= DEBUG_INFO_COUNT)
            return NULL;
        struct named_function function = {
            .name = frame->name,
            .signature = frame->signature,
            .is_public = frame->is_public,
            .file = frame->function_file,
            .address = frame->address,
            .size = frame->size,
            .line = frame->function_line,
            .debug_info = frame->debug_info,
        };
        symbol_info->frames[symbol_info->count] =
            intern_frame(pool, function, frame->file, frame->line);
    }
    return intern(pool, pool->symbol_infos, symbol_info, symbol_info_bytes(symbol_info->count));
}

const struct symbol_info *symbol_pool_add_symbol(struct symbol_pool *pool, const char *name,
                                                 uint64_t address, uint64_t size)
{
    Profd__WorkerFrame frame = PROFD__WORKER_FRAME__INIT;
    frame.name = (char *)name;
    frame.address = address;
    frame.size = MIN(size, UINT32_MAX);
    Profd__WorkerFrame *frames[] = {&frame};
    Profd__WorkerSymbolInfo symbol_info = PROFD__WORKER_SYMBOL_INFO__INIT;
    symbol_info.n_frames = 1;
    symbol_info.frames = frames;
    return symbol_pool_add_reply(pool, &symbol_info);
}
