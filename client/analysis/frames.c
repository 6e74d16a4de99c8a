#include "client/analysis/frames.h"

#include <inttypes.h>
#include <string.h>

#include "common/stream/intern-table.h"

struct expansion {
    struct frame *frames;
    size_t count;
};

struct frame_table {
    const struct dictionary *dictionary;
    struct intern_table functions; /* struct function *, each one block with its name */
    struct expansion *expansions;  /* by location */
    uint32_t location_count;
    uint32_t *merged; /* by the dictionary's function; 0 until it is met */
};

struct frame_table *frame_table_new(const struct dictionary *dictionary)
{
    struct frame_table *table = g_new(struct frame_table, 1);
    table->dictionary = dictionary;
    intern_table_init(&table->functions, sizeof(struct function *));
    table->location_count = dictionary_count(dictionary, ENTRY_LOCATION);
    table->expansions = g_new0(struct expansion, (size_t)table->location_count + 1);
    table->merged = g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_FUNCTION) + 1);
    return table;
}

void frame_table_free(struct frame_table *table)
{
    if (!table)
        return;
    for (size_t location = 0; location <= table->location_count; location++)
        g_free(table->expansions[location].frames);
    for (uint32_t id = table->functions.count; id > 0; id--)
        g_free((void *)frame_table_function(table, id));
    intern_table_clear(&table->functions);
    g_free(table->expansions);
    g_free(table->merged);
    g_free(table);
}

int function_compare(const struct function *left, const struct function *right)
{
    int order = strcmp(left->name, right->name);
    if (!order)
        order = strcmp(left->module, right->module);
    return order ? order : (int)left->kind - (int)right->kind;
}

static bool function_equals(const void *entry, const void *key, size_t key_bytes G_GNUC_UNUSED)
{
    return function_compare(*(struct function *const *)entry, key) == 0;
}

uint32_t frame_table_add_function(struct frame_table *table, const struct function *function)
{
    size_t name_bytes = strlen(function->name) + 1;
    size_t module_bytes = strlen(function->module) + 1;
    uint32_t hash = intern_table_hash(&table->functions, function->name, name_bytes) * 31 +
                    intern_table_hash(&table->functions, function->module, module_bytes);
    uint32_t id = intern_table_find(&table->functions, function, 0, hash, function_equals);
    if (id)
        return id;

    struct function *copy = g_malloc(sizeof *copy + name_bytes + module_bytes);
    char *text = (char *)(copy + 1);
    copy->name = memcpy(text, function->name, name_bytes);
    copy->module = memcpy(text + name_bytes, function->module, module_bytes);
    copy->kind = function->kind;
    return intern_table_insert(&table->functions, &copy, hash);
}

const struct function *frame_table_function(const struct frame_table *table, uint32_t id)
{
    return *(struct function **)intern_table_entry(&table->functions, id);
}

uint32_t frame_table_function_count(const struct frame_table *table)
{
    return table->functions.count;
}

static const char *module_name(const struct dictionary *dictionary,
                               const struct module_entry *module)
{
    if (module->kind == MODULE_KERNEL)
        return "[kernel]";
    const char *path = dictionary_string(dictionary, module->path);
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return *name ? name : "[unknown]";
}

/* `address` names code that has no symbol; without one, the module's name has to do. */
static uint32_t add_code(struct frame_table *table, uint32_t module_id, uint32_t name,
                         uint64_t address)
{
    const struct module_entry *module = dictionary_module(table->dictionary, module_id);
    struct function function = {
        .name = dictionary_string(table->dictionary, name),
        .module = module_name(table->dictionary, module),
        .kind = module->kind == MODULE_KERNEL ? FUNCTION_KERNEL : FUNCTION_USER,
    };
    g_autofree char *placed = NULL;
    if (!name && address)
        function.name = placed = g_strdup_printf("%s+0x%" PRIx64, function.module, address);
    else if (!name)
        function.name = function.module;
    return frame_table_add_function(table, &function);
}

static uint32_t function_at(struct frame_table *table, const struct frame *frame)
{
    uint32_t id = frame->source.function;
    const struct function_entry *entry = dictionary_function(table->dictionary, id);
    if (entry->name || entry->address) {
        if (!table->merged[id])
            table->merged[id] = add_code(table, entry->module, entry->name, entry->address);
        return table->merged[id];
    }

    /* Not even the function's start is known. An offset in a file can still be looked up; an
     * address in generated code would only split one function into hundreds. */
    const struct location_entry *location = dictionary_location(table->dictionary, frame->location);
    bool in_file = dictionary_module(table->dictionary, location->module)->kind == MODULE_FILE;
    return add_code(table, location->module, 0, in_file ? location->offset : 0);
}

const struct frame *frame_table_expand(struct frame_table *table, uint32_t location, size_t *count)
{
    struct expansion *expansion = &table->expansions[location];
    if (!expansion->frames) {
        size_t named;
        const struct source_frame *sources = dictionary_frames(table->dictionary, location, &named);
        expansion->count = MAX(named, 1);
        expansion->frames = g_new(struct frame, expansion->count);
        for (size_t i = 0; i < expansion->count; i++) {
            struct frame *frame = &expansion->frames[i];
            *frame = (struct frame){.location = location, .inlined = i > 0};
            if (named)
                frame->source = sources[i];
            frame->function = function_at(table, frame);
        }
    }
    *count = expansion->count;
    return expansion->frames;
}
