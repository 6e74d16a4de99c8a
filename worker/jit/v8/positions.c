#include "worker/jit/v8/positions.h"

#define IS_EXTERNAL 1
/* The first two bytecodes are prefixes that widen the operands of the next. */
#define PREFIX_COUNT 2

struct source_position source_position_unpack(uint64_t bits)
{
    return (struct source_position){
        .position = bits & IS_EXTERNAL ? NO_POSITION : (int64_t)(bits >> 1 & 0x3fffffff) - 1,
        .inlining = (int32_t)(bits >> 31 & 0xffff) - 1,
    };
}

static uint64_t read_zigzag(struct v8_bytes *bytes)
{
    uint64_t coded = v8_bytes_varint(bytes);
    return coded >> 1 ^ -(coded & 1);
}

struct source_position positions_find(struct v8_bytes table, int64_t offset)
{
    int64_t start = FUNCTION_ENTRY;
    uint64_t bits = 0;
    while (table.next < table.end && !table.has_failed) {
        /* The sign says whether the position is that of a statement. */
        int32_t step = (int32_t)read_zigzag(&table);
        start += step < 0 ? ~step : step;
        if (start > offset)
            break;
        bits += read_zigzag(&table);
    }
    return source_position_unpack(table.has_failed ? 0 : bits);
}

/* V8's table has a row of sizes for each width of operands. */
static unsigned bytecode_size(const struct v8_heap *heap, uint64_t address)
{
    struct vm_symbol table = heap->layout.bytecode_sizes;
    uint64_t row_bytes = table.size / (PREFIX_COUNT + 1);
    unsigned first = process_memory_byte(heap->memory, address);
    bool has_prefix = first < PREFIX_COUNT;
    unsigned code = has_prefix ? process_memory_byte(heap->memory, address + 1) : first;
    uint64_t row = table.address + (has_prefix ? first + 1 : 0) * row_bytes;
    return code < row_bytes ? has_prefix + process_memory_byte(heap->memory, row + code) : 0;
}

bool positions_find_bytecode(const struct v8_heap *heap, struct v8_bytes lengths, uint64_t bytecode,
                             uint64_t code_offset, int64_t *offset)
{
    uint64_t first = bytecode - 1 + heap->layout.version.bytecode_header_bytes;
    int64_t length = v8_integer(v8_field(heap, bytecode, BYTECODE_LENGTH));
    int64_t next = 0;
    *offset = FUNCTION_ENTRY;
    for (uint64_t end = v8_bytes_varint(&lengths); end <= code_offset;
         end += v8_bytes_varint(&lengths)) {
        unsigned size = next < length ? bytecode_size(heap, first + next) : 0;
        if (!size || lengths.has_failed)
            return false;
        *offset = next;
        next += size;
    }
    return !lengths.has_failed;
}
