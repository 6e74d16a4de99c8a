/* Names V8's frames. A sample says which function each frame runs, and an answer is given only if
 * the objects in memory are still those of that function. */
#include "worker/arch/generated.h"
#include "worker/jit/v8/code.h"
#include "worker/jit/vm-reader.h"

struct v8 {
    struct v8_heap heap;
    struct line_index *lines;
    struct script_lists scripts;
};

static void *open_v8(struct process_memory *memory, const struct vm_symbols *symbols,
                     Profd__JitDescription *description)
{
    g_autofree struct v8 *v8 = g_new0(struct v8, 1);
    v8->heap.memory = memory;
    g_autofree char *refusal = v8_layout_read(memory, symbols, &v8->heap.layout);
    if (process_memory_has_failed(memory) || (description->refusal = g_steal_pointer(&refusal)))
        return NULL;

    const struct v8_layout *layout = &v8->heap.layout;
    description->shared_offset = layout->function_shared;
    description->script_offset = layout->shared_script;
    description->literal_id_offset = layout->shared_literal_id;
    description->has_page_metadata = layout->version.has_page_metadata;
    description->page_heap_offset = layout->version.page_heap;
    description->collections_offset = layout->version.heap_collections;
    description->isolate_offset = layout->version.heap_isolate;
    description->exit_frame_offset = layout->version.isolate_exit_frame;
    /* The one counter has no fixed address, because each thread has its own. */
    static uint64_t no_address = 0;
    static uint32_t mask = UINT32_MAX;
    description->counter_addresses = &no_address;
    description->counter_masks = &mask;
    description->n_counter_addresses = description->n_counter_masks = 1;
    description->has_all_counters = true;
    description->regexp_marker = (uint64_t)layout->regexp_frame_type << 1;
    v8->lines = line_index_new();
    return g_steal_pointer(&v8);
}

static void close_v8(void *state)
{
    struct v8 *v8 = state;
    line_index_free(v8->lines);
    g_free(v8);
}

static bool answer_function(const struct function_reader *reader,
                            const Profd__JitQuestion *question, struct answer *answer)
{
    if (!function_matches(reader->heap, question->function, question))
        return false;
    if (!question->address)
        return function_add_frame(reader, question->function, NO_POSITION, answer);
    /* A frame counts from the tagged pointer of its BytecodeArray. */
    int64_t offset = (int64_t)(uint32_t)question->address + 1 -
                     reader->heap->layout.version.bytecode_header_bytes;
    return function_add_bytecode_frame(reader, question->function, offset, answer);
}

static bool answer_code(const struct function_reader *reader, const Profd__JitQuestion *question,
                        struct answer *answer)
{
    struct v8_code code;
    bool is_return = question->kind == PROFD__JIT_QUESTION__KIND__JS_RETURN;
    if (!v8_code_find(reader->heap, question->address - is_return, &code))
        return !question->function;
    if (question->function)
        return v8_code_add_frames(reader, &code, question, answer);
    v8_code_add_stub(reader->heap, &code, answer);
    return true;
}

static bool answer_rule(const struct v8_heap *heap, uint64_t address, struct answer *answer)
{
    struct code_place place = {.memory = heap->memory, .address = address};
    struct v8_code code;
    if (v8_code_find(heap, address, &code))
        place.start = code.start, place.end = code.end;
    answer->has_rule = arch_build_v8_rule(place, &answer->rule);
    return true;
}

static bool answer_question(void *state, const Profd__JitQuestion *question, struct answer *answer)
{
    struct v8 *v8 = state;
    struct function_reader reader = {&v8->heap, v8->lines, &v8->scripts, question->tid};
    switch (question->kind) {
    case PROFD__JIT_QUESTION__KIND__INTERRUPTED:
        return answer_rule(&v8->heap, question->address, answer);
    case PROFD__JIT_QUESTION__KIND__FUNCTION:
        return answer_function(&reader, question, answer);
    case PROFD__JIT_QUESTION__KIND__JS_INTERRUPTED:
    case PROFD__JIT_QUESTION__KIND__JS_RETURN:
        return answer_code(&reader, question, answer);
    default:
        return false;
    }
}

const struct vm_reader v8_reader = {
    .open = open_v8, .close = close_v8, .answer = answer_question, .moves_objects = true};
