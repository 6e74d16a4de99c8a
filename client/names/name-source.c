#include "client/names/name-source.h"

#include "common/clock.h"
#include "common/compare.h"
#include "common/error.h"
#include "proto/name-cache.pb-c.h"

#define BATCH_ADDRESSES 2048
/* A program with split DWARF has a file for each of its source files. */
#define LOOKUPS_MAX 16384

struct lookup {
    enum debug_file_kind kind;
    char *name;
    char *versions;
};

struct name_source {
    struct source_context *context;
    char *key;
    char *path;
    int fd;
    struct worker_session *session; /* NULL until the cache lacks something */
    bool is_changed;
    GError *failure; /* why no worker is asked again. The cause may pass, so it is not cached */

    /* These are as in CachedNames. */
    GHashTable *lookups; /* a set of struct lookup */
    Profd__WorkerReply *description;
    bool has_read_dwarf;
    GHashTable *answers; /* GBytes, by address */
};

static guint hash_lookup(const void *lookup)
{
    return g_str_hash(((const struct lookup *)lookup)->name);
}

static gboolean equal_lookups(const void *left, const void *right)
{
    const struct lookup *a = left;
    const struct lookup *b = right;
    return a->kind == b->kind && strcmp(a->name, b->name) == 0;
}

static void lookup_free(void *pointer)
{
    struct lookup *lookup = pointer;
    g_free(lookup->name);
    g_free(lookup->versions);
    g_free(lookup);
}

static void add_lookup(struct name_source *source, enum debug_file_kind kind, const char *name,
                       const char *versions)
{
    struct lookup lookup = {kind, g_strdup(name), g_strdup(versions)};
    g_hash_table_add(source->lookups, g_memdup2(&lookup, sizeof lookup));
}

/* Returns the versions of the files that answer a query. Sets *fd, unless it is NULL, to file
 * number `index` among them. */
static char *look_up(const struct name_source *source, const struct file_search *search,
                     enum debug_file_kind kind, const char *name, unsigned index, int *fd)
{
    g_autoptr(GArray) candidates = file_search_list_for_query(search, kind, name, source->path);
    GString *versions = g_string_new(NULL);
    unsigned found = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        struct opened_candidate opened;
        if (strcmp(candidate->path, source->path) == 0 ||
            !file_search_open(search, candidate, &opened, NULL))
            continue;
        g_string_append_printf(versions, "%s ", opened.version);
        if (fd && found++ == index)
            *fd = g_steal_fd(&opened.fd);
        opened_candidate_clear(&opened);
    }
    return g_string_free(versions, FALSE);
}

static bool is_current(const struct name_source *source, const struct file_search *search,
                       const Profd__CachedNames *cached)
{
    for (size_t i = 0; i < cached->n_lookups; i++) {
        const Profd__CachedLookup *lookup = cached->lookups[i];
        g_autofree char *versions = look_up(source, search, lookup->kind, lookup->name, 0, NULL);
        if (strcmp(versions, lookup->versions) != 0)
            return false;
    }
    return cached->n_addresses == cached->n_symbol_infos;
}

static void read_cache(struct name_source *source, const struct file_search *search)
{
    Profd__CachedNames *cached =
        cache_folder_read(source->context->cache, source->key, &profd__cached_names__descriptor);
    if (cached && is_current(source, search, cached)) {
        for (size_t i = 0; i < cached->n_lookups; i++)
            add_lookup(source, cached->lookups[i]->kind, cached->lookups[i]->name,
                       cached->lookups[i]->versions);
        if (cached->description.len)
            source->description = profd__worker_reply__unpack(NULL, cached->description.len,
                                                              cached->description.data);
        source->has_read_dwarf = cached->has_read_dwarf;
        for (size_t i = 0; i < cached->n_addresses; i++)
            g_hash_table_insert(source->answers, GSIZE_TO_POINTER(cached->addresses[i]),
                                g_bytes_new_take(g_steal_pointer(&cached->symbol_infos[i].data),
                                                 cached->symbol_infos[i].len));
    }
    profd__cached_names__free_unpacked(cached, NULL);
}

static GBytes *pack(const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = g_malloc(size + 1);
    protobuf_c_message_pack(message, bytes);
    return g_bytes_new_take(bytes, size);
}

static ProtobufCBinaryData borrow(GBytes *bytes)
{
    ProtobufCBinaryData data = {0};
    if (bytes)
        data.data = (uint8_t *)g_bytes_get_data(bytes, &data.len);
    return data;
}

static void write_cache(const struct name_source *source)
{
    guint lookup_count = g_hash_table_size(source->lookups);
    g_autofree Profd__CachedLookup *lookups = g_new(Profd__CachedLookup, lookup_count);
    g_autofree Profd__CachedLookup **pointers = g_new(Profd__CachedLookup *, lookup_count);
    g_autofree uint64_t *addresses = g_new(uint64_t, g_hash_table_size(source->answers));
    g_autofree ProtobufCBinaryData *infos =
        g_new(ProtobufCBinaryData, g_hash_table_size(source->answers));
    g_autoptr(GBytes) description = source->description ? pack(&source->description->base) : NULL;

    Profd__CachedNames cached = PROFD__CACHED_NAMES__INIT;
    cached.lookups = pointers;
    cached.description = borrow(description);
    cached.has_read_dwarf = source->has_read_dwarf;
    cached.addresses = addresses;
    cached.symbol_infos = infos;
    GHashTableIter at;
    void *key;
    void *value;
    for (g_hash_table_iter_init(&at, source->lookups); g_hash_table_iter_next(&at, &key, NULL);) {
        const struct lookup *lookup = key;
        Profd__CachedLookup *row = &lookups[cached.n_lookups];
        profd__cached_lookup__init(row);
        row->kind = lookup->kind;
        row->name = lookup->name;
        row->versions = lookup->versions;
        pointers[cached.n_lookups++] = row;
    }
    for (g_hash_table_iter_init(&at, source->answers); g_hash_table_iter_next(&at, &key, &value);) {
        addresses[cached.n_addresses++] = GPOINTER_TO_SIZE(key);
        infos[cached.n_symbol_infos++] = borrow(value);
    }
    cache_folder_write(source->context->cache, source->key, &cached.base);
}

struct name_source *name_source_new(struct source_context *context,
                                    const struct file_search *search, const char *key,
                                    const char *path, int fd)
{
    struct name_source *source = g_new(struct name_source, 1);
    *source = (struct name_source){
        .context = context,
        .key = g_strdup(key),
        .path = g_strdup(path),
        .fd = fd,
        .lookups = g_hash_table_new_full(hash_lookup, equal_lookups, lookup_free, NULL),
        .answers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
    };
    read_cache(source, search);
    return source;
}

void name_source_free(struct name_source *source)
{
    name_source_rest(source);
    if (source->is_changed)
        write_cache(source);
    g_hash_table_unref(source->answers);
    g_clear_error(&source->failure);
    profd__worker_reply__free_unpacked(source->description, NULL);
    g_hash_table_unref(source->lookups);
    close(source->fd);
    g_free(source->path);
    g_free(source->key);
    g_free(source);
}

GBytes *name_source_map(const struct name_source *source)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(source->fd, TRUE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

void name_source_rest(struct name_source *source)
{
    g_clear_pointer(&source->session, worker_session_free);
}

bool name_source_has_worker(const struct name_source *source)
{
    return source->session != NULL;
}

struct asking {
    struct name_source *source;
    const struct file_search *search;
};

/* The first versions of a lookup stand. If the files change later, the cache is then dropped. */
static int find_debug_file(void *context, enum debug_file_kind kind, const char *name,
                           unsigned index)
{
    const struct asking *asking = context;
    struct name_source *source = asking->source;
    bool is_new =
        !g_hash_table_contains(source->lookups, &(struct lookup){kind, (char *)name, NULL});
    if (is_new && (g_hash_table_size(source->lookups) >= LOOKUPS_MAX || strlen(name) >= PATH_MAX))
        return -1;
    int fd = -1;
    g_autofree char *versions = look_up(source, asking->search, kind, name, index, &fd);
    if (is_new)
        add_lookup(source, kind, name, versions);
    return fd;
}

/* `search` may be NULL if there are no addresses. */
static const Profd__WorkerReply *call(struct name_source *source, const struct file_search *search,
                                      const uint64_t *addresses, size_t count, GError **error)
{
    struct source_context *context = source->context;
    if (source->failure)
        return error_set(error, source->failure->code, "%s", source->failure->message);
    bool is_first = !source->session;
    if (is_first && (context->waiter->signal || clock_boot_ns() > context->deadline_ns ||
                     !(source->session = worker_session_new(context->starter))))
        return error_set(error, ERROR_CUT_SHORT, "was not read");

    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.file = 1;
    request.by_address = true;
    request.offsets = (uint64_t *)addresses;
    request.n_offsets = count;
    struct asking asking = {source, search};
    struct worker_call worker_call = {&request,
                                      is_first ? source->fd : -1,
                                      context->waiter,
                                      context->deadline_ns,
                                      search ? find_debug_file : NULL,
                                      &asking};
    const Profd__WorkerReply *reply =
        worker_session_call(source->session, &worker_call, &source->failure);
    source->is_changed = true;
    if (reply && !reply->unreadable && reply->n_symbol_infos <= count &&
        (reply->n_symbol_infos || !count))
        return reply;
    if (reply)
        error_set(&source->failure, ERROR_DAMAGED, "is damaged, or is not an ELF file");
    name_source_rest(source);
    return error_set(error, source->failure->code, "%s", source->failure->message);
}

const Profd__WorkerReply *name_source_describe(struct name_source *source, GError **error)
{
    const Profd__WorkerReply *reply =
        source->description ? NULL : call(source, NULL, NULL, 0, error);
    if (reply) {
        g_autoptr(GBytes) bytes = pack(&reply->base);
        source->description =
            profd__worker_reply__unpack(NULL, borrow(bytes).len, borrow(bytes).data);
    }
    return source->description;
}

static int compare_addresses(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool name_source_ask(struct name_source *source, const struct file_search *search,
                     const uint64_t *addresses, size_t count, GError **error)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(source->answers, GSIZE_TO_POINTER(addresses[i])))
            g_array_append_val(open, addresses[i]);
    /* Neighbouring addresses share a compilation unit, which the worker then reads once. */
    g_array_sort(open, compare_addresses);
    for (size_t done = 0; done < open->len;) {
        const uint64_t *batch = &g_array_index(open, uint64_t, done);
        const Profd__WorkerReply *reply =
            call(source, search, batch, MIN(open->len - done, BATCH_ADDRESSES), error);
        if (!reply)
            return false;
        source->has_read_dwarf |= reply->has_read_dwarf;
        for (size_t i = 0; i < reply->n_symbol_infos; i++)
            g_hash_table_insert(source->answers, GSIZE_TO_POINTER(batch[i]),
                                pack(&reply->symbol_infos[i]->base));
        done += reply->n_symbol_infos;
    }
    return true;
}

Profd__WorkerSymbolInfo *name_source_answer(const struct name_source *source, uint64_t address)
{
    GBytes *bytes = g_hash_table_lookup(source->answers, GSIZE_TO_POINTER(address));
    return bytes ? profd__worker_symbol_info__unpack(NULL, borrow(bytes).len, borrow(bytes).data)
                 : NULL;
}

bool name_source_was_asked(const struct name_source *source)
{
    return g_hash_table_size(source->answers) > 0;
}

bool name_source_has_read_dwarf(const struct name_source *source)
{
    return source->has_read_dwarf;
}

static gboolean is_answered(void *lookup, void *, void *)
{
    return *((struct lookup *)lookup)->versions != '\0';
}

bool name_source_has_debug_file(const struct name_source *source)
{
    return g_hash_table_find(source->lookups, is_answered, NULL) != NULL;
}

static void add_if_missing(void *pointer, void *, void *build_ids)
{
    const struct lookup *lookup = pointer;
    if (lookup->kind == DEBUG_FILE_BY_BUILD_ID && !*lookup->versions)
        g_ptr_array_add(build_ids, g_strdup(lookup->name));
}

void name_source_list_missing(const struct name_source *source, GPtrArray *build_ids)
{
    g_hash_table_foreach(source->lookups, add_if_missing, build_ids);
}
