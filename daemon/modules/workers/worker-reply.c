#include "daemon/modules/workers/worker-reply.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/modules/module-set.h"
#include "worker/protocol/file-part.h"
#include "worker/protocol/jit-symbols.h"

#define BUILD_ID_MAX_DIGITS 256

static char *format_segments(const Profd__WorkerReply *reply)
{
    if (reply->n_segments == 0 || reply->n_segments > CODE_SEGMENTS_MAX)
        return NULL;
    GString *text = g_string_new("");
    for (size_t i = 0; i < reply->n_segments; i++) {
        const Profd__WorkerSegment *segment = reply->segments[i];
        g_string_append_printf(text, "%s%" PRIx64 ",%" PRIx64 ",%" PRIx64, i ? " " : "",
                               segment->offset, segment->size, segment->address);
    }
    return g_string_free(text, FALSE);
}

static void apply_description(struct module *module, const Profd__WorkerReply *reply)
{
    if (module->is_described)
        return;
    size_t length = strlen(reply->build_id);
    if (length > 0 && length <= BUILD_ID_MAX_DIGITS &&
        strspn(reply->build_id, "0123456789abcdef") == length)
        module->description.build_id = g_strdup(reply->build_id);
    module->description.segments = format_segments(reply);
    module->runtime = reply->runtime;
    module->runtime_version = reply->runtime_version;
    if ((module->runtime == RUNTIME_HOTSPOT || module->runtime == RUNTIME_V8) &&
        reply->runtime_symbols.len <= JIT_SYMBOLS_MAX_BYTES)
        module->runtime_symbols =
            g_bytes_new(reply->runtime_symbols.data, reply->runtime_symbols.len);
    if (module->runtime)
        module_notify_runtime_file(module);
    module->is_described = true;
}

static bool apply_rules(const Profd__WorkerReply *reply, struct module *module, size_t asked)
{
    if (!module->cache.rules)
        module->cache.rules = rule_table_new();
    /* If the module has no memory left, the requested locations get no rules. */
    if (!reply->rules ||
        (module_has_room_for_symbols(module) && !rule_table_add(module->cache.rules, reply->rules)))
        return false;

    /* A reply also has rules for nearby code, which may answer lookups that were queued after the
     * request. */
    GPtrArray *locations = module->pending[NEED_RULE].locations;
    size_t done = 0;
    for (size_t i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        location->rule = rule_table_find(module->cache.rules, location->offset);
        if (location->rule || i < asked) {
            locations->pdata[i] = locations->pdata[done];
            locations->pdata[done++] = location;
        }
    }
    module_finish_lookups(module, NEED_RULE, done);
    return true;
}

/* Returns false if the answer is malformed. If there is no memory for it, the location is left
 * unchanged. */
static bool apply_symbol_info(const Profd__WorkerSymbolInfo *reply, struct location *location,
                              enum need need)
{
    struct module *module = location->module;
    if (need == NEED_LINES && !module_set_has_room(module->set, module->uid)) {
        module->are_lines_too_large = true;
        return true;
    }
    if (!module_has_room_for_symbols(module))
        return true;
    const struct symbol_info *symbol_info =
        symbol_pool_add_reply(module_symbol_pool(module), reply);
    if (!symbol_info)
        return false;
    /* Keeps an earlier name if the new answer has none. The name may have come from a debug file
     * that can no longer be reached. */
    if (!location->symbol_info || symbol_info->frames[0].function->name ||
        !location->symbol_info->frames[0].function->name)
        location->symbol_info = symbol_info;
    location->awaits_lines = false;
    module_charge(module, module->uid);
    return true;
}

static bool apply_symbol_infos(const Profd__WorkerReply *reply, struct module *module,
                               enum need need, size_t asked)
{
    if (reply->n_symbol_infos == 0 || reply->n_symbol_infos > asked)
        return false;
    size_t done = 0;
    while (done < reply->n_symbol_infos &&
           apply_symbol_info(reply->symbol_infos[done],
                             module->pending[need].locations->pdata[done], need))
        done++;
    module_finish_lookups(module, need, done);
    return done == reply->n_symbol_infos;
}

bool worker_reply_apply(const Profd__WorkerReply *reply, struct module *module, enum need need,
                        size_t asked)
{
    apply_description(module, reply);
    return need == NEED_RULE ? apply_rules(reply, module, asked)
                             : apply_symbol_infos(reply, module, need, asked);
}
