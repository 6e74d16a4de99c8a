#include "client/names/name-merge.h"

#include "client/names/wanted-modules.h"

static bool is_well_formed(const Profd__WorkerSymbolInfo *symbol_info)
{
    for (size_t i = 0; i < symbol_info->n_frames; i++)
        if (symbol_info->frames[i]->debug_info >= DEBUG_INFO_COUNT)
            return false;
    return symbol_info->n_frames > 0 && symbol_info->n_frames <= INLINE_MAX_DEPTH;
}

static struct function_entry function_of(struct dictionary *dictionary, uint32_t module,
                                         const Profd__WorkerFrame *frame)
{
    return (struct function_entry){
        .address = frame->address,
        .module = module,
        .name = dictionary_add_string(dictionary, frame->name),
        .file = dictionary_add_string(dictionary, frame->function_file),
        .line = frame->function_line,
        .size = frame->size,
        .debug_info = frame->debug_info,
        .signature = dictionary_add_string(dictionary, frame->signature),
        .is_public = frame->is_public,
    };
}

bool name_has_lines(const Profd__WorkerSymbolInfo *symbol_info)
{
    return symbol_info->n_frames && (symbol_info->frames[0]->debug_info == DEBUG_INFO_PRESENT ||
                                     symbol_info->frames[symbol_info->n_frames - 1]->line);
}

static bool is_better(const struct dictionary *dictionary, uint32_t location,
                      const Profd__WorkerSymbolInfo *symbol_info)
{
    const Profd__WorkerFrame *outer = symbol_info->frames[0];
    const struct function_entry *known = location_function(dictionary, location);
    if (!*outer->name)
        return !known->name && !known->address && outer->address;
    /* A file with the inlined functions has turned up, and the user should learn what is wrong. */
    bool has_better_reason = known->debug_info == DEBUG_INFO_INLINES_MISSING &&
                             outer->debug_info != DEBUG_INFO_INLINES_MISSING &&
                             debug_info_lacks_only_inlines(outer->debug_info);
    return !known->name || outer->debug_info == DEBUG_INFO_PRESENT || has_better_reason ||
           (name_has_lines(symbol_info) && !known->line);
}

/* A kernel function keeps its name from kallsyms, where the debug file may choose another alias.
 * Returns false unless both mean one function, as they do unless the kernel has moved its code. */
static bool adapt_to_kernel(struct function_entry *function, const struct function_entry *known,
                            uint64_t text_address)
{
    if (function->name != known->name && function->address - text_address != known->address)
        return false;
    function->name = known->name;
    function->address -= text_address;
    return known->name != 0;
}

static bool take_frames(struct dictionary *dictionary, uint32_t location,
                        const struct name_answer *answer)
{
    const Profd__WorkerSymbolInfo *symbol_info = answer->symbol_info;
    struct location_entry place = *dictionary_location(dictionary, location);
    bool is_kernel = dictionary_module(dictionary, place.module)->kind == MODULE_KERNEL;
    struct source_frame frames[INLINE_MAX_DEPTH];
    for (size_t i = 0; i < symbol_info->n_frames; i++) {
        const Profd__WorkerFrame *frame = symbol_info->frames[i];
        struct function_entry function = function_of(dictionary, place.module, frame);
        if (i == 0 && is_kernel &&
            !adapt_to_kernel(&function, location_function(dictionary, location),
                             answer->address - place.offset))
            return false;
        frames[i] =
            (struct source_frame){dictionary_add_function(dictionary, &function),
                                  dictionary_add_string(dictionary, frame->file), frame->line};
    }
    dictionary_replace_name(dictionary, location, frames, symbol_info->n_frames);
    return true;
}

/* The name stays, but the reason why it has no lines may be out of date. Finding no debug file
 * here says nothing about one that only the daemon could reach. */
static bool take_reason(struct dictionary *dictionary, uint32_t location,
                        const struct name_answer *answer)
{
    enum debug_info reason = answer->symbol_info->frames[0]->debug_info;
    size_t count;
    const struct source_frame *known = dictionary_frames(dictionary, location, &count);
    struct function_entry function = *location_function(dictionary, location);
    if (count != 1 || known->line || reason == function.debug_info ||
        reason == DEBUG_INFO_PRESENT || (reason == DEBUG_INFO_ABSENT && !answer->had_dwarf))
        return false;
    function.debug_info = reason;
    struct source_frame frame = {dictionary_add_function(dictionary, &function), known->file, 0};
    dictionary_replace_name(dictionary, location, &frame, 1);
    return true;
}

bool name_merge(struct profile *profile, uint32_t location, const struct name_answer *answer)
{
    struct dictionary *dictionary = profile->dictionary;
    if (!is_well_formed(answer->symbol_info))
        return false;
    if (!is_better(dictionary, location, answer->symbol_info))
        return take_reason(dictionary, location, answer);
    bool was_unnamed = dictionary_name_quality(dictionary, location) == NAME_QUALITY_UNNAMED;
    if (!take_frames(dictionary, location, answer))
        return false;
    profile->unnamed_locations -= was_unnamed && profile->unnamed_locations;
    return true;
}
