#include "worker/jit/v8/code.h"

#include "common/js-script.h"
#include "worker/jit/v8/maglev.h"

#define CODE_ALIGNMENT 32
#define CODE_MAX_BYTES (4 * JS_PAGE_BYTES)
#define STREAM_CODE 8
#define KIND_MASK 15
#define KIND_REGEXP 3
#define KIND_INTERPRETED_FROM_BASELINE (-1)
#define WRAPPER_FUNCTION 8
/* An entry of the table of inlined functions: where it is called, and its index in the literals. */
#define INLINING_BYTES 16
#define EXIT_BYTES 4

static enum code_tier tier_of(const struct v8_heap *heap, int32_t flags)
{
    int32_t kind = flags & KIND_MASK;
    int32_t above_baseline = kind - heap->layout.baseline_kind;
    if (above_baseline >= 0 && above_baseline <= TIER_TURBOFAN - TIER_BASELINE)
        return TIER_BASELINE + above_baseline;
    /* WebAssembly's kinds are between these two. */
    if (kind > KIND_REGEXP && above_baseline < KIND_INTERPRETED_FROM_BASELINE)
        return TIER_WRAPPER;
    return kind == KIND_REGEXP ? TIER_REGEXP : TIER_OTHER;
}

/* Returns the Code object whose first instruction is at `start`, or 0. */
static uint64_t code_starting_at(const struct v8_heap *heap, uint64_t start)
{
    const struct v8_version *version = &heap->layout.version;
    uint64_t header = start - version->code_header_bytes + 1;
    if (!version->code_start)
        return v8_is(heap, header, V8_CODE) ? header : 0;
    uint64_t code =
        v8_is(heap, header, V8_INSTRUCTION_STREAM) ? v8_field(heap, header, STREAM_CODE) : 0;
    return v8_is(heap, code, V8_CODE) && v8_field(heap, code, version->code_start) == start ? code
                                                                                            : 0;
}

bool v8_code_find(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
    const struct v8_version *version = &heap->layout.version;
    uint64_t first;
    for (uint64_t start = address & -(uint64_t)CODE_ALIGNMENT;
         address - start < CODE_MAX_BYTES &&
         process_memory_try(heap->memory, start - version->code_header_bytes, &first, sizeof first);
         start -= CODE_ALIGNMENT) {
        /* Most words are instructions, which are seldom a valid address. */
        uint64_t object = first >> 47 ? 0 : code_starting_at(heap, start);
        if (!object)
            continue;
        *code = (struct v8_code){
            .object = object,
            .start = start,
            .end = start + (uint32_t)v8_int_field(heap, object, version->code_size),
            .tier = tier_of(heap, v8_int_field(heap, object, version->code_flags)),
            .data = v8_field(heap, object, version->code_deopt_data),
        };
        return address < code->end;
    }
    return false;
}

static bool add_baseline_frame(const struct function_reader *reader, const struct v8_code *code,
                               uint64_t function, uint64_t code_offset, struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    uint64_t bytecode = v8_is(heap, code->data, V8_INTERPRETER_DATA)
                            ? v8_field(heap, code->data, INTERPRETER_DATA_BYTECODE)
                            : code->data;
    struct v8_bytes lengths;
    if (!bytecode || bytecode != function_bytecode(heap, function) ||
        !v8_bytes_open(heap, v8_field(heap, code->object, heap->layout.version.code_positions),
                       &lengths))
        return false;
    /* Baseline code inlines nothing, so the function is right even without a line. */
    int64_t offset;
    return positions_find_bytecode(heap, lengths, bytecode, code_offset, &offset)
               ? function_add_bytecode_frame(reader, function, offset, answer)
               : function_add_frame(reader, function, NO_POSITION, answer);
}

static bool add_turbofan_frames(const struct function_reader *reader, const struct v8_code *code,
                                uint64_t outer, uint64_t code_offset, bool is_return,
                                struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    const struct v8_version *version = &heap->layout.version;
    uint64_t literals = v8_array_element(heap, code->data, version->deopt_literals);
    struct v8_bytes table;
    struct v8_bytes inlinings;
    if (!v8_bytes_open(heap, v8_field(heap, code->object, version->code_positions), &table) ||
        !v8_bytes_open(heap, v8_array_element(heap, code->data, version->deopt_inlining),
                       &inlinings))
        return false;
    /* The exits for deoptimization come last, and the table has nothing about them. A frame that is
     * to be deoptimized returns to one, whose entry has the offset that it would have returned to.
     */
    int32_t exits = v8_integer(v8_array_element(heap, code->data, version->deopt_inlining + 1));
    if (exits > 0 && code_offset >= (uint32_t)exits) {
        uint64_t distance = code_offset - exits;
        int32_t original =
            v8_integer(v8_code_deopt_field(heap, code, distance / EXIT_BYTES, DEOPT_PC));
        if (!is_return || distance % EXIT_BYTES || original <= 0 || original > exits)
            return true;
        code_offset = original;
    }
    code_offset -= is_return;

    struct source_position place = positions_find(table, (int64_t)code_offset);
    while (place.inlining != NOT_INLINED) {
        uint64_t entry = inlinings.next + (uint64_t)place.inlining * INLINING_BYTES;
        int32_t literal = process_memory_int(heap->memory, entry + sizeof entry);
        uint64_t function = literal < 0 ? outer : v8_array_element(heap, literals, literal);
        if (entry >= inlinings.end || !function_add_frame(reader, function, place.position, answer))
            return false;
        place = source_position_unpack(process_memory_word(heap->memory, entry));
    }
    return function_add_frame(reader, outer, place.position, answer);
}

/* A function may be optimized again, with other functions inlined, and get the same address. But
 * only a full collection frees code, so the count of those is the answer's epoch. */
static void identify(const struct v8_heap *heap, uint64_t number, uint64_t object,
                     struct answer *answer)
{
    const struct v8_version *version = &heap->layout.version;
    Profd__JitAnswer *message = &answer->message;
    uint64_t identity = identity_mix(0, number);
    for (size_t i = 0; i < message->n_frames; i++) {
        identity = identity_mix(identity, g_str_hash(message->frames[i]->name));
        identity = identity_mix(identity, g_str_hash(message->frames[i]->file ?: ""));
        identity = identity_mix(identity, message->frames[i]->line);
    }
    message->identity = identity;
    message->has_counter = true;
    message->counter =
        process_memory_int(heap->memory, v8_owner_of(heap, object) + version->heap_collections);
}

bool v8_code_add_frames(const struct function_reader *reader, const struct v8_code *code,
                        const Profd__JitQuestion *question, struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    bool is_return = question->kind == PROFD__JIT_QUESTION__KIND__JS_RETURN;
    uint64_t code_offset = question->address - code->start;
    if (code->tier == TIER_OTHER) {
        answer->message.role = PROFD__JIT_ANSWER__ROLE__INTERPRETED;
        return function_matches(heap, question->function, question) &&
               function_interpreter(heap, question->function) == code->object &&
               function_add_frame(reader, question->function, NO_POSITION, answer);
    }
    if (code->tier == TIER_BASELINE)
        return function_matches(heap, question->function, question) &&
               add_baseline_frame(reader, code, question->function, code_offset - is_return,
                                  answer);

    uint64_t function = v8_array_element(heap, code->data, heap->layout.version.deopt_function);
    if (v8_is(heap, function, V8_SHARED_FUNCTION_INFO_WRAPPER))
        function = v8_field(heap, function, WRAPPER_FUNCTION);
    if (code->tier < TIER_MAGLEV || !function_matches(heap, function, question))
        return false;
    if (code->tier == TIER_TURBOFAN
            ? !add_turbofan_frames(reader, code, function, code_offset, is_return, answer)
            : is_return && !maglev_add_frames(reader, code, function, code_offset, answer))
        return false;
    if (!is_return && !answer->message.n_frames &&
        !function_add_frame(reader, function, NO_POSITION, answer))
        return false;
    /* V8 numbers its optimizations. Dead code keeps its number, but may give other frames. */
    identify(heap, v8_array_element(heap, code->data, heap->layout.version.deopt_function - 1),
             function, answer);
    return true;
}

void v8_code_add_stub(const struct v8_heap *heap, const struct v8_code *code, struct answer *answer)
{
    if (code->tier != TIER_REGEXP && code->tier != TIER_WRAPPER)
        return;
    answer_add_stub(answer,
                    code->tier == TIER_REGEXP ? "[regular expression]" : "[WebAssembly call]");
    identify(heap, code->start, code->object, answer);
}
