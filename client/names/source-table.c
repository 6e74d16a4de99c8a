#include "client/names/source-table.h"

#include "common/error.h"

/* Each source holds a descriptor. */
#define SOURCES_MAX 256

struct source_table {
    struct source_context *context;
    char *settings;
    GPtrArray *sources; /* struct name_source, in order of opening */
    GHashTable *by_key;
};

struct source_table *source_table_new(struct source_context *context, const char *settings)
{
    struct source_table *table = g_new(struct source_table, 1);
    *table = (struct source_table){
        context,
        g_strdup(settings),
        g_ptr_array_new_with_free_func((GDestroyNotify)name_source_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return table;
}

void source_table_free(struct source_table *table)
{
    g_hash_table_unref(table->by_key);
    g_ptr_array_unref(table->sources);
    g_free(table->settings);
    g_free(table);
}

void source_table_clear(struct source_table *table)
{
    g_hash_table_remove_all(table->by_key);
    g_ptr_array_set_size(table->sources, 0);
}

void source_table_rest(struct source_table *table, unsigned kept)
{
    unsigned count = 0;
    for (guint i = 0; i < table->sources->len; i++)
        if (name_source_has_worker(table->sources->pdata[i]) && ++count > kept)
            name_source_rest(table->sources->pdata[i]);
}

static struct name_source *find_source(struct source_table *table, const struct file_search *search,
                                       const char *path, struct opened_candidate *opened)
{
    const struct profile *profile = search->profile;
    g_autofree char *cache_key =
        g_strdup_printf("names %s %u %d %s\n%s", opened->version,
                        dictionary_module(profile->dictionary, search->module)->owner_uid,
                        profile->from_file, path, table->settings);
    /* A source checks access to its debug files only when it is made, so each set of users who ran
     * the module gets its own. */
    g_autoptr(GString) key = g_string_new(cache_key);
    g_string_append_printf(key, "\n%s", profile->host ?: "");
    for (guint i = 0; i < search->runner_uids->len; i++)
        g_string_append_printf(key, " %u", g_array_index(search->runner_uids, uint32_t, i));

    struct name_source *source = g_hash_table_lookup(table->by_key, key->str);
    if (source)
        return source;
    if (table->sources->len == SOURCES_MAX)
        source_table_clear(table);
    source = name_source_new(table->context, search, cache_key, path, g_steal_fd(&opened->fd));
    g_ptr_array_add(table->sources, source);
    g_hash_table_insert(table->by_key, g_strdup(key->str), source);
    return source;
}

bool source_table_open(struct source_table *table, const struct file_search *search,
                       const struct candidate *candidate, struct matching_source *match,
                       GError **error)
{
    const struct dictionary *dictionary = search->profile->dictionary;
    const struct module_entry *module = dictionary_module(dictionary, search->module);
    struct opened_candidate opened;
    if (!file_search_open(search, candidate, &opened, error)) {
        g_prefix_error(error, "is not read: ");
        return false;
    }
    match->is_the_file_that_ran =
        candidate->place == PLACE_OWN_PATH && opened.modified_ns == module->modified_ns;
    match->source = find_source(table, search, candidate->path, &opened);
    opened_candidate_clear(&opened);

    const char *build_id = dictionary_string(dictionary, module->build_id);
    if (!(match->description = name_source_describe(match->source, error)))
        return false;
    if (match->description->is_cut_short)
        return error_set(error, ERROR_DAMAGED, "is damaged: it is cut short");
    return strcmp(match->description->build_id, build_id) == 0 ||
           error_set(error, ERROR_DAMAGED,
                     "belongs to another build: the one that ran has the build-id %s", build_id);
}
