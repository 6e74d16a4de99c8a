#include "client/analysis/module-matching.h"

#include <inttypes.h>

#include "client/analysis/container-matching.h"
#include "client/analysis/functions.h"
#include "client/model/function-identity.h"
#include "client/model/runtimes.h"

#define PROCESS_NAME_MAX_BYTES 15

/* A process or a module on one side of the diff. */
struct entity {
    const char *name;
    const char *label; /* a binary's `module_label` */
    char *stem;
    char *build; /* identifies a module's build; "" if unknown or if there are several */
    int64_t time_ns;
    const struct entity *partner;
};

struct module_matching {
    GTree *processes[SIDE_COUNT]; /* struct entity, by name */
    GTree *modules[SIDE_COUNT];
    struct container_matching *containers;
    bool roots_are_containers;
    GArray *renamings;
    GString *name;
    struct function_identities *functions;
    GHashTable
        *occurrences; /* maps either side's functions to their index in `functions`, plus one */
};

static void entity_free(void *data)
{
    struct entity *entity = data;
    g_free(entity->stem);
    g_free(entity->build);
    g_free(entity);
}

static int compare_names(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

/* Returns the position of the ".so" in a library's name, or NULL. */
static const char *library_suffix(const char *name)
{
    return strstr(name, ".so.") ?: g_str_has_suffix(name, ".so") ? strrchr(name, '.') : NULL;
}

/* Returns "libfoo.so" for libfoo.so.1.2 and libfoo-1.2.so, and "python" for python3.11. */
static char *without_version(const char *name)
{
    const char *suffix = library_suffix(name);
    size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    while (length > 1 && strchr("0123456789.-_", name[length - 1]))
        length--;
    return g_strdup_printf("%.*s%s", (int)length, name, suffix ? ".so" : "");
}

static struct entity *note_entity(GTree *entities, const char *name, int64_t time_ns)
{
    struct entity *entity = g_tree_lookup(entities, name);
    if (!entity) {
        entity = g_new(struct entity, 1);
        *entity = (struct entity){.name = name, .stem = without_version(name)};
        g_tree_insert(entities, (char *)name, entity);
    }
    entity->time_ns = MAX(entity->time_ns, time_ns);
    return entity;
}

static char *describe_build(const struct dictionary *dictionary, const struct module_entry *module)
{
    if (module->build_id || !module->modified_ns)
        return g_strdup(dictionary_string(dictionary, module->build_id));
    return g_strdup_printf("%" PRIu64 " %" PRId64, module->file_id, module->modified_ns);
}

static void note_builds(GTree *modules, const struct dictionary *dictionary)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        const char *path = dictionary_string(dictionary, module->path);
        const char *slash = strrchr(path, '/');
        struct entity *entity = g_tree_lookup(modules, slash ? slash + 1 : path);
        if (!entity)
            continue;
        g_autofree char *build = describe_build(dictionary, module);
        if (!entity->build)
            entity->build = g_steal_pointer(&build);
        else if (strcmp(entity->build, build) != 0)
            entity->build[0] = '\0';
    }
}

static bool is_top_level(const struct function *function)
{
    return strcmp(function->name, "<module>") == 0 ||
           (strcmp(function->name, "(anonymous)") == 0 && function->line == 1 && function->file &&
            !script_path_is_built_in(function->file));
}

static void gather_entities(struct module_matching *matching, enum side side,
                            const struct view *view)
{
    matching->processes[side] = g_tree_new_full(compare_names, NULL, NULL, entity_free);
    matching->modules[side] = g_tree_new_full(compare_names, NULL, NULL, entity_free);
    for (uint32_t id = view_path(view, 0)->first_child; id;) {
        const struct path *path = view_path(view, id);
        note_entity(matching->processes[side], view_function(view, path->function)->name,
                    path->total_ns);
        id = path->next_sibling;
    }
    g_autoptr(GArray) times = functions_rank(view);
    for (guint i = 0; i < times->len; i++) {
        const struct function_time *time = &g_array_index(times, struct function_time, i);
        const struct function *function = view_function(view, time->function);
        /* A script can be the main program only by the time under its top-level code. Otherwise
         * two libraries that replace each other would be paired. */
        bool may_be_main = !function->is_script || is_top_level(function);
        struct entity *module = note_entity(matching->modules[side], function->module,
                                            may_be_main ? time->total_ns : 0);
        module->label = function->is_script ? NULL : function->module_label;
    }
    note_builds(matching->modules[side], view->profile->dictionary);
}

static void pair(struct entity *old, struct entity *new)
{
    if (!old || !new)
        return;
    old->partner = new;
    new->partner = old;
}

/* Returns the entities that have no partner yet, keyed by `stem`, the name without its version. The
 * value is NULL if several entities share the stem. */
static GTree *unpaired_by_stem(GTree *entities)
{
    GTree *unpaired = g_tree_new_with_data(compare_names, NULL);
    for (GTreeNode *node = g_tree_node_first(entities); node; node = g_tree_node_next(node)) {
        struct entity *entity = g_tree_node_value(node);
        if (!entity->partner)
            g_tree_insert(unpaired, entity->stem,
                          g_tree_lookup_node(unpaired, entity->stem) ? NULL : entity);
    }
    return unpaired;
}

static struct entity *unpaired_main_program(GTree *entities, const struct view *view)
{
    struct entity *found = NULL;
    int64_t most_ns = view_path(view, 0)->total_ns / 2;
    for (GTreeNode *node = g_tree_node_first(entities); node; node = g_tree_node_next(node)) {
        struct entity *entity = g_tree_node_value(node);
        bool is_program = *entity->name && *entity->name != '[' && !library_suffix(entity->name);
        if (is_program && !entity->partner && entity->time_ns > most_ns) {
            found = entity;
            most_ns = entity->time_ns;
        }
    }
    return found;
}

static void pair_by_name(GTree *const entities[SIDE_COUNT])
{
    for (GTreeNode *node = g_tree_node_first(entities[SIDE_OLD]); node;
         node = g_tree_node_next(node))
        pair(g_tree_node_value(node), g_tree_lookup(entities[SIDE_NEW], g_tree_node_key(node)));
}

static void pair_by_stem(GTree *const entities[SIDE_COUNT])
{
    g_autoptr(GTree) old_stems = unpaired_by_stem(entities[SIDE_OLD]);
    g_autoptr(GTree) new_stems = unpaired_by_stem(entities[SIDE_NEW]);
    for (GTreeNode *node = g_tree_node_first(old_stems); node; node = g_tree_node_next(node))
        pair(g_tree_node_value(node), g_tree_lookup(new_stems, g_tree_node_key(node)));
}

/* In history, the busiest programs of two periods may be unrelated. */
static bool pairs_main_programs(const struct view *const views[SIDE_COUNT])
{
    for (int side = 0; side < SIDE_COUNT; side++)
        if (views[side]->profile->extent == EXTENT_STRETCH && !views[side]->profile->from_file)
            return false;
    return true;
}

static void pair_main_programs(GTree *const entities[SIDE_COUNT],
                               const struct view *const views[SIDE_COUNT])
{
    if (pairs_main_programs(views))
        pair(unpaired_main_program(entities[SIDE_OLD], views[SIDE_OLD]),
             unpaired_main_program(entities[SIDE_NEW], views[SIDE_NEW]));
}

/* Returns the unpaired process that is named after the module, or NULL. The kernel truncates
 * process names. */
static struct entity *unpaired_process_of(GTree *processes, const struct entity *module)
{
    g_autofree char *name = g_strndup(module->name, PROCESS_NAME_MAX_BYTES);
    struct entity *process = g_tree_lookup(processes, name);
    return process && !process->partner ? process : NULL;
}

/* Pairs the processes whose executables are paired. This catches a program whose children do most
 * of the work: its process is not the busiest, but its executable has been paired. */
static void pair_processes_by_program(struct module_matching *matching)
{
    GTree *modules = matching->modules[SIDE_OLD];
    for (GTreeNode *node = g_tree_node_first(modules); node; node = g_tree_node_next(node)) {
        const struct entity *module = g_tree_node_value(node);
        if (module->partner)
            pair(unpaired_process_of(matching->processes[SIDE_OLD], module),
                 unpaired_process_of(matching->processes[SIDE_NEW], module->partner));
    }
}

static void pair_roots(struct module_matching *matching, const struct view *const views[SIDE_COUNT])
{
    enum grouping by = views[SIDE_NEW]->filters->by;
    matching->containers = container_matching_new(views[SIDE_OLD]->profile->dictionary,
                                                  views[SIDE_NEW]->profile->dictionary);
    matching->roots_are_containers = by == GROUP_BY_CONTAINER;
    pair_by_name(matching->processes);
    if (by == GROUP_BY_PROCESS)
        pair_by_stem(matching->processes);
    if (by == GROUP_BY_PROCESS || by == GROUP_BY_LABEL) {
        pair_main_programs(matching->processes, views);
        pair_processes_by_program(matching);
    }
}

static void list_renamings(GArray *renamings, GTree *old, bool is_process)
{
    for (GTreeNode *node = g_tree_node_first(old); node; node = g_tree_node_next(node)) {
        const struct entity *entity = g_tree_node_value(node);
        if (!entity->partner || strcmp(entity->name, entity->partner->name) == 0)
            continue;
        struct renaming renaming = {{entity->name, entity->partner->name}, is_process};
        g_array_append_val(renamings, renaming);
    }
}

/* Returns the name that a paired process or module has on the new side. */
static const char *common_name(const struct entity *entity, enum side side)
{
    return (side == SIDE_OLD ? entity->partner : entity)->name;
}

/* Gives the function the module that is paired with its own on the new side. */
static void rename_module(struct function *function, const struct entity *module, enum side side)
{
    if (strcmp(function->module, common_name(module, side)) == 0)
        return;
    function->module = module->partner->name;
    function->module_label = module->partner->label;
}

static void pair_functions(struct module_matching *matching,
                           const struct view *const views[SIDE_COUNT])
{
    g_autoptr(GArray) occurrences = g_array_new(FALSE, FALSE, sizeof(struct function_occurrence));
    matching->occurrences = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const GPtrArray *code = view_named_code(views[side]);
        for (guint i = 0; i < code->len; i++) {
            struct function_occurrence occurrence = {*(const struct function *)code->pdata[i],
                                                     side};
            const struct entity *module =
                g_tree_lookup(matching->modules[side], occurrence.function.module);
            if (module && module->partner)
                rename_module(&occurrence.function, module, side);
            g_array_append_val(occurrences, occurrence);
            g_hash_table_insert(matching->occurrences, code->pdata[i],
                                GUINT_TO_POINTER(occurrences->len));
        }
    }
    matching->functions = function_identities_new(occurrences, OCCURRENCES_OF_PROFILES);
}

struct module_matching *module_matching_new(const struct view *const views[SIDE_COUNT])
{
    struct module_matching *matching = g_new(struct module_matching, 1);
    matching->renamings = g_array_new(FALSE, FALSE, sizeof(struct renaming));
    matching->name = g_string_new(NULL);
    gather_entities(matching, SIDE_OLD, views[SIDE_OLD]);
    gather_entities(matching, SIDE_NEW, views[SIDE_NEW]);
    pair_by_name(matching->modules);
    pair_by_stem(matching->modules);
    pair_main_programs(matching->modules, views);
    pair_roots(matching, views);
    pair_functions(matching, views);
    list_renamings(matching->renamings, matching->processes[SIDE_OLD], true);
    list_renamings(matching->renamings, matching->modules[SIDE_OLD], false);
    return matching;
}

void module_matching_free(struct module_matching *matching)
{
    if (!matching)
        return;
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_tree_unref(matching->processes[side]);
        g_tree_unref(matching->modules[side]);
    }
    container_matching_free(matching->containers);
    function_identities_free(matching->functions);
    g_hash_table_unref(matching->occurrences);
    g_array_unref(matching->renamings);
    g_string_free(matching->name, TRUE);
    g_free(matching);
}

/* Returns the "+0x1a2b0" at the end of the name of code without a symbol, or NULL. */
static const char *offset_of(const struct function *function)
{
    if (!g_str_has_prefix(function->name, function->module))
        return NULL;
    const char *rest = function->name + strlen(function->module);
    return g_str_has_prefix(rest, "+0x") ? rest : NULL;
}

struct function module_matching_translate(struct module_matching *matching, enum side side,
                                          const struct function *function, bool *pooled)
{
    guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(matching->occurrences, function));
    *pooled = false;
    if (occurrence)
        return *function_identities_function(matching->functions, occurrence - 1);

    struct function common = *function;
    bool is_process = function->kind == FUNCTION_PROCESS;
    if (is_process && matching->roots_are_containers) {
        common.name = module_matching_container(matching, side, function->name);
        return common;
    }
    const struct entity *entity = is_process
                                      ? g_tree_lookup(matching->processes[side], function->name)
                                      : g_tree_lookup(matching->modules[side], function->module);
    if (!entity || !entity->partner)
        return common;
    if (is_process)
        common.name = common_name(entity, side);
    else
        rename_module(&common, entity, side);

    const char *offset = is_process ? NULL : offset_of(function);
    if (offset) {
        *pooled = !entity->build || !*entity->build ||
                  g_strcmp0(entity->build, entity->partner->build) != 0;
        g_string_printf(matching->name, "%s%s", common.module, *pooled ? "+[unnamed]" : offset);
        common.name = matching->name->str;
    }
    return common;
}

const char *module_matching_container(const struct module_matching *matching, enum side side,
                                      const char *shown)
{
    return container_matching_name(matching->containers, side == SIDE_NEW, shown);
}

const GArray *module_matching_renamings(const struct module_matching *matching)
{
    return matching->renamings;
}
