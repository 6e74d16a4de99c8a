#include "client/model/frames.h"

#include <inttypes.h>
#include <string.h>

#include "client/model/code-segments.h"
#include "client/model/function-identity.h"
#include "client/model/module-labels.h"
#include "client/model/runtimes.h"
#include "common/stream/intern-table.h"

struct expansion {
    struct frame *frames;
    size_t count;
};

struct frame_table {
    const struct dictionary *dictionary;
    bool with_inlined;
    GPtrArray *module_labels;
    struct function_identities *named_code;
    struct intern_table functions; /* const struct function * */
    /* functions without a symbol, each allocated together with its name */
    GPtrArray *owned;
    struct expansion *expansions; /* indexed by dictionary location id */
    uint32_t location_count;
    /* These arrays are indexed by dictionary function id. */
    guint *occurrences; /* the entry's index in `named_code`, plus one */
    uint32_t *merged;   /* the entry's id in `functions`, or 0 until first use */
};

static const char *module_name(const struct dictionary *dictionary,
                               const struct module_entry *module)
{
    if (module->kind == MODULE_KERNEL)
        return "[kernel]";
    const char *path = dictionary_string(dictionary, module->path);
    const char *slash = strrchr(path, '/');
    bool is_built_in = module->kind == MODULE_SCRIPT && script_path_is_built_in(path);
    const char *name = slash && !is_built_in ? slash + 1 : path;
    return *name ? name : "[unknown]";
}

static enum function_kind kind_in(const struct module_entry *module)
{
    return module->kind == MODULE_KERNEL ? FUNCTION_KERNEL : FUNCTION_USER;
}

/* A script's absolute path is one file, whichever user or container ran it. A relative path is a
 * different file in each working directory, which the low half of `file_id` identifies. */
static uint64_t build_of(const struct dictionary *dictionary, uint32_t module_id)
{
    const struct module_entry *module = dictionary_module(dictionary, module_id);
    if (module->kind != MODULE_SCRIPT)
        return module->build_id ?: (uint64_t)module_id << 32;
    const char *path = dictionary_string(dictionary, module->path);
    return *path == '/' || script_path_names_no_file(path) ? 0 : (uint32_t)module->file_id;
}

static struct function_occurrence occurrence_of(const struct frame_table *table,
                                                const struct function_entry *entry)
{
    const struct dictionary *dictionary = table->dictionary;
    const struct module_entry *module = dictionary_module(dictionary, entry->module);
    struct function function = {
        .name = dictionary_string(dictionary, entry->name),
        .module = module_name(dictionary, module),
        .module_label = table->module_labels->pdata[entry->module],
        .kind = kind_in(module),
        .signature = entry->signature ? dictionary_string(dictionary, entry->signature) : NULL,
        .file = entry->file ? dictionary_string(dictionary, entry->file) : NULL,
        .line = entry->file ? entry->line : 0,
        /* The address helps to identify a function only in a file. Generated code moves, and the
         * kernel's symbols do not show when two addresses are parts of one function. */
        .address = module->kind == MODULE_FILE ? entry->address : 0,
        .is_public = entry->is_public,
        .is_script = module->kind == MODULE_SCRIPT,
        .language = module->kind == MODULE_SCRIPT ? runtime_language_key(module->language) : NULL,
    };
    enum code_role role = runtime_role(dictionary, module, function.name);
    function.is_runtime = role == ROLE_RUNTIME;
    function.is_host = role == ROLE_HOST;
    return (struct function_occurrence){function, build_of(dictionary, entry->module)};
}

/* Collects the functions that have a name. It walks the locations and not the function entries,
 * because an entry stays in the dictionary after a better name has replaced it. */
static void find_named_code(struct frame_table *table)
{
    g_autoptr(GArray) occurrences = g_array_new(FALSE, FALSE, sizeof(struct function_occurrence));
    for (uint32_t location = 1; location <= table->location_count; location++) {
        size_t count;
        const struct source_frame *frames = dictionary_frames(table->dictionary, location, &count);
        for (size_t i = 0; i < count; i++) {
            uint32_t id = frames[i].function;
            if (table->occurrences[id] || !dictionary_function(table->dictionary, id)->name)
                continue;
            struct function_occurrence occurrence =
                occurrence_of(table, dictionary_function(table->dictionary, id));
            table->occurrences[id] = g_array_append_val(occurrences, occurrence)->len;
        }
    }
    table->named_code = function_identities_new(occurrences, OCCURRENCES_OF_ENTRIES);
}

struct frame_table *frame_table_new(const struct dictionary *dictionary, bool with_inlined)
{
    size_t entries = (size_t)dictionary_count(dictionary, ENTRY_FUNCTION) + 1;
    struct frame_table *table = g_new(struct frame_table, 1);
    table->dictionary = dictionary;
    table->with_inlined = with_inlined;
    table->module_labels = module_labels_new(dictionary);
    intern_table_init(&table->functions, sizeof(struct function *));
    table->owned = g_ptr_array_new_with_free_func(g_free);
    table->location_count = dictionary_count(dictionary, ENTRY_LOCATION);
    table->expansions = g_new0(struct expansion, (size_t)table->location_count + 1);
    table->occurrences = g_new0(guint, entries);
    table->merged = g_new0(uint32_t, entries);
    find_named_code(table);
    return table;
}

void frame_table_free(struct frame_table *table)
{
    if (!table)
        return;
    for (size_t location = 0; location <= table->location_count; location++)
        g_free(table->expansions[location].frames);
    function_identities_free(table->named_code);
    intern_table_clear(&table->functions);
    g_ptr_array_unref(table->owned);
    g_ptr_array_unref(table->module_labels);
    g_free(table->expansions);
    g_free(table->occurrences);
    g_free(table->merged);
    g_free(table);
}

const GPtrArray *frame_table_named_code(const struct frame_table *table)
{
    return function_identities_functions(table->named_code);
}

void frame_table_collect_code(const struct frame_table *table, uint32_t location, GHashTable *code)
{
    size_t count;
    const struct source_frame *frames = dictionary_frames(table->dictionary, location, &count);
    for (size_t i = 0; i < (table->with_inlined ? count : MIN(count, 1)); i++) {
        guint occurrence = table->occurrences[frames[i].function];
        if (occurrence)
            g_hash_table_add(
                code, (void *)function_identities_function(table->named_code, occurrence - 1));
    }
}

static bool function_equals(const void *entry, const void *key, size_t key_bytes G_GNUC_UNUSED)
{
    return function_compare(*(struct function *const *)entry, key) == 0;
}

/* Returns 0 if the function is not in the table. Always sets *hash. */
static uint32_t find_function(const struct frame_table *table, const struct function *function,
                              uint32_t *hash)
{
    const char *label = function_label(function);
    *hash = intern_table_hash(&table->functions, label, strlen(label)) * 31 +
            intern_table_hash(&table->functions, function->module, strlen(function->module));
    return intern_table_find(&table->functions, function, 0, *hash, function_equals);
}

/* Adds the function with a copy of its name, if it is new. */
static uint32_t add_copy(struct frame_table *table, struct function function)
{
    uint32_t hash;
    uint32_t id = find_function(table, &function, &hash);
    if (id)
        return id;

    size_t name_bytes = strlen(function.name) + 1;
    struct function *copy = g_malloc(sizeof *copy + name_bytes);
    *copy = function;
    copy->name = memcpy(copy + 1, function.name, name_bytes);
    g_ptr_array_add(table->owned, copy);
    return intern_table_insert(&table->functions, &copy, hash);
}

uint32_t frame_table_add_name(struct frame_table *table, const char *name, const char *module,
                              enum function_kind kind)
{
    return add_copy(table, (struct function){.name = name, .module = module, .kind = kind});
}

const struct function *frame_table_function(const struct frame_table *table, uint32_t id)
{
    return *(struct function **)intern_table_entry(&table->functions, id);
}

uint32_t frame_table_function_count(const struct frame_table *table)
{
    return table->functions.count;
}

static uint32_t add_named(struct frame_table *table, uint32_t entry)
{
    const struct function *function =
        function_identities_function(table->named_code, table->occurrences[entry] - 1);
    uint32_t hash;
    return find_function(table, function, &hash)
               ?: intern_table_insert(&table->functions, &function, hash);
}

/* Code without a symbol is named "MODULE+0xADDRESS", or just "MODULE" if `address` is 0. */
static uint32_t add_unnamed(struct frame_table *table, uint32_t module_id, uint64_t address)
{
    const struct module_entry *module = dictionary_module(table->dictionary, module_id);
    const char *name = module_name(table->dictionary, module);
    g_autofree char *placed = address ? g_strdup_printf("%s+0x%" PRIx64, name, address) : NULL;
    struct function function = {
        .name = placed ?: name,
        .module = name,
        .module_label = table->module_labels->pdata[module_id],
        .kind = kind_in(module),
        .is_runtime = runtime_role(table->dictionary, module, "") == ROLE_RUNTIME,
    };
    return add_copy(table, function);
}

static uint32_t function_at(struct frame_table *table, const struct frame *frame)
{
    uint32_t id = frame->source.function;
    const struct function_entry *entry = dictionary_function(table->dictionary, id);
    if (entry->name || entry->address) {
        if (!table->merged[id])
            table->merged[id] = entry->name ? add_named(table, id)
                                            : add_unnamed(table, entry->module, entry->address);
        return table->merged[id];
    }

    /* The start of the function is unknown. Code in a file is named by its address, which the user
     * can look up. Other code is named by its module alone, because naming generated code by
     * address would split one function into hundreds. */
    const struct location_entry *location = dictionary_location(table->dictionary, frame->location);
    if (dictionary_module(table->dictionary, location->module)->kind != MODULE_FILE)
        return add_unnamed(table, location->module, 0);
    struct address_map map = address_map_stated(table->dictionary, location->module);
    uint64_t address;
    return add_unnamed(table, location->module,
                       address_map_find(&map, location->offset, &address) ? address
                                                                          : location->offset);
}

static uint32_t module_of(const struct dictionary *dictionary, const struct frame *frame)
{
    uint32_t outer = dictionary_location(dictionary, frame->location)->module;
    uint32_t own = dictionary_function(dictionary, frame->source.function)->module;
    return dictionary_module(dictionary, outer)->kind == MODULE_SCRIPT &&
                   dictionary_module(dictionary, own)->kind == MODULE_SCRIPT
               ? own
               : outer;
}

const struct frame *frame_table_expand(struct frame_table *table, uint32_t location, size_t *count)
{
    struct expansion *expansion = &table->expansions[location];
    if (!expansion->frames) {
        size_t named;
        const struct source_frame *sources = dictionary_frames(table->dictionary, location, &named);
        expansion->count = table->with_inlined ? MAX(named, 1) : 1;
        expansion->frames = g_new(struct frame, expansion->count);
        for (size_t i = 0; i < expansion->count; i++) {
            struct frame *frame = &expansion->frames[i];
            *frame =
                (struct frame){.location = location, .inlined = i > 0, .follows_holder = i > 0};
            if (named)
                frame->source = sources[i];
            frame->module = module_of(table->dictionary, frame);
            frame->function = function_at(table, frame);
        }
    }
    *count = expansion->count;
    return expansion->frames;
}
