#include "daemon/pipeline/interner.h"

#include <string.h>

/* In a location's `generation`: only waits have it so far. A sample of CPU time then adds it again,
 * so that a reply without waits knows which names it needs. */
#define ONLY_IN_WAITS (1u << 31)

/* What the interner keeps in a location's `user_data`. */
struct interned_location {
    uint32_t generation; /* of the dictionary that the other fields refer to */
    uint32_t id;
    /* Caches the last stack that ended in this location, and that stack's parent. This saves a
     * lookup, because most locations have only one caller. */
    uint32_t last_stack;
    uint32_t last_parent;
};
G_STATIC_ASSERT(sizeof(struct interned_location) <= sizeof((struct location *)0)->user_data);

/* A location in the dictionary that still lacks its final name. */
struct unnamed {
    uint32_t id;
    struct location *location; /* the list holds a reference to its module */
    int64_t seen_ns;
    bool has_symbol; /* the dictionary has its symbol, and lacks only its lines */
    bool is_of_wait;
};

/* Caches the dictionary id of each identity. Without it, every sample would hash its process and
 * all of that process's ancestors. */
#define PROCESS_CACHE_SLOTS 1024

struct cached_process {
    uint64_t serial; /* of the identity; 0 in an empty slot */
    uint32_t id;
};

struct interner {
    struct dictionary *dictionary;
    uint32_t generation;
    GArray *unnamed;
    struct cached_process processes[PROCESS_CACHE_SLOTS];
};

struct interner *interner_new(void)
{
    struct interner *interner = g_new0(struct interner, 1);
    interner->dictionary = dictionary_new();
    interner->generation = 1;
    interner->unnamed = g_array_new(FALSE, FALSE, sizeof(struct unnamed));
    return interner;
}

static void forget_unnamed(struct interner *interner)
{
    for (size_t i = 0; i < interner->unnamed->len; i++)
        module_unref(g_array_index(interner->unnamed, struct unnamed, i).location->module);
    g_array_set_size(interner->unnamed, 0);
}

void interner_free(struct interner *interner)
{
    forget_unnamed(interner);
    g_array_unref(interner->unnamed);
    dictionary_free(interner->dictionary);
    g_free(interner);
}

struct dictionary *interner_dictionary(const struct interner *interner)
{
    return interner->dictionary;
}

uint32_t interner_generation(const struct interner *interner)
{
    return interner->generation;
}

struct dictionary *interner_restart(struct interner *interner)
{
    forget_unnamed(interner);
    struct dictionary *old = interner->dictionary;
    interner->dictionary = dictionary_new();
    interner->generation++;
    memset(interner->processes, 0, sizeof interner->processes);
    return old;
}

/* The recursion is bounded by ANCESTRY_MAX_DEPTH. */
uint32_t interner_process(struct interner *interner, struct identity *identity)
{
    struct cached_process *cached = &interner->processes[identity->serial % PROCESS_CACHE_SLOTS];
    if (cached->serial == identity->serial)
        return cached->id;
    struct process_entry entry = {
        .start_ns = identity->start_ns,
        .since_ns = identity->since_ns,
        .pid = identity->pid,
        .parent = identity->parent ? interner_process(interner, identity->parent) : 0,
        .name = dictionary_add_string(interner->dictionary, identity->name),
        .cgroup = dictionary_add_string(interner->dictionary, identity->cgroup),
        .container = dictionary_add_string(interner->dictionary, identity->container),
        .host_name = dictionary_add_string(interner->dictionary, identity->host_name),
        .label = dictionary_add_string(interner->dictionary, identity->label),
        .uid = identity->uid,
        .dumpable = identity->dumpable,
    };
    memcpy(entry.nested, identity->nested, sizeof entry.nested);
    cached->serial = identity->serial;
    return cached->id = dictionary_add_process(interner->dictionary, &entry);
}

uint32_t interner_thread(struct interner *interner, const struct raw_sample *raw)
{
    struct thread_entry thread = {
        .process = interner_process(interner, raw->identity),
        .tid = raw->tid,
        .name = dictionary_add_string(interner->dictionary, raw->thread_name),
    };
    memcpy(thread.nested_tids, raw->nested_tids, sizeof thread.nested_tids);
    return dictionary_add_thread(interner->dictionary, &thread);
}

/* A runtime may keep all of a process's scripts in one module. In the dictionary, each source file
 * is a module. `function` may be NULL. */
static uint32_t add_module(struct dictionary *dictionary, const struct module *module,
                           const struct named_function *function)
{
    const struct module_description *description = &module->description;
    const char *script = description->kind == MODULE_SCRIPT && function ? function->file : NULL;
    struct module_entry entry = {
        .file_id = description->file_id,
        .modified_ns = description->modified_ns,
        .kind = description->kind,
        .path = dictionary_add_string(dictionary, script ?: description->path),
        .build_id = dictionary_add_string(dictionary, description->build_id),
        .owner_uid = description->owner_uid,
        .segments = dictionary_add_string(dictionary, description->segments),
        .language = description->language,
        .unread_reason = dictionary_add_string(dictionary, description->unread_reason),
    };
    return dictionary_add_module(dictionary, &entry);
}

static void name_location(struct dictionary *dictionary, uint32_t id,
                          const struct location *location)
{
    uint32_t module = dictionary_location(dictionary, id)->module;
    bool is_script = location->module->description.kind == MODULE_SCRIPT;
    struct source_frame frames[INLINE_MAX_DEPTH];
    size_t count = MIN(location->symbol_info->count, INLINE_MAX_DEPTH);
    for (size_t i = 0; i < count; i++) {
        const struct named_frame *frame = &location->symbol_info->frames[i];
        struct function_entry function = {
            .address = frame->function->address,
            .module = i > 0 && is_script ? add_module(dictionary, location->module, frame->function)
                                         : module,
            .name = dictionary_add_string(dictionary, frame->function->name),
            .file = dictionary_add_string(dictionary, frame->function->file),
            .line = frame->function->line,
            .size = frame->function->size,
            .debug_info = frame->function->debug_info,
            .signature = dictionary_add_string(dictionary, frame->function->signature),
            .is_public = frame->function->is_public,
            .line_count = frame->function->line_count,
        };
        frames[i].function = dictionary_add_function(dictionary, &function);
        frames[i].file = dictionary_add_string(dictionary, frame->file);
        frames[i].line = frame->line;
    }
    dictionary_name_location(dictionary, id, frames, count);
}

static uint32_t add_location(struct interner *interner, struct location *location, int64_t seen_ns,
                             bool is_wait)
{
    struct dictionary *dictionary = interner->dictionary;
    const struct symbol_info *name = location->symbol_info;
    uint32_t module =
        add_module(dictionary, location->module, name ? name->frames[0].function : NULL);
    uint32_t id = dictionary_add_location(dictionary, module, location->offset);
    if (location->symbol_info)
        name_location(dictionary, id, location);
    if (!location->symbol_info || location->awaits_lines) {
        struct unnamed unnamed = {id, location, seen_ns, location->symbol_info != NULL, is_wait};
        module_ref(location->module);
        g_array_append_val(interner->unnamed, unnamed);
    }
    return id;
}

uint32_t interner_stack(struct interner *interner, uint32_t root, const struct frame_list *frames,
                        int64_t seen_ns, bool is_wait)
{
    uint32_t mark = is_wait ? ONLY_IN_WAITS : 0;
    uint32_t stack = root;
    for (size_t i = frames->count; i-- > 0;) {
        struct location *location = frames->frames[i].location;
        struct interned_location *interned = (struct interned_location *)location->user_data;
        if ((interned->generation & ~mark) != interner->generation)
            *interned = (struct interned_location){
                .generation = interner->generation | mark,
                .id = add_location(interner, location, seen_ns, is_wait)};
        if (!interned->last_stack || interned->last_parent != stack) {
            interned->last_parent = stack;
            interned->last_stack = dictionary_add_stack(interner->dictionary, stack, interned->id);
        }
        stack = interned->last_stack;
    }
    return stack;
}

void interner_take_names(struct interner *interner)
{
    struct unnamed *list = (void *)interner->unnamed->data;
    size_t kept = 0;
    for (size_t i = 0; i < interner->unnamed->len; i++) {
        const struct location *location = list[i].location;
        if (location->symbol_info && !(location->awaits_lines && list[i].has_symbol))
            name_location(interner->dictionary, list[i].id, location);
        list[i].has_symbol = location->symbol_info != NULL;
        if (location->symbol_info && !location->awaits_lines)
            module_unref(location->module);
        else
            list[kept++] = list[i];
    }
    g_array_set_size(interner->unnamed, kept);
}

void interner_take_late_name(struct interner *interner, const struct location *location)
{
    const struct interned_location *interned = (const void *)location->user_data;
    if ((interned->generation & ~ONLY_IN_WAITS) == interner->generation)
        name_location(interner->dictionary, interned->id, location);
}

int64_t interner_unnamed_since_ns(const struct interner *interner, bool with_waits)
{
    int64_t oldest_ns = INT64_MAX;
    for (size_t i = 0; i < interner->unnamed->len; i++) {
        const struct unnamed *unnamed = &g_array_index(interner->unnamed, struct unnamed, i);
        if (with_waits || !unnamed->is_of_wait)
            oldest_ns = MIN(oldest_ns, unnamed->seen_ns);
    }
    return oldest_ns;
}

bool interner_has_all_symbols(const struct interner *interner)
{
    for (size_t i = 0; i < interner->unnamed->len; i++)
        if (!g_array_index(interner->unnamed, struct unnamed, i).has_symbol)
            return false;
    return true;
}
