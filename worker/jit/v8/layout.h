/*
 * Where one version of V8 keeps what profd reads. Node exports many of the numbers, for debuggers.
 * The others are in a table in layout.c, with a row for each version that has been tested.
 */
#pragma once

#include "worker/jit/symbols.h"
#include "worker/memory/process-memory.h"

enum v8_type {
    V8_BYTECODE_ARRAY,
    V8_BYTE_ARRAY,
    V8_CODE,
    V8_FIXED_ARRAY,
    V8_INSTRUCTION_STREAM,
    V8_INTERPRETER_DATA,
    V8_MAP,
    V8_PROTECTED_FIXED_ARRAY,
    V8_SCOPE_INFO,
    V8_SCRIPT,
    V8_SHARED_FUNCTION_INFO,
    V8_SHARED_FUNCTION_INFO_WRAPPER,
    V8_TRUSTED_BYTE_ARRAY,
    V8_TRUSTED_FIXED_ARRAY,
    V8_TRUSTED_WEAK_FIXED_ARRAY,
    V8_WEAK_ARRAY_LIST,
    V8_WEAK_FIXED_ARRAY,
    V8_TYPE_COUNT,
};

/* What V8 does not export. The fields are offsets, unless they say otherwise. */
struct v8_version {
    uint8_t major;
    uint8_t minor;
    uint8_t node;              /* Node's major version */
    uint8_t code_header_bytes; /* before the first instruction */
    uint8_t code_deopt_data;   /* in baseline code, the bytecode */
    uint8_t code_positions;    /* in baseline code, the table of bytecode offsets */
    uint8_t code_start;        /* 0 if the instructions are in the Code object itself */
    uint8_t code_size;
    uint8_t code_flags;
    uint8_t bytecode_positions;
    uint8_t bytecode_header_bytes;
    /* These three are indexes in an optimized function's deoptimization data. */
    uint8_t deopt_literals;
    uint8_t deopt_function;
    uint8_t deopt_inlining;
    bool has_fixed_scope_positions; /* a ScopeInfo has them before its variable part */
    bool has_page_metadata;         /* most of a page's header is elsewhere */
    uint8_t page_heap;
    uint16_t heap_collections; /* the count of full garbage collections */
    uint8_t heap_isolate;
    uint16_t isolate_exit_frame;
    uint8_t safepoint_count;    /* in Maglev's table */
    uint8_t translation_begin;  /* the first of the two opcodes; 0 without Maglev */
    const char *operand_counts; /* a digit for each opcode of a translation */
};

struct v8_layout {
    struct v8_version version;
    int32_t types[V8_TYPE_COUNT]; /* -1 for a type that this version lacks */
    int32_t function_shared;
    int32_t shared_name;
    int32_t shared_script;
    int32_t shared_flags;
    int32_t shared_literal_id;
    int32_t baseline_kind;
    int32_t regexp_frame_type;       /* 0 if such a frame has no marker */
    struct vm_symbol bytecode_sizes; /* a stripped Node 24 lacks this table */
};

/* Returns NULL, or a new string that says why profd cannot read this V8. */
char *v8_layout_read(struct process_memory *memory, const struct vm_symbols *symbols,
                     struct v8_layout *layout);
