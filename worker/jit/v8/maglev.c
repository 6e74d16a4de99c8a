#include "worker/jit/v8/maglev.h"

#define SAFEPOINT_HEADER_BYTES 16
#define SAFEPOINTS_MAX (1 << 17)
#define NO_RECORD (-1)

#define TRANSLATIONS 0 /* an index in the deoptimization data */

/* The first two opcodes begin an interpreter's frame, and the last one repeats operations. */
#define FRAME_OPCODES 2
#define OPERANDS_MAX 8
#define OPERATIONS_MAX 65536

/* The table of safepoints follows the instructions. A frame that is to be deoptimized returns to
 * its entry's trampoline. */
static int64_t find_record(const struct v8_heap *heap, const struct v8_code *code,
                           uint64_t code_offset)
{
    struct process_memory *memory = heap->memory;
    uint64_t header = code->end + heap->layout.version.safepoint_count;
    int32_t count = MIN(process_memory_int(memory, header), SAFEPOINTS_MAX);
    uint32_t sizes = process_memory_int(memory, header + sizeof count);
    unsigned register_bytes = sizes >> 1 & 7;
    unsigned pc_bytes = sizes >> 4 & 7;
    unsigned index_bytes = sizes >> 7 & 7;
    uint64_t entry = code->end + SAFEPOINT_HEADER_BYTES;
    for (int32_t i = 0; sizes & 1 && i < count; i++) {
        if (process_memory_number(memory, entry, pc_bytes) == code_offset ||
            process_memory_number(memory, entry + pc_bytes + index_bytes, pc_bytes) ==
                code_offset + 1)
            return (int64_t)process_memory_number(memory, entry + pc_bytes, index_bytes) - 1;
        entry += 2 * pc_bytes + index_bytes + 1 + register_bytes;
    }
    return NO_RECORD;
}

struct operation {
    unsigned opcode;
    uint64_t operands[OPERANDS_MAX];
};

/* A translation may say that its next operations equal those at the same places in an earlier one,
 * its basis. */
struct translation {
    const struct v8_heap *heap;
    struct v8_bytes own;
    struct v8_bytes basis;
    uint64_t basis_lag; /* how many operations of the basis have yet to be skipped */
    uint64_t repeats;   /* how many are still to come from the basis */
};

static unsigned opcode_count(const struct v8_heap *heap)
{
    return strlen(heap->layout.version.operand_counts);
}

static struct operation read_operation(const struct v8_heap *heap, struct v8_bytes *bytes)
{
    struct operation operation = {.opcode = v8_bytes_next(bytes)};
    if (operation.opcode >= opcode_count(heap))
        return (struct operation){opcode_count(heap) - 1, {operation.opcode - opcode_count(heap)}};
    for (int i = 0; i < heap->layout.version.operand_counts[operation.opcode] - '0'; i++)
        operation.operands[i] = v8_bytes_varint(bytes);
    return operation;
}

static struct operation next_operation(struct translation *translation)
{
    const struct v8_heap *heap = translation->heap;
    if (!translation->repeats) {
        struct operation operation = read_operation(heap, &translation->own);
        if (operation.opcode != opcode_count(heap) - 1) {
            translation->basis_lag++;
            return operation;
        }
        translation->repeats = MAX(operation.operands[0], 1);
    }
    for (; translation->basis_lag > 0; translation->basis_lag--)
        read_operation(heap, &translation->basis);
    translation->repeats--;
    return read_operation(heap, &translation->basis);
}

static int64_t signed_operand(uint64_t coded)
{
    return coded & 1 ? -(int64_t)(coded >> 1) : (int64_t)(coded >> 1);
}

struct js_frame_record {
    int64_t offset;
    int64_t literal;
};

/* Lists the interpreter's frames, outermost first, and returns their count. Returns 0 on failure.
 */
static size_t read_frames(const struct v8_heap *heap, struct v8_bytes bytes,
                          struct js_frame_record *frames)
{
    struct translation translation = {.heap = heap, .own = bytes, .basis = bytes};
    struct operation begin = next_operation(&translation);
    if (begin.opcode - heap->layout.version.translation_begin > 1)
        return 0;
    translation.basis.next -= begin.operands[0];

    /* The count includes the frames of builtins that call JavaScript, which have the next two
     * opcodes. */
    int64_t left = signed_operand(begin.operands[2]);
    size_t count = 0;
    for (int i = 0; left > 0 && i < OPERATIONS_MAX && count < JIT_INLINE_MAX_DEPTH; i++) {
        struct operation operation = next_operation(&translation);
        if (translation.own.has_failed || translation.basis.has_failed)
            return 0;
        left -= operation.opcode < 2 * FRAME_OPCODES;
        if (operation.opcode < FRAME_OPCODES)
            frames[count++] = (struct js_frame_record){signed_operand(operation.operands[0]),
                                                       signed_operand(operation.operands[1])};
    }
    return left > 0 ? 0 : count;
}

bool maglev_add_frames(const struct function_reader *reader, const struct v8_code *code,
                       uint64_t outer, uint64_t code_offset, struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    const struct v8_version *version = &heap->layout.version;
    if (!version->translation_begin)
        return true;
    /* Such a call cannot run JavaScript. It allocates, say, so the function is still running. */
    int64_t record = find_record(heap, code, code_offset);
    if (record < 0)
        return function_add_frame(reader, outer, NO_POSITION, answer);

    struct v8_bytes bytes;
    if (!v8_bytes_open(heap, v8_array_element(heap, code->data, TRANSLATIONS), &bytes))
        return false;
    bytes.next += (uint32_t)v8_integer(v8_code_deopt_field(heap, code, record, DEOPT_TRANSLATION));
    struct js_frame_record frames[JIT_INLINE_MAX_DEPTH];
    uint64_t literals = v8_array_element(heap, code->data, version->deopt_literals);
    uint64_t function = 0;
    for (size_t i = read_frames(heap, bytes, frames); i-- > 0;) {
        function = v8_array_element(heap, literals, frames[i].literal);
        if (!function_add_bytecode_frame(reader, function, frames[i].offset, answer))
            return false;
    }
    return function == outer;
}
