#include "daemon/modules/workers/loaded-files.h"

#include "common/clock.h"

#define FILES_MAX 128

/* A worker above this size closes each file that has been idle for RELOAD_FACTOR times as long as
 * it took to load, within IDLE_MIN_NS and IDLE_MAX_NS. So a file that is slow to reload stays open
 * longer. */
#define GROWN_BYTES (14u << 20)
#define RELOAD_FACTOR 1000
#define IDLE_MIN_NS (20 * NS_PER_S)
#define IDLE_MAX_NS (60 * NS_PER_S)
/* A small worker keeps its files longer, because they cost little more than their descriptors. */
#define IDLE_SMALL_NS (180 * NS_PER_S)

void loaded_files_init(struct loaded_files *files)
{
    files->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    files->closing = g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

void loaded_files_clear(struct loaded_files *files)
{
    g_hash_table_unref(files->by_id);
    g_array_unref(files->closing);
}

void loaded_files_reset(struct loaded_files *files)
{
    g_hash_table_remove_all(files->by_id);
    g_array_set_size(files->closing, 0);
}

struct loaded_file *loaded_files_find(const struct loaded_files *files, uint64_t id)
{
    return g_hash_table_lookup(files->by_id, &id);
}

void loaded_files_close(struct loaded_files *files, uint64_t id)
{
    if (g_hash_table_remove(files->by_id, &id))
        g_array_append_val(files->closing, id);
}

static void close_oldest(struct loaded_files *files)
{
    g_autoptr(GList) all = g_hash_table_get_values(files->by_id);
    const struct loaded_file *oldest = all->data;
    for (GList *link = all; link; link = link->next)
        if (((const struct loaded_file *)link->data)->used_ns < oldest->used_ns)
            oldest = link->data;
    loaded_files_close(files, oldest->id);
}

void loaded_files_add(struct loaded_files *files, uint64_t id, struct opened_file opened)
{
    if (g_hash_table_size(files->by_id) >= FILES_MAX)
        close_oldest(files);
    struct loaded_file *file = g_new(struct loaded_file, 1);
    *file = (struct loaded_file){id, opened, clock_boot_ns(), 0};
    file->opened.fd = -1;
    g_hash_table_replace(files->by_id, &file->id, file);
}

void loaded_files_sweep(struct loaded_files *files, int64_t now_ns, size_t worker_bytes)
{
    g_autoptr(GList) all = g_hash_table_get_values(files->by_id);
    for (GList *link = all; link; link = link->next) {
        const struct loaded_file *file = link->data;
        int64_t keep_ns = worker_bytes > GROWN_BYTES
                              ? CLAMP(file->cost_ns * RELOAD_FACTOR, IDLE_MIN_NS, IDLE_MAX_NS)
                              : IDLE_SMALL_NS;
        if (now_ns - file->used_ns >= keep_ns)
            loaded_files_close(files, file->id);
    }
}
