#include "daemon/modules/pending-lookups.h"

#include <string.h>

#include "daemon/modules/module-set.h"

void location_fail_lookup(struct location *location, enum need need)
{
    struct module *module = location->module;
    enum module_kind kind = module->description.kind;
    if (need == NEED_NAME && !location->symbol_info)
        location->symbol_info = symbol_info_unknown();
    if (need == NEED_LINES && location->awaits_lines) {
        location->awaits_lines = false;
        if (module->are_lines_too_large)
            location->symbol_info =
                symbol_pool_add_too_large(module_symbol_pool(module), location->symbol_info);
    }
    if (need == NEED_RULE && !location->rule && kind != MODULE_KERNEL)
        location->rule = kind == MODULE_ANONYMOUS ? unwind_rule_absent() : unwind_rule_unreadable();
}

void location_request_lookup(struct location *location, enum need need)
{
    struct pending_lookups *pending = &location->module->pending[need];
    location->awaits_lines |= need == NEED_LINES;
    if (pending->is_abandoned) {
        location_fail_lookup(location, need);
        return;
    }
    g_ptr_array_add(pending->locations, location);
    if (!pending->is_scheduled) {
        pending->is_scheduled = true;
        module_notify_wanted(module_ref(location->module), need);
    }
}

void module_finish_lookups(struct module *module, enum need need, size_t count)
{
    GPtrArray *locations = module->pending[need].locations;
    for (size_t i = 0; i < count; i++) {
        struct location *location = locations->pdata[i];
        location_fail_lookup(location, need);
        if (need == NEED_NAME && symbol_info_awaits_dwarf(location->symbol_info))
            location_request_lookup(location, NEED_LINES);
    }
    g_ptr_array_remove_range(locations, 0, count);
    module_charge(module, module->uid);
    if (count > 0)
        module_set_notify_progress(module->set);
}

bool module_unschedule(struct module *module, enum need need)
{
    struct pending_lookups *pending = &module->pending[need];
    if (pending->locations->len > 0)
        return false;
    pending->is_scheduled = false;
    module_unref(module);
    return true;
}

static void retry_name(struct location *location, bool all_without_lines)
{
    const struct symbol_info *info = location->symbol_info;
    bool lacks_only_lines = symbol_info_awaits_dwarf(info);
    if (!lacks_only_lines && info != symbol_info_unknown() &&
        !(all_without_lines && info->frames[0].function->debug_info == DEBUG_INFO_ABSENT))
        return;
    memset(location->user_data, 0, sizeof location->user_data);
    if (!lacks_only_lines)
        location->symbol_info = NULL;
    location_request_lookup(location, lacks_only_lines ? NEED_LINES : NEED_NAME);
}

void module_retry_lookups(struct module *module, bool all_without_lines)
{
    if (!module->has_failed_lookups && !all_without_lines)
        return;
    module->has_failed_lookups = false;
    g_autoptr(GPtrArray) locations = location_table_list(&module->cache.locations);
    for (guint i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        if (location->rule == unwind_rule_unreadable()) {
            location->rule = NULL;
            location_request_lookup(location, NEED_RULE);
        }
        if (location->symbol_info && !location->awaits_lines &&
            !module->pending[NEED_NAME].is_abandoned)
            retry_name(location, all_without_lines);
    }
}
