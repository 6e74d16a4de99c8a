#include "worker/names/go-frames.h"

bool go_frames_identify(const struct go_table *table, uint64_t address, struct frame_list *list)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    struct go_position entry = go_table_position(table, &function, function.start);
    struct go_position position = go_table_position(table, &function, address);
    list->frames[0] = (struct read_frame){
        .name = function.name,
        .address = function.start,
        .size = function.end - function.start,
        .function_file = entry.file,
        .function_line = entry.line,
        .file = position.file,
        .line = position.line,
        .debug_info = DEBUG_INFO_PRESENT,
        .is_public = true,
    };
    return true;
}

void go_frames_add_inlined(const struct go_table *table, uint64_t address, struct frame_list *list)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return;
    if (go_table_lacks_inlined_calls(table, &function))
        list->frames[0].debug_info = DEBUG_INFO_INLINES_UNKNOWN_GO;

    struct read_frame inlined[INLINE_MAX_DEPTH - 1]; /* innermost first */
    size_t count = 0;
    struct go_position position = go_table_position(table, &function, address);
    for (struct go_inlined_call call; go_table_inlined_call(table, &function, address, &call);) {
        if (count == G_N_ELEMENTS(inlined))
            return;
        inlined[count++] = (struct read_frame){
            .name = call.name,
            .function_file = position.file,
            .function_line = call.function_line,
            .file = position.file,
            .line = position.line,
            .debug_info = DEBUG_INFO_PRESENT,
        };
        address = call.call_address;
        position = go_table_position(table, &function, address);
    }

    list->frames[0].file = position.file;
    list->frames[0].line = position.line;
    while (count > 0)
        list->frames[list->count++] = inlined[--count];
}
